import os

import click


@click.command("keygen")
@click.argument("name")
@click.option("--passphrase", "ask", is_flag=True, help="Ask for a passphrase to encrypt the private key.")
def command(name: str, ask: bool) -> None:
    """Write a new Ed25519 key pair: NAME.key signs receipts, and NAME.pub verifies them.

    If the variable RING2_PASSPHRASE is set, it encrypts the private key. No file is ever overwritten.
    """
    from ring2_harness.api.keygen import keygen, open_public_key
    from ring2_harness.receipt.keys import fingerprint

    passphrase = os.environ.get("RING2_PASSPHRASE")
    if ask and not passphrase:
        passphrase = click.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    private, public = keygen(name, passphrase)
    click.echo(f"Wrote {private} ({'encrypted' if passphrase else 'no passphrase'}). Keep it secret.")
    click.echo(f"Wrote {public} ({fingerprint(open_public_key(public))}). Give it to those who verify.")
