"""All that the formulas need to know of a run: its labels, and the ranks at which they were found."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Labels:
    """One row for each labelled document, or for each group of interchangeable ones."""

    queries: int  # they are numbered from 0
    query: Ints
    grade: Ints
    # Only where labels are groups: whether each is part of an alternative proof, not the original.
    alternative: Flags | None = None


@dataclass(frozen=True)
class Hits:
    """One row each time that a result meets a label, ordered by query and then rank."""

    lengths: Ints  # of each query's whole list
    label: Ints  # a row of Labels
    rank: Ints  # from 1
    # Only where results have scores: the first and last rank that share this hit's score.
    tied: tuple[Ints, Ints] | None = None

    def in_order(self, labels: Labels) -> "Hits":
        order = np.argsort(labels.query[self.label] << 32 | self.rank, kind="stable")
        tied = self.tied and (self.tied[0][order], self.tied[1][order])
        return Hits(self.lengths, self.label[order], self.rank[order], tied)

    def has_ties(self) -> bool:
        return self.tied is not None and bool((self.tied[0] < self.tied[1]).any())

    def extremes(self, labels: Labels) -> tuple["Hits", "Hits"] | None:
        """The hits with every tie broken against the run, and for it. None if there is no one such order."""
        if self.tied is None:
            return None
        first, last = self.tied
        tie = labels.query[self.label] << 32 | first
        order = np.lexsort((-labels.grade[self.label], tie))
        ahead = places(tie[order])
        if labels.alternative is not None and ahead[(first < last)[order]].any():
            return None  # which member of which group should lead depends on the metric
        ahead[(first == last)[order]] = 0
        worst, best = (
            replace(self, label=self.label[order], rank=rank).in_order(labels)
            for rank in (last[order] - ahead, first[order] + ahead)
        )
        return worst, best


def starts(*columns: Ints) -> Flags:
    """Where a row differs from the one before."""
    new = np.zeros(len(columns[0]), bool)
    new[:1] = True
    for column in columns:
        new[1:] |= column[1:] != column[:-1]
    return new


def places(column: Ints) -> Ints:
    """Each row's place, from 0, in its run of equal values."""
    rows = np.arange(len(column))
    return rows - np.maximum.accumulate(rows * starts(column))
