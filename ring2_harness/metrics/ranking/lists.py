"""A scorer for rankings that are held as Python lists, best first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from ring2_harness.metrics.ranking.hits import Hits, Ints, Labels
from ring2_harness.metrics.ranking.scorer import RankingScorer

_FEW_LABELS = 16  # up to here, searching a list for each label beats indexing it


@dataclass(frozen=True, eq=False)
class Group:
    """Interchangeable ids: any one of them meets the label."""

    members: Collection[str]
    alternative: bool = False


# One query's labels: the ids that it needs, or a grade for each id, or groups.
Needed = Collection[str] | dict[str, int] | Sequence[Group]


def from_lists(
    ids: Sequence[str],
    ranked: Sequence[Sequence[str]],
    needed: Sequence[Needed],
    proved: Sequence[bool] | None = None,
) -> RankingScorer:
    """One entry of each for every query. A missing query has an empty ranking. A repeated id hits once."""
    own: list[dict[Any, int]] = [n if isinstance(n, dict) else dict.fromkeys(n, 1) for n in needed]
    sizes = _lengths(own)
    grouped = Group in set(map(type, chain.from_iterable(own)))
    labels = Labels(
        len(own),
        np.repeat(np.arange(len(own)), sizes),
        np.fromiter(chain.from_iterable(map(dict.values, own)), np.int64),
        np.array([getattr(key, "alternative", False) for keys in own for key in keys]) if grouped else None,
    )

    @cache
    def hits(keep_self: bool) -> Hits:
        lists = ranked if keep_self else [[i for i in r if i != q] for q, r in zip(ids, ranked, strict=True)]
        pairs = zip(lists, own, strict=True)
        if grouped or sizes.max(initial=0) > _FEW_LABELS:
            ranks = [rank for found, keys in pairs for rank in _ranks(found, keys)]
        else:
            ranks = [found.index(key) + 1 if key in found else 0 for found, keys in pairs for key in keys]
        rank = np.array(ranks, np.int64)
        label = np.flatnonzero(rank)
        return Hits(labels, _lengths(lists), label, rank[label]).in_order()

    return RankingScorer(
        ids, labels, lambda convention: hits(convention.get("self_hits") != "remove"), proved
    )


def _ranks(found: Sequence[str], labels: Collection[str | Group]) -> Iterator[int]:
    """The first rank that meets each label, or 0."""
    rank = dict(zip(reversed(found), range(len(found), 0, -1), strict=True))
    for label in labels:
        if isinstance(label, Group):
            yield min((rank[member] for member in label.members if member in rank), default=0)
        else:
            yield rank.get(label, 0)


def _lengths(lists: Sequence[Collection[object]]) -> Ints:
    return np.fromiter(map(len, lists), np.int64, len(lists))
