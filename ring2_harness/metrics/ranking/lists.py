"""A scorer for rankings that come as Python lists, best first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ring2_harness.metrics.ranking.hits import Hits, Labels
from ring2_harness.metrics.ranking.scorer import RankingScorer

_FEW_LABELS = 16  # up to here, searching a list for each label beats indexing it


@dataclass(frozen=True, eq=False)
class Group:
    """Interchangeable ids: any one of them meets the label."""

    members: Collection[str]
    alternative: bool = False


# One query's labels: the ids that it needs, or a grade for each id, or groups.
Needed = Collection[str] | dict[str, int] | Sequence[Group]


class Found(NamedTuple):
    """All that scoring needs of one ranking."""

    length: int
    ranks: tuple[int, ...]  # the first that meets each label, or 0
    without_self: "Found | None" = None  # if it holds the query's own id: the same once that is removed


def locate(query: str, ranking: Sequence[str], labels: Collection[Any], *, grouped: bool = False) -> Found:
    if grouped or len(labels) > _FEW_LABELS:
        ranks = list(_ranks(ranking, labels))
    else:
        ranks = [ranking.index(label) + 1 if label in ranking else 0 for label in labels]
    if query not in ranking:
        return Found(len(ranking), tuple(ranks))
    others = [result for result in ranking if result != query]
    return Found(len(ranking), tuple(ranks), locate(query, others, labels, grouped=grouped))


def from_lists(
    ids: Sequence[str],
    ranked: Sequence[Sequence[str]],
    needed: Sequence[Needed],
    proved: Sequence[bool] | None = None,
) -> RankingScorer:
    """One entry of each for every query. A missing query has an empty ranking. A repeated id hits once."""
    own: list[dict[Any, int]] = [n if isinstance(n, dict) else dict.fromkeys(n, 1) for n in needed]
    every = list(chain.from_iterable(own))
    grouped = Group in set(map(type, every))
    return from_found(
        ids,
        [locate(*each, grouped=grouped) for each in zip(ids, ranked, own, strict=True)],
        proved,
        grades=list(chain.from_iterable(map(dict.values, own))),
        alternative=[getattr(label, "alternative", False) for label in every] if grouped else None,
    )


def from_found(
    ids: Sequence[str],
    found: Sequence[Found],
    proved: Sequence[bool] | None,
    grades: Sequence[int] | int = 1,
    alternative: Sequence[bool] | None = None,
) -> RankingScorer:
    """`grades` and `alternative` have an entry for each label, query after query."""
    query = np.repeat(np.arange(len(found)), [len(each.ranks) for each in found])
    flags = None if alternative is None else np.array(alternative, bool)
    labels = Labels(len(found), query, np.full(len(query), grades, np.int64), flags)
    kept = removed = _hits(labels, found)
    if any(each.without_self for each in found):
        removed = _hits(labels, [each.without_self or each for each in found])
    return RankingScorer(ids, labels, lambda c: removed if c.get("self_hits") == "remove" else kept, proved)


def _hits(labels: Labels, found: Sequence[Found]) -> Hits:
    rank = np.fromiter(chain.from_iterable(each.ranks for each in found), np.int64)
    label = np.flatnonzero(rank)
    return Hits(labels, np.array([each.length for each in found], np.int64), label, rank[label]).in_order()


def _ranks(ranking: Sequence[str], labels: Collection[str | Group]) -> Iterator[int]:
    rank = dict(zip(reversed(ranking), range(len(ranking), 0, -1), strict=True))
    for label in labels:
        if isinstance(label, Group):
            yield min((rank[member] for member in label.members if member in rank), default=0)
        else:
            yield rank.get(label, 0)
