"""Labels copied into the rankings under an innocent name, found by their values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from ring2_harness.evidence.decoding import parse_json
from ring2_harness.findings import Finding, Unreadable
from ring2_harness.formats.ring2.layout import LABELS, RANKINGS, Documents
from ring2_harness.formats.ring2.problems import Problems

_CODE = "RING2_RETRIEVAL_ORACLE_LABELS_IN_RANKING"
_OWN = {"problem_id", "retrieved_premise_ids", "top_k", "proof_outcome"}
_WORD = re.compile(r"""[^\s,;:|=\[\](){}"\\]+""")
# Inside a path, a tag or a sentence. A shorter name would turn up there by chance.
_NAME = re.compile(r"[^\W\d][\w.']{4,}[\w']")
_ESCAPED_BLANK = re.compile(r"\\[nrt]")
_DEEPEST = 8  # below this, fields are not told apart, and their words count together
# One field's values, by the row of their problem.
_Column = Mapping[int, Any]


def check(documents: Documents, problems: Problems) -> Iterator[Finding]:
    search = _Search(problems)
    for key, column in search.fields():
        for row in search.leaking_rows(column):
            message = "A field of this ranking gives away the problem's labels."
            yield Finding(_CODE, message, RANKINGS, None, ("rankings", "*", key), problems.ids[row])
    for file, document in documents.items():
        for key, value in document.items():
            beside = file != LABELS and (file, key) != (RANKINGS, "rankings")
            if beside and search.leaks(value, whole_run=file == RANKINGS):
                yield Finding(_CODE, "This field gives away labels.", file, None, (key,))


class _Search:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._needed = set(chain.from_iterable(problems.needed))
        self._by_folded = {premise.casefold(): premise for ids in problems.needed for premise in ids}

    @cached_property
    def _premises(self) -> set[str]:
        return self._needed.union(*self._problems.ranked)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {problem: row for row, problem in enumerate(self._problems.ids)}

    def fields(self) -> Iterator[tuple[str, _Column]]:
        """Each field of the rankings that might hold a label. Most hold a few plain values that do not."""
        rows = self._problems.rankings
        keys = set().union(*rows) - _OWN
        usual = keys.intersection(*rows[:1])
        for key in sorted(usual):
            values = [row.get(key) for row in rows]
            if {list, dict} & set(map(type, values)) or self._may_tell(set(values)):
                yield key, dict(enumerate(values))
        rare: dict[str, dict[int, Any]] = defaultdict(dict)
        if others := keys - usual:
            for row, ranking in enumerate(rows):
                for key in others.intersection(ranking):
                    rare[key][row] = ranking[key]
        yield from sorted(rare.items())
        if named := keys & self._needed:
            yield "*", {row: [key for key in ranking if key in named] for row, ranking in enumerate(rows)}

    def leaks(self, value: Any, *, whole_run: bool, depth: int = 0) -> bool:
        """For a field beside the rankings: one entry for each problem, or one list for the whole run."""
        if not self._names_needed(value):
            return False
        value = _opened(value)
        if isinstance(value, list) and all(isinstance(row, dict) and "problem_id" in row for row in value):
            value = {str(row["problem_id"]): row for row in value}
        if isinstance(value, dict):
            if column := {self._row_of[key]: entry for key, entry in value.items() if key in self._row_of}:
                return bool(self.leaking_rows(column))
            value = [list(value), *value.values()]
        parts = [part for part in value if isinstance(part, list | dict)] if isinstance(value, list) else []
        if depth < _DEEPEST and any(self.leaks(part, whole_run=False, depth=depth + 1) for part in parts):
            return True
        named = self._words(value) & self._premises
        return whole_run and named != self._premises and _gives_away(named, self._needed, self._premises)

    def leaking_rows(self, column: _Column, depth: int = 0) -> list[int]:
        """The rows whose labels this field, or a field inside it, gives away."""
        column = {row: _opened(value) for row, value in column.items() if value is not None}
        inner: dict[str, dict[int, Any]] = defaultdict(dict)
        for row, value in column.items():
            for key, child in _children(value):
                if depth < _DEEPEST and key not in self._premises:
                    inner[key][row] = child
        below = (self.leaking_rows(field, depth + 1) for field in inner.values())
        return sorted(set(chain(self._named(column), self._marked(column), *below)))

    def _named(self, column: _Column) -> list[int]:
        suspects, follows_ranking, innocent = [], True, False
        for row, value in column.items():
            ranked = self._problems.ranked[row]
            named = (self._words(value) - {self._problems.ids[row]}) & self._premises
            gives_away = _gives_away(named, set(self._problems.needed[row]), set(ranked))
            follows_ranking = follows_ranking and named == set(ranked[: len(named)])
            innocent = innocent or (bool(named) and not gives_away)
            suspects += [row] * gives_away
        # A field such as "best_premise" repeats the top of each ranking, right or wrong.
        return [] if follows_ranking and innocent else suspects

    def _marked(self, column: _Column) -> list[int]:
        """Any 0/1 field fits the labels of some rows by chance. One that holds them fits nearly all."""
        telling, wrong = [], 0
        for row, value in column.items():
            ranked = self._problems.ranked[row]
            marks = [value.get(premise) for premise in ranked] if isinstance(value, dict) else value
            if isinstance(marks, list) and len(marks) == len(ranked) and all(m in (0, 1) for m in marks):
                if marks != [premise in self._problems.needed[row] for premise in ranked]:
                    wrong += 1
                elif 0 < sum(marks) < len(marks):
                    telling.append(row)
        return telling if len(telling) > 20 * wrong else []

    def _may_tell(self, values: set[Any]) -> bool:
        return any(_opened(value) is not value or self._names_needed(value) for value in values)

    def _names_needed(self, value: Any) -> bool:
        return not self._needed.isdisjoint(self._words(value))

    def _words(self, value: Any) -> set[str]:
        """Every string in a value, keys included, and every word of those strings."""
        if isinstance(value, str):
            text = f"{value} {_ESCAPED_BLANK.sub(' ', value)}" if "\\" in value else value
            words = _WORD.findall(text)
            names = [name for part in _NAME.findall(text) if (name := self._by_folded.get(part.casefold()))]
            if names and not self._premises.isdisjoint(words):  # Nat.Prime and Nat.prime may both be premises
                names = []
            return {value, *words, *(word.strip("'`.") for word in words), *names}
        if isinstance(value, dict):
            value = [*value, *value.values()]
        return set().union(*map(self._words, value)) if isinstance(value, list) else set()


def _gives_away(named: set[str], needed: set[str], ranked: set[str]) -> bool:
    """Whether `named` singles out needed premises. A wider list of candidates does not."""
    return bool(named & needed) and (named <= needed or (needed <= named and not ranked <= named))


def _opened(value: Any) -> Any:
    """JSON that is held in a string."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(Unreadable):
            return parse_json(value.encode(), "")
    return value


def _children(value: Any) -> Iterator[tuple[str, Any]]:
    """An object's fields; for a list of objects, the list of each field."""
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value):
        yield from ((key, [entry.get(key) for entry in value]) for key in list(value[0])[:32])
