from typing import Any

import click

from ring2_harness.cli import _shared, _signing

tests = _shared.options(
    click.option(
        "--n",
        metavar="COLUMN=COUNT",
        multiple=True,
        callback=_shared.mapping,
        help="How many cases each rate in this column is out of.",
    ),
    click.option(
        "--relation",
        "relations",
        metavar="TEXT",
        multiple=True,
        help='Such as "F1 = harmonic_mean(P, R)", "Avg = mean(A, B)", '
        '"T = sum(0.3*A, 0.7*B)" or "R@1 <= R@5".',
    ),
)


@click.command("plausible")
@click.argument("table")
@tests
@_shared.policy
@_shared.out
@_signing.sign
@_shared.as_json
def command(table: str, as_json: bool, **options: Any) -> None:
    """Test a printed table with no records: can each cell be a whole count, and do its columns agree?"""
    from ring2_harness.api.plausible import plausible

    _shared.finish(plausible(table, **options), as_json)
