"""Ranking metrics over the `ranked` and `needed` columns. None can be computed yet."""

from typing import Any

from ring2_harness.mapping.results import Results
from ring2_harness.model import Scorer

CONVENTIONS: dict[str, Any] = {}


def scorer(results: Results) -> Scorer | None:
    return None


DEFAULT_NAMES = ()


def outcomes(results: Results, convention: Any) -> list[str] | None:
    return None


def findings(table: Any) -> list[Any]:
    return []
