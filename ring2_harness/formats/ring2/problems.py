"""Joining labels to rankings, so that every problem is counted exactly once."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ring2_harness.findings import Finding
from ring2_harness.formats.ring2.layout import LABELS, RANKINGS, RULES, RUNS, Documents, Rows

_DEFAULT_K = 4
# A problem that lacks one of its rows stays in the denominator, and scores nothing.
_NO_LABEL: Mapping[str, Any] = {"needed_premise_ids": []}
_NO_RANKING: Mapping[str, Any] = {"retrieved_premise_ids": [], "proof_outcome": "fail"}


@dataclass(frozen=True)
class Problems:
    """Columns of one length, in the order of the labels."""

    ids: Sequence[str]
    labels: Rows
    rankings: Rows
    needed: Sequence[Sequence[str]]
    ranked: Sequence[Sequence[str]]
    cutoffs: Sequence[int]

    def labels_sha256(self) -> str:
        """The same for two runs on one problem set, whose label files differ in outcomes and sources."""
        rows = ("\0".join([i, *sorted(needed)]) for i, needed in zip(self.ids, self.needed, strict=True))
        return hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()


def join(documents: Documents, findings: list[Finding]) -> Problems:
    labels = _by_id(documents, LABELS, "problems", "needed_premise_ids", findings)
    rankings = _by_id(documents, RANKINGS, "rankings", "retrieved_premise_ids", findings)
    if labels.keys() != rankings.keys():
        for file, here, there, what in (
            (LABELS, labels, rankings, "ranking"),
            (RANKINGS, rankings, labels, "label"),
        ):
            at = ("problems" if file == LABELS else "rankings",)
            message = f"This problem has no {what}."
            findings += (
                Finding("RING2_ITEM_MISSING", message, file, None, at, i) for i in here if i not in there
            )

    ids = list(labels | rankings)
    label_rows = [labels.get(problem, _NO_LABEL) for problem in ids]
    ranking_rows = [rankings.get(problem, _NO_RANKING) for problem in ids]
    runs = Counter(row["run_id"] for row in documents.get(RUNS, {}).get("runs", ()) if "run_id" in row)
    if runs.total() > len(runs):
        findings.append(Finding("RING2_ID_REPEATED", "Two runs have one run_id.", RUNS, None, ("runs",)))
    for problem, label, ranking in zip(ids, label_rows, ranking_rows, strict=True):
        if (
            label.get("proof_outcome_from_run", ranking["proof_outcome"]) != ranking["proof_outcome"]
            and ranking is not _NO_RANKING
        ):
            findings.append(_disagreement("Its label records another proof outcome.", problem))
        if runs and "run_id" in ranking and ranking["run_id"] not in runs:
            findings.append(_disagreement(f"Its run_id is no run of {RUNS}.", problem))

    default_k = documents[RULES].get("default_top_k", _DEFAULT_K)
    return Problems(
        ids,
        label_rows,
        ranking_rows,
        needed=[row["needed_premise_ids"] for row in label_rows],
        ranked=[row["retrieved_premise_ids"] for row in ranking_rows],
        cutoffs=[int(row.get("top_k", default_k)) for row in ranking_rows],
    )


def _by_id(
    documents: Documents, file: str, key: str, premises: str, findings: list[Finding]
) -> dict[str, Mapping[str, Any]]:
    rows: dict[str, Mapping[str, Any]] = {}
    for index, row in enumerate(documents[file][key]):
        problem = row["problem_id"]
        if rows.setdefault(problem, row) is not row:
            message = "This problem already has a row."
            findings.append(Finding("RING2_ITEM_REPEATED", message, file, None, (key, index), problem))
        if len(set(row[premises])) != len(row[premises]):
            message = "This list names a premise twice."
            findings.append(
                Finding("RING2_ID_REPEATED", message, file, None, (key, index, premises), problem)
            )
    return rows


def _disagreement(message: str, problem: str) -> Finding:
    return Finding("RING2_RECORDS_DISAGREE", message, RANKINGS, None, ("rankings",), problem)
