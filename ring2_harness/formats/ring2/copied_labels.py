"""Labels copied into the rankings under an innocent name, found by their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from ring2_harness.findings import Finding
from ring2_harness.formats.ring2.layout import RANKINGS
from ring2_harness.formats.ring2.problems import Problems

_CODE = "RING2_RETRIEVAL_ORACLE_LABELS_IN_RANKING"
_OWN = {"problem_id", "retrieved_premise_ids", "top_k", "proof_outcome"}
_WORD = re.compile(r"""[^\s,;:|=\[\](){}"\\]+""")


def check(document: Mapping[str, Any], problems: Problems) -> Iterator[Finding]:
    premises = _Premises(problems)
    for key in sorted(set().union(*problems.rankings) - _OWN):
        column = [row.get(key) for row in problems.rankings]
        for row in _leaking_rows(column, problems, premises):
            message = "A field of this ranking gives away the problem's labels."
            yield Finding(_CODE, message, RANKINGS, None, ("rankings", "*", key), problems.ids[row])
    for key, value in document.items():
        if key != "rankings" and _words(value) & premises.needed and _leaks(value, problems, premises):
            yield Finding(_CODE, "This field gives away labels.", RANKINGS, None, (key,))


def _leaks(value: Any, problems: Problems, premises: "_Premises") -> bool:
    """For a field beside the rankings: one entry for each problem, or one list for the whole run."""
    if isinstance(value, list) and all(isinstance(row, dict) and "problem_id" in row for row in value):
        value = {str(row["problem_id"]): row for row in value}
    if isinstance(value, dict) and not value.keys().isdisjoint(problems.ids):
        return bool(_leaking_rows([value.get(problem) for problem in problems.ids], problems, premises))
    named = _words(value) & premises.all
    return named != premises.all and _gives_away(named, premises.needed, premises.all)


class _Premises:
    def __init__(self, problems: Problems) -> None:
        self._ranked = problems.ranked
        self.needed = set(chain.from_iterable(problems.needed))

    @cached_property
    def all(self) -> set[str]:
        return self.needed.union(*self._ranked)


def _leaking_rows(column: Sequence[Any], problems: Problems, premises: _Premises) -> list[int]:
    # Most fields hold a few plain values that name no premise.
    if not {list, dict} & set(map(type, column)) and not _words(list(set(column))) & premises.needed:
        return []
    suspects, follows_ranking, innocent = [], True, False
    for row, value in enumerate(column):
        if value is None:
            continue
        needed, ranked = set(problems.needed[row]), problems.ranked[row]
        named = (_words(value) - {problems.ids[row]}) & premises.all
        if _is_mask(value, len(ranked)):
            named = {premise for premise, marked in zip(ranked, value, strict=True) if marked}
            gives_away = named == needed.intersection(ranked) and 0 < len(named) < len(ranked)
        else:
            gives_away = _gives_away(named, needed, set(ranked))
        follows_ranking = follows_ranking and named == set(ranked[: len(named)])
        innocent = innocent or (bool(named) and not gives_away)
        suspects += [row] * gives_away
    # A field such as "best_premise" repeats the top of each ranking, right or wrong.
    return [] if follows_ranking and innocent else suspects


def _gives_away(named: set[str], needed: set[str], ranked: set[str]) -> bool:
    """Whether `named` singles out needed premises. A wider list of candidates does not."""
    return bool(named & needed) and (named <= needed or (needed <= named and not ranked <= named))


def _is_mask(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length and all(mark in (0, 1) for mark in value)


def _words(value: Any) -> set[str]:
    """Every string in a value, keys included, and every word of those strings."""
    if isinstance(value, str):
        words = _WORD.findall(value)
        return {value, *words, *(word.strip("'`.") for word in words)}
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return set().union(*map(_words, value)) if isinstance(value, list) else set()
