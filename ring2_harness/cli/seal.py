import click

import ring2_harness


@click.command("seal")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Write DIR/SHA256SUMS, so that any later change blocks."""
    sums = ring2_harness.seal(folder)
    count = sums.read_bytes().count(b"\n")
    click.echo(f"Wrote {sums.name}, listing {count} file{'s' * (count != 1)}.")
