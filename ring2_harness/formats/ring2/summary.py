"""The inputs against the artifacts that they were copied from.

An edit whose claims were restated to match is consistent with itself, but not with these.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ring2_harness.evidence import Evidence
from ring2_harness.findings import Finding, Pointer
from ring2_harness.formats.ring2.layout import ARTIFACTS, LABELS, RANKINGS, RUNS, Documents
from ring2_harness.formats.ring2.problems import Problems
from ring2_harness.formats.ring2.provenance import (
    INCOMPLETE,
    artifact_name,
    cited_by_rows,
    copied_material,
    pinned_artifacts,
)
from ring2_harness.model import Run

SUMMARY = "run_summary.json"
AGGREGATE = "aggregate_report.json"
_PROBLEM_SET = "problem_source_manifest.json"
_VARIANT = "macro_run_variant_id"
_CODE = "RING2_RETRIEVAL_SOURCE_DISAGREES"


def artifacts(evidence: Evidence, documents: Documents) -> dict[str, str]:
    """The artifacts to compare with, each with the name of its schema."""
    sources = [row.get("source_ref", "") for _, _, row in copied_material(documents)]
    for file in (LABELS, RANKINGS):
        sources += [*documents[file].get("source_refs", ()), *documents[file].get("source_digests", ())]
    refs = {ref for ref, *_ in cited_by_rows(documents)} | {ref for ref in sources if ref.endswith(SUMMARY)}
    cited = sorted(artifact_name(ref) or "" for ref in refs)

    def named(file: str) -> list[str]:
        return [s.name for s in evidence.matching(f"{ARTIFACTS}*") if s.name.endswith(f"/{file}")]

    # A run may carry the summaries of other variants too; the ones that it cites are its own.
    chosen = {SUMMARY: [name for name in cited if name in evidence.files] or named(SUMMARY)}
    chosen |= {file: named(file) for file in (AGGREGATE, _PROBLEM_SET)}
    return {name: file.removesuffix(".json") for file, names in chosen.items() for name in names}


def check(documents: Documents, artifacts: Documents, problems: Problems, run: Run) -> None:
    summaries = {name: document for name, document in artifacts.items() if "problem_results" in document}
    row_of = {problem: row for row, problem in enumerate(problems.ids)}
    if summaries:
        run.checked.add("run_summary")
        run.traits.add("run_summary")
        run.findings += [*_check_rows(summaries, problems, row_of, run), *_check_runs(documents, summaries)]
        # A summary that could be edited along with the inputs vouches for nothing.
        for name in sorted(summaries.keys() - pinned_artifacts(documents)) if RUNS in documents else ():
            run.findings.append(Finding(INCOMPLETE, "No digest is recorded for this run summary.", name))
    else:
        run.not_checked["run_summary"] = (
            "No run summary was copied, so labels and rankings are taken as given."
        )
        run.findings += _without_summary(documents, problems)
    for name, document in artifacts.items():
        if name.endswith(_PROBLEM_SET):
            run.findings += _check_problem_set(name, document, problems, row_of)


def _without_summary(documents: Documents, problems: Problems) -> Iterator[Finding]:
    for _, file, at in cited_by_rows(documents):
        message = "Rows cite a run summary of which there is no usable copy."
        yield Finding("RING2_RETRIEVAL_SOURCE_ARTIFACT_MISSING", message, file, None, at)
    for problem, label in zip(problems.ids, problems.labels, strict=True):
        # Emptying a hard problem's label raises pooled recall, and here nothing vouches for it.
        if "problem_id" in label and not label["needed_premise_ids"]:
            yield Finding(
                "RING2_RETRIEVAL_LABEL_EMPTY",
                "This label needs no premise.",
                LABELS,
                None,
                ("problems",),
                problem,
            )


def _check_rows(
    summaries: Documents, problems: Problems, row_of: Mapping[str, int], run: Run
) -> Iterator[Finding]:
    hits, seen = run.items.counts["hits"], set()
    for name, summary in summaries.items():
        run_hash = summary.get("run_hash")
        for index, result in enumerate(summary["problem_results"]):
            problem = result["problem_id"]
            row = row_of.get(problem)
            if row is None or problem in seen:
                message = "The inputs leave out this result of the run."
            elif differing := _differences(result, run_hash, problems, row, hits[row]):
                message = f"The inputs differ from the run summary in: {', '.join(differing)}."
            else:
                message = ""
            seen.add(problem)
            if message:
                yield Finding(_CODE, message, name, None, ("problem_results", index), problem)
    for problem in problems.ids:
        if problem not in seen:
            yield Finding(_CODE, "The run summary has no such problem.", LABELS, None, ("problems",), problem)


def _differences(
    result: Mapping[str, Any], run_hash: str | None, problems: Problems, row: int, hits: int
) -> list[str]:
    label, ranking, search = problems.labels[row], problems.rankings[row], result["premise_retrieval"]
    needed, retrieved = search["oracle_needed_premise_ids"], search["retrieved_premise_ids"]
    cutoff = search.get("top_k") or result.get("cost_metrics", {}).get(
        "num_retrieved_premises", len(retrieved)
    )
    error_class = result.get("error_class")
    agrees = {
        "label": needed == problems.needed[row] or set(needed) == set(problems.needed[row]),
        "ranking": retrieved == problems.ranked[row],
        "cutoff": cutoff in (problems.cutoffs[row], 0),
        "hit count": search.get("premise_hit_count", hits) == hits,
        "proof outcome": (result["lean_compile_status"].lower() == "pass")
        == (ranking["proof_outcome"] == "pass"),
        # A problem could be moved out of its split by dropping the field, so absence differs too.
        "split": result.get("split", label.get("split")) == label.get("split"),
        "domain": "domain" not in result or label.get("domain", result["domain"]) == result["domain"],
        "error class": not error_class or label.get("error_class_from_run", error_class) == error_class,
        "run hash": not run_hash
        or label.get("source_run_hash", run_hash) == run_hash == ranking.get("source_run_hash", run_hash),
    }
    return [] if all(agrees.values()) else [what for what, same in agrees.items() if not same]


def _check_runs(documents: Documents, summaries: Documents) -> Iterator[Finding]:
    hashes = {summary.get("run_hash") for summary in summaries.values()}
    ids = tuple(summary.get("run_id", "") for summary in summaries.values())
    variants = [summary.get("graph_variant_id") for summary in summaries.values()]
    runs = [(RUNS, ("runs", index), row) for index, row in enumerate(documents.get(RUNS, {}).get("runs", ()))]
    for file, at, row in (*runs, *copied_material(documents)):
        if None not in hashes and "source_run_hash" in row and row["source_run_hash"] not in hashes:
            yield Finding(_CODE, "This is not the run summary's hash.", file, None, (*at, "source_run_hash"))
        if None not in variants and _VARIANT in row and row[_VARIANT] not in variants:
            yield Finding(_CODE, "This is not the run summary's variant.", file, None, (*at, _VARIANT))
        # An import adds a suffix to the id.
        if "run_id" in row and not row["run_id"].startswith(ids):
            yield Finding(_CODE, "This is not the run summary's id.", file, None, (*at, "run_id"))


def _check_problem_set(
    name: str, document: Mapping[str, Any], problems: Problems, row_of: Mapping[str, int]
) -> Iterator[Finding]:
    if "problem_ids" in document:
        for problem in sorted(row_of.keys() ^ set(document["problem_ids"])):
            message = "This problem is in only one of the inputs and the problem set."
            yield Finding(_CODE, message, name, None, ("problem_ids",), problem)
    for index, entry in enumerate(document.get("problems", ())):
        row = row_of.get(entry["problem_id"])
        at: Pointer = ("problems", index, "split")
        if row is not None and "split" in entry and problems.labels[row].get("split") != entry["split"]:
            yield Finding(_CODE, "The label has another split.", name, None, at, entry["problem_id"])
