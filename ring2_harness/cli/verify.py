import sys
from typing import Any

import click

from ring2_harness.cli import _shared, plausible


@click.command("verify")
@click.argument("receipt")
@click.option("--key", metavar="PUB", help="The signer's public key: a PEM file, or env://NAME.")
@click.option("--run", metavar="PATH", help="Check this run's digests, audit it again and compare.")
@click.option(
    "--policy-digest", metavar="SHA256", help="Require that the audit used this policy; `none` for no policy."
)
@_shared.auditing
@plausible.tests
@_shared.as_json
def command(receipt: str, as_json: bool, **options: Any) -> None:
    """Check a receipt's signature and verdict, and replay its audit.

    RECEIPT is receipt.json, receipt.sigstore.json or their folder. Exits with 0 only if every check
    asked for holds and the audit passed. The options from --labels on are for --run: those of
    `ring2 audit`, then those of `ring2 plausible`.
    """
    from ring2_harness.api.verify import verify

    with _shared.progress(scans=False):
        result = verify(receipt, **options)
    if as_json:
        _shared.print_json(result)
    else:
        from ring2_harness.reports import verification

        verification.show(result)
    sys.exit(0 if result["status"] == "PASS" else 1)
