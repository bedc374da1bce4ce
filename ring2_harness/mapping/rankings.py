"""Ranking metrics over the `ranked` and `needed` columns. None can be computed yet."""

from typing import Any

from ring2_harness.mapping.table import Table
from ring2_harness.model import Scorer

CONVENTIONS: dict[str, Any] = {}


def scorer(table: Table) -> Scorer | None:
    return None
