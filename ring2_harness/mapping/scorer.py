"""The figures of a mapped table, by name: `mean`, `pass@8`, `majority/f1`, `test/algebra/mean`."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ring2_harness.mapping import cells, classes, items, rankings
from ring2_harness.mapping.table import Table, rows_by
from ring2_harness.metrics import basic, verdicts
from ring2_harness.model import Choice, Convention, Figure, Number, Scorer

CONVENTIONS: dict[str, Any] = {
    **rankings.CONVENTIONS,
    **verdicts.CONVENTIONS,
    "samples": ("mean", "best", "pooled"),
    "missing_scores": ("worst", "drop", "zero"),
    "errored_rows": ("missing", "keep"),
    "average": classes.AVERAGES,
    "positive_class": ("accept", "reject"),
}
_CHOICES = (
    *verdicts.CHOICES,
    Choice("missing_scores", "drop", "rows without a result are dropped"),
    Choice("missing_scores", "zero", "a missing score counts as zero, not as the worst value"),
    Choice("errored_rows", "keep", "rows that ended in an error keep their stored result"),
    Choice("samples", "pooled", "samples are pooled, so a problem with more of them weighs more"),
    Choice("positive_class", "reject", "the other class is the positive one"),
    *(Choice("average", way, f"classes are {way}-averaged") for way in classes.AVERAGES),
)
_ALIASES = {"avg": "mean", "average": "mean", "score": "mean", "acc": "accuracy", "total": "sum"}
_ALIASES |= {"sensitivity": "tpr", "specificity": "tnr", "f1_score": "f1", "exact_match": "accuracy"}
_SUMMARIES = {"median": statistics.median, "stderr": basic.standard_error, "min": min, "max": max}
_LOWER = re.compile(r"(^|[\W_])(loss|error_rate|[wc]er|ppl|perplexity|latency|r?mse|mae|brier)$", re.I)
_AT_K = re.compile(r"(pass@|pass\^|solved@|pessimistic@|majority@|any@)([1-9][0-9]{0,6})")


@dataclass(frozen=True)
class Options:
    """What the records cannot say of themselves."""

    lower_is_better: bool = False
    worst: float | None = None
    positive: Any = None
    classes: int = 0
    samples: int = 0  # expected for each problem

    @classmethod
    def of(cls, settings: Mapping[str, Any], score: str = "") -> "Options":
        """`score` is that role's expression, whose name may show that it is a loss."""
        return cls(
            settings.get("lower_is_better", bool(_LOWER.search(score))),
            settings.get("worst"),
            cells.category(settings.get("positive")),
            settings.get("classes", 0),
            settings.get("samples", 0),
        )


class TableScorer(Scorer):
    """`table` has one row for each item."""

    def __init__(self, table: Table, options: Options, whole: "TableScorer | None" = None) -> None:
        self.table, self.options = table, options
        self._whole = whole or self  # a part takes its worst score and its classes from the whole
        self._parts: dict[str, TableScorer] = {}

    def figure(self, name: str, convention: Convention) -> Figure | None:
        scorer, metric = self.locate(name)
        figure = scorer._figure(metric, convention) if scorer.table else None
        if figure and (scorer is not self or self._reveals_labels(metric)):
            return Figure(figure.value, figure.evidence, figure.rate)
        return figure

    def choices(self, name: str) -> Sequence[Choice]:
        return [*_CHOICES, *(self._rankings.choices(self.locate(name)[1]) if self._rankings else ())]

    def tie_range(self, name: str, convention: Convention) -> tuple[float, float] | None:
        scorer, metric = self.locate(name)
        return scorer._rankings.tie_range(metric, convention) if scorer._rankings else None

    def advice(self, name: str) -> str:
        if _AT_K.search(name.lower()):
            return "It needs a pass or a fail for at least k attempts at every problem; see `sample`."
        return (
            "`ring2 score` lists what the mapped columns give; map others with --field ROLE=EXPR. "
            "For a formula of your own, declare [[recipes]] with its name, metric and fields in the "
            "--policy file, or waive the claim."
        )

    def without(self, ids: frozenset[str]) -> "TableScorer":
        names = zip(items.ids(self.table), self.table.get("id"), strict=True)
        return TableScorer(
            self.table.take([i for i, two in enumerate(names) if ids.isdisjoint(two)]), self.options
        )

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The rows of each split, and of each group."""
        found = {
            **rows_by(self.table.columns.get("group", ())),
            **rows_by(self.table.columns.get("split", ())),
        }
        found.pop(None, None)
        return found

    def locate(self, name: str) -> tuple["TableScorer", str]:
        """The part of the table that a name starts with, and the rest of the name."""
        for cut in reversed([match.start() for match in re.finditer("/", name)]):
            group = name[:cut]
            if group not in self.groups:
                alike = [own for own in self.groups if own.casefold() == group.casefold()]
                group = alike[0] if len(alike) == 1 else group
            if group in self.groups:
                if group not in self._parts:
                    self._parts[group] = TableScorer(
                        self.table.take(self.groups[group]), self.options, self._whole
                    )
                return self._parts[group].locate(name[cut + 1 :])
        return self.locate(name[4:]) if name.lower().startswith("all/") else (self, name)

    @cached_property
    def is_binary(self) -> bool:
        table = self._whole.table
        if "label" not in table or None in classes.as_truths(table["label"], self.options.positive):
            return False
        return self.options.positive is None or self.options.positive in table["label"]

    def _reveals_labels(self, metric: str) -> bool:
        # With two classes, an item's vote or score beside its correctness would give away its label.
        return self._two_classes and _ALIASES.get(metric.lower(), metric.lower()) != "accuracy"

    @cached_property
    def _two_classes(self) -> bool:
        return "label" in self.table and (self.is_binary or len(set(self.table["label"]) - {None}) <= 2)

    @cached_property
    def _rankings(self) -> Scorer | None:
        return rankings.scorer(self.table)

    def _figure(self, name: str, convention: Convention) -> Figure | None:
        vote, _, rest = name.partition("/")
        if rest and vote.lower() in verdicts.VOTES and "verdicts" in self.table:
            columns = {role: v for role, v in self.table.columns.items() if role not in _RIVALS}
            voted = TableScorer(Table(columns, self.table.places), self.options, self._whole)
            return voted._figure(rest, {**convention, "vote": vote.lower()})
        metric = re.sub(r"[ -]", "_", name.strip().lower())
        metric = _ALIASES.get(metric, metric)
        if at_k := _AT_K.fullmatch(metric):
            return self._at_k(at_k[1], int(at_k[2]), convention)
        if metric in verdicts.VOTES:
            return self._mean(self._votes({**convention, "vote": metric}), convention)
        if metric == "accuracy":
            correct = self._correct(convention)
            return self._mean(correct or self._shares(convention), convention)
        if metric in ("mean", "sum", "ratio", "count", *_SUMMARIES):
            return self._summary(metric, convention)
        ranked = self._rankings.figure(name, convention) if self._rankings else None
        return self._classified(metric, convention) or ranked

    # What each item scored.

    def _column(self, role: str, convention: Convention) -> list[Any]:
        """A row that ended in an error has no result, whatever it stores."""
        values = self.table[role]
        if "error" not in self.table or convention.get("errored_rows") == "keep":
            return values
        return [
            ((None,) * len(value) if type(value) is tuple else None) if error else value
            for value, error in zip(values, self.table["error"], strict=True)
        ]

    def _votes(self, convention: Convention, first: int | None = None) -> list[Any] | None:
        if "verdicts" not in self.table:
            return None
        reviews = self._column("verdicts", convention)
        decided = {
            one: float(verdicts.accepts_under(_padded(one, first), convention)) for one in set(reviews)
        }
        if convention.get("missing_scores") == "drop":
            return [None if one.count(None) == len(one) else decided[one] for one in reviews]
        return [*map(decided.get, reviews)]

    def _predictions(self, convention: Convention) -> list[Any] | None:
        if "prediction" in self.table:
            return self._column("prediction", convention)
        return self._votes(convention) if self.is_binary else None

    def _correct(self, convention: Convention) -> list[Any] | None:
        said = self._predictions(convention)
        if said is None or "label" not in self.table:
            return None
        true, compared = self.table["label"], said
        if self.is_binary and self.options.positive is None:
            true, compared = classes.as_truths(true), classes.as_truths(said)
        elif "prediction" not in self.table:
            true = classes.as_truths(true, self.options.positive)
        missing = None if convention.get("missing_scores") == "drop" else 0.0
        return [missing if s is None else float(c == t) for s, c, t in zip(said, compared, true, strict=True)]

    def raw(self, convention: Convention) -> list[Any] | None:
        """Each item's result as recorded: a number, None, or a tuple of attempts."""
        for role in ("score", "outcome"):
            if role in self.table:
                return self._column(role, convention)
        if "prediction" in self.table:
            return self._correct(convention)
        return self._column("verdicts", convention) if "verdicts" in self.table else None

    @cached_property
    def worst(self) -> float:
        """What a missing score counts as: zero, unless a worse score is on record."""
        if self.options.worst is not None:
            return self.options.worst
        seen = [one for value in self._whole.table.columns.get("score", ()) for one in _flat(value) if one]
        if not self.options.lower_is_better:
            return min([0.0, *seen])
        return max([1.0, *seen])

    def _scores(self, convention: Convention) -> list[Any] | None:
        raw = self.raw(convention)
        if raw is None or set(map(type, raw)) == {float}:
            return raw
        rule = convention.get("missing_scores")
        fill = None if rule == "drop" else 0.0 if rule == "zero" else self._whole.worst

        def score(value: Any) -> float | None:
            each = [fill if one is None else one for one in _flat(value)]
            kept = [float(one) for one in each if one is not None]
            return max(kept, default=None) if convention.get("samples") == "best" else basic.mean(kept)

        return [*map({value: score(value) for value in set(raw)}.get, raw)]

    def _shares(self, convention: Convention) -> list[Any] | None:
        scores = self._scores(convention)
        if scores is None or "out_of" not in self.table:
            return scores
        pairs = zip(scores, self.table["out_of"], strict=True)
        return [score and (score / most if most else 0.0) for score, most in pairs]

    # From items to one figure.

    @cached_property
    def problems(self) -> list[list[int]] | None:
        """The rows of each problem, where each row is one sample."""
        if "sample" not in self.table or "id" not in self.table:
            return None
        return list(rows_by(self.table.keys(("split", "group", "id"))).values())

    def _by_problem(self, values: list[Any], convention: Convention) -> list[float]:
        rule = convention.get("samples")
        if self.problems is None or rule == "pooled":
            return [value for value in values if value is not None]
        kept = ([values[i] for i in rows if values[i] is not None] for rows in self.problems)
        best = min if self.options.lower_is_better else max
        return [best(some) if rule == "best" else math.fsum(some) / len(some) for some in kept if some]

    def _mean(self, values: list[Any] | None, convention: Convention) -> Figure | None:
        if values is None:
            return None
        kept = self._by_problem(values, convention)
        rate = bool(kept) and min(kept) >= 0 and max(kept) <= 1
        weights = None
        if self.problems and convention.get("samples") == "best":
            return Figure(basic.mean(kept), "aggregated", rate)
        if self.problems and convention.get("samples") != "pooled":
            weights = [0.0] * len(values)
            for rows in self.problems:
                scored = [row for row in rows if values[row] is not None]
                for row in scored:
                    weights[row] = 1 / len(scored)
        return Figure(basic.mean(kept), "aggregated", rate, values, weights)

    def _summary(self, metric: str, convention: Convention) -> Figure | None:
        if metric == "count":
            return Figure(len(self.problems or self.table), "aggregated")
        values = self._scores(convention) if metric in ("sum", "ratio") else self._shares(convention)
        if values is None or metric == "mean":
            return self._mean(values, convention)
        if metric in _SUMMARIES:
            kept = self._by_problem(values, convention)
            rate = bool(kept) and min(kept) >= 0 and max(kept) <= 1
            return Figure(_SUMMARIES[metric](kept) if kept else None, "aggregated", rate)  # type: ignore[operator]
        total = math.fsum(filter(None, values))
        if metric == "sum":
            return Figure(int(total) if total.is_integer() and abs(total) < 2**53 else total, "aggregated")
        if "out_of" not in self.table:
            return None
        most = math.fsum(m or 0 for v, m in zip(values, self.table["out_of"], strict=True) if v is not None)
        return Figure(total / most if most else None, "aggregated", 0 <= total <= most)

    def attempts(self, convention: Convention) -> list[tuple[tuple[int, int], ...]] | None:
        """For each problem, (attempts, passes) of each system. None unless all are passes or fails."""
        voted = self.problems is not None and not any(role in self.table for role in _RIVALS)
        raw = self._votes(convention) if voted else self.raw(convention)
        if raw is not None and "out_of" in self.table:
            raw = self._shares(convention) if tuple not in set(map(type, raw)) else None
        if raw is None or not {one for value in set(raw) for one in _flat(value)} <= {0, 1, None}:
            return None
        if self.problems:
            raw = [tuple(one for row in rows for one in _flat(raw[row])) for rows in self.problems]
        drop = convention.get("missing_scores") == "drop"

        def tally(pool: tuple[Any, ...]) -> tuple[int, int]:
            return len(pool) - pool.count(None) if drop else max(len(pool), self.options.samples), pool.count(
                1
            )

        def pools(value: Any) -> tuple[tuple[int, int], ...]:
            nested = type(value) is tuple and tuple in map(type, value)
            return tuple(tally(_flat(pool)) for pool in (value if nested else [value]))

        counted = {value: pools(value) for value in set(raw)}
        # A problem with nothing on record failed however often the others were tried.
        most = max(n for found in counted.values() for n, _ in found)
        return [
            counted[value] if any(one is not None for one in _flat(value)) else ((most, 0),) for value in raw
        ]

    def _at_k(self, kind: str, k: int, convention: Convention) -> Figure | None:
        if kind[:-1] in verdicts.VOTES:
            enough = k <= max(map(len, self.table.columns.get("verdicts", [()])))
            return (
                self._mean(self._votes({**convention, "vote": kind[:-1]}, k), convention) if enough else None
            )
        attempts = self.attempts(convention)
        if attempts is None or any(n < k for pools in set(attempts) for n, _ in pools):
            return None

        def chance(pools: Sequence[tuple[int, int]]) -> float:
            if kind == "pass^":
                return float(math.prod(basic.pass_all_k(n, passed, k) or 0 for n, passed in pools))
            return float(1 - math.prod(1 - (basic.pass_at_k(n, passed, k) or 0) for n, passed in pools))

        chances = [*map({pools: chance(pools) for pools in set(attempts)}.__getitem__, attempts)]
        if kind == "solved@":
            return Figure(math.fsum(chances), "aggregated")
        return Figure(basic.mean(chances), "aggregated", True, None if self.problems else chances)

    def _classified(self, metric: str, convention: Convention) -> Figure | None:
        words = metric.split("_")
        average = next((word for word in words if word in classes.AVERAGES), None)
        metric = "_".join(word for word in words if word != average)
        said = self._predictions(convention) if metric in classes.BINARY else None
        if said is None or None in self.table.get("label"):
            return None
        true, positive = self.table["label"], self.options.positive
        if convention.get("missing_scores") == "drop":
            true = [label for label, one in zip(true, said, strict=True) if one is not None]
            said = [one for one in said if one is not None]
        if average is None and (metric in classes.AVERAGED or not self.is_binary):
            average = str(convention.get("average", "" if self.is_binary else "macro"))
        if self.is_binary and (positive is None or not average or "prediction" not in self.table):
            said = classes.as_truths(said, positive if "prediction" in self.table else None)
            true = classes.as_truths(true, positive)
        value: Number | None
        if average and metric in classes.AVERAGED:
            value = classes.averaged(metric, average, said, true, self.options.classes)
        elif average:
            return None
        elif convention.get("positive_class") == "reject":
            value = classes.binary(metric, [s if s is None else not s for s in said], [not t for t in true])
        else:
            value = classes.binary(metric, said, true)
        return Figure(value, "aggregated", rate=metric != "mcc")


# Results that take the place of a vote, where a table has both.
_RIVALS = ("score", "outcome", "prediction")


def _flat(value: Any) -> tuple[Any, ...]:
    if type(value) is not tuple:
        return (value,)
    return tuple(one for part in value for one in _flat(part)) or (None,)


def _padded(reviews: tuple[Any, ...], count: int | None) -> tuple[Any, ...]:
    return reviews if count is None else (*reviews, *[None] * count)[:count]
