"""Ring-2's figures, overall and by split."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

from ring2_harness.formats.ring2.problems import Problems
from ring2_harness.metrics import outcomes
from ring2_harness.metrics.basic import mean_of_ratios, ratio
from ring2_harness.model import Convention, Figure, Items, Run, Scorer

_SPLITS = {"train", "dev", "test", "val", "valid", "validation", "eval", "holdout", "none"}
# What the aggregate report and the reference validator call our figures.
_OTHER_NAMES = {
    "premise_precision": "mean_precision_at_k",
    "premise_recall": "mean_recall_at_k",
    "legacy_row_mean_precision_at_k": "per_problem_precision_at_k",
    "legacy_row_mean_recall_at_k": "per_problem_recall_at_k",
}


class _Scorer(Scorer):
    def __init__(self, figures: Mapping[str, Figure]) -> None:
        self._figures = figures

    def figure(self, name: str, convention: Convention) -> Figure | None:
        return self._figures.get(_OTHER_NAMES.get(name, name))


def score(problems: Problems, convention: Convention, run: Run) -> None:
    cutoffs = problems.cutoffs
    needed = [len(set(ids)) for ids in problems.needed]
    hits = [
        len(set(n).intersection(r[:k]))
        for n, r, k in zip(problems.needed, problems.ranked, cutoffs, strict=True)
    ]
    proved = (row["proof_outcome"] == "pass" for row in problems.rankings)
    modes = list(map(outcomes.diagnose, hits, needed, proved))
    splits = [_split_name(row.get("split", "none")) for row in problems.labels]

    run.items = Items(problems.ids, modes, splits, counts={"top_k": cutoffs, "needed": needed, "hits": hits})
    run.metrics |= _figures(hits, cutoffs, needed, modes)
    for split in sorted(set(splits) - {"none"}):
        chosen = [own == split for own in splits]
        counts = [list(compress(column, chosen)) for column in (hits, cutoffs, needed)]
        part = _figures(counts[0], counts[1], counts[2], list(compress(modes, chosen)))
        run.metrics |= {f"{split}/{name}": figure for name, figure in part.items()}
    run.metrics |= {
        name: run.metrics[ours] for name, ours in _OTHER_NAMES.items() if name.startswith("legacy")
    }
    run.headline = [
        "mean_precision_at_k",
        "mean_recall_at_k",
        "per_problem_precision_at_k",
        "per_problem_recall_at_k",
    ]
    run.scorer = _Scorer(run.metrics)


def _split_name(split: str) -> str:
    """A split's name is free text, so only the usual ones are shown."""
    return split if split.lower() in _SPLITS else "split-" + hashlib.sha256(split.encode()).hexdigest()[:8]


def _figures(
    hits: Sequence[int], cutoffs: Sequence[int], needed: Sequence[int], modes: Sequence[str]
) -> dict[str, Figure]:
    ended = Counter(modes)
    return {
        # Despite their names, the format's two means are pooled: total hits over a total.
        "mean_precision_at_k": Figure(ratio(sum(hits), sum(cutoffs)), rate=True),
        "mean_recall_at_k": Figure(ratio(sum(hits), sum(needed)), rate=True),
        "per_problem_precision_at_k": Figure(mean_of_ratios(hits, cutoffs), rate=True),
        "per_problem_recall_at_k": Figure(mean_of_ratios(hits, needed), rate=True),
        "problem_count": Figure(len(hits)),
        "premise_retrieval_pass_count": Figure(ended[outcomes.HIT]),
        "proof_failure_despite_hit": Figure(ended[outcomes.PROOF_FAILURE]),
        "partial_retrieval_miss_count": Figure(ended[outcomes.PARTIAL_MISS]),
        "retrieval_miss_count": Figure(ended[outcomes.MISS]),
        "total_hit_count": Figure(sum(hits)),
        "total_retrieval_candidate_count": Figure(sum(cutoffs)),
        "total_needed_premise_count": Figure(sum(needed)),
    }
