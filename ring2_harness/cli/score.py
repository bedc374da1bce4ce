import sys
from typing import Any

import click

import ring2_harness
from ring2_harness.cli import _shared


@click.command("score")
@click.argument("path")
@_shared.reading
@click.option("-m", "--metric", "metrics", metavar="NAME", multiple=True, help="A metric to compute.")
@_shared.as_json
def command(path: str, as_json: bool, **options: Any) -> None:
    """Recompute a run's figures, with no verdict.

    Exits with 1 if records are too broken to be scored as they stand.
    """
    with _shared.progress():
        result = ring2_harness.score(path, **options)
    if as_json:
        _shared.print_json(result)
    else:
        from ring2_harness.reports import terminal

        terminal.show_scores(result)
    sys.exit(1 if result["findings"] else 0)
