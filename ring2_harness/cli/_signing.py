"""The --sign option, for every command that writes a receipt."""

import sys

import click


def _opened(context: click.Context, option: click.Parameter, where: str | None) -> object:
    """Opened here, so that a passphrase can be asked for before any spinner starts."""
    if where is None:
        return None
    from ring2_harness.api.keygen import open_private_key
    from ring2_harness.receipt.keys import Locked

    try:
        return open_private_key(where)
    except Locked:
        if not sys.stdin.isatty():
            raise
    return open_private_key(where, click.prompt("Passphrase", hide_input=True, err=True))


sign = click.option(
    "--sign",
    metavar="KEY",
    callback=_opened,
    help="Sign the receipt with this private key: a PEM file, or env://NAME. Needs --out.",
)
