"""Predictions against labels: two classes, many, or a set of classes for each item."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ring2_harness.mapping import cells
from ring2_harness.metrics.basic import Confusion, ratio
from ring2_harness.model import Number

AVERAGES = ("macro", "micro", "weighted")
AVERAGED = ("precision", "recall", "f1")
BINARY = (*AVERAGED, "tpr", "tnr", "fpr", "fnr", "balanced_accuracy", "mcc")


def as_truths(values: Sequence[Any], positive: Any = None) -> list[bool | None]:
    """Whether each value is the positive class. None: missing, or no word for yes or no."""
    known = {v: cells.truth(v) if positive is None else v == positive for v in set(values) if v is not None}
    return [*map(known.get, values)]


def binary(name: str, predictions: Sequence[bool | None], labels: Sequence[Any]) -> Number | None:
    """A missing prediction is wrong, whatever the label."""
    said = (not label if one is None else one for one, label in zip(predictions, labels, strict=True))
    tp, tn, fp, fn = table = Confusion.of(said, labels)
    if name == "mcc":
        spread = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
        return (tp * tn - fp * fn) / math.sqrt(spread) if spread else 0
    if name == "balanced_accuracy":
        return None if table.recall is None or table.tnr is None else (table.recall + table.tnr) / 2
    others = {"tpr": table.recall, "fpr": ratio(fp, fp + tn), "fnr": ratio(fn, fn + tp)}
    return others[name] if name in others else getattr(table, name)


def averaged(
    name: str, average: str, predictions: Sequence[Any], labels: Sequence[Any], classes: int = 0
) -> Fraction | None:
    """Over the classes seen, or over `classes` of them. A class whose figure is undefined scores 0."""
    tp, fp, fn = Counter[Any](), Counter[Any](), Counter[Any]()
    for (said, true), times in Counter(zip(predictions, labels, strict=True)).items():
        said, true = _members(said), _members(true)
        for tally, members in ((tp, said & true), (fp, said - true), (fn, true - said)):
            tally.update(dict.fromkeys(members, times))
    if average == "micro":
        pooled: Fraction | None = getattr(Confusion(tp.total(), 0, fp.total(), fn.total()), name)
        return pooled
    tables = [Confusion(tp[one], 0, fp[one], fn[one]) for one in {*tp, *fp, *fn}]
    weights = [table.tp + table.fn if average == "weighted" else 1 for table in tables]
    total = sum(weight * (getattr(table, name) or 0) for table, weight in zip(tables, weights, strict=True))
    return ratio(total, sum(weights) if average == "weighted" else max(len(tables), classes))


def _members(value: Any) -> frozenset[Any]:
    return value if isinstance(value, frozenset) else frozenset(() if value is None else [value])
