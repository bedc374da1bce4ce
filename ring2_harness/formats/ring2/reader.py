"""Reading a Ring-2 run, step by step."""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from ring2_harness import schemas
from ring2_harness.evidence import Evidence
from ring2_harness.findings import Finding, Pointer, Unreadable
from ring2_harness.formats.ring2 import answer_key, copied_labels, provenance, summary
from ring2_harness.formats.ring2.layout import BUNDLE, INPUTS, LABELS, RANKINGS, RULES, RUNS, Documents
from ring2_harness.formats.ring2.problems import Problems, join
from ring2_harness.formats.ring2.scores import score
from ring2_harness.metrics.outcomes import MISS, PARTIAL_MISS
from ring2_harness.model import Claim, Run
from ring2_harness.policy import Policy

# The format rounds every ratio to four decimals.
_TOLERANCE = Fraction(1, 20_000)
_AGGREGATE_FIGURES = (
    *("premise_precision", "premise_recall", "problem_count", "premise_retrieval_pass_count"),
    *("proof_failure_despite_hit", "retrieval_miss_count"),
)


def read(evidence: Evidence, policy: Policy, run: Run) -> None:
    names = [*INPUTS, BUNDLE] if BUNDLE in evidence.files else INPUTS
    documents = _load(evidence, {name: name.removesuffix(".json") for name in names}, run)
    run.label_files.append(LABELS)
    provenance.check(evidence, documents, policy, run)
    run.checked |= {"schemas", "digests", "provenance"}
    if not documents.keys() >= {LABELS, RANKINGS, RULES}:
        return

    problems = join(documents, run.findings)
    run.labels_sha256 = problems.labels_sha256()
    score(problems, policy.convention, run)
    run.findings += [*_declared_counts(documents), *_coverage(documents[RULES], problems, run)]
    run.findings += copied_labels.check(documents, problems)
    run.findings += _own_premises(problems)
    run.checked |= {"records", "coverage", "own_premise"}
    if evidence.labels:
        run.findings += answer_key.check(evidence.labels, problems)

    artifacts = _load(evidence, summary.artifacts(evidence, documents), run)
    summary.check(documents, artifacts, problems, run)
    run.claims += _claims(
        documents[RULES].get("expected_aggregate_metrics", {}), RULES, ("expected_aggregate_metrics",)
    )
    if not run.claims:
        run.findings.append(Finding("RING2_NO_CLAIM", "expected_aggregate_metrics states no figure.", RULES))
    for name, report in artifacts.items():
        if name.endswith(summary.AGGREGATE):
            run.claims += _claims({key: report[key] for key in _AGGREGATE_FIGURES if key in report}, name, ())


def _load(evidence: Evidence, schema_by_file: Mapping[str, str], run: Run) -> Documents:
    documents = {}
    for name, schema in schema_by_file.items():
        try:
            document = evidence.require(name).document
            faults = schemas.shipped(f"ring2/{schema}").findings(document, name)
        except Unreadable as error:
            faults = [error.finding]
        run.findings += faults
        if not faults:
            documents[name] = document
    return documents


def _claims(figures: Mapping[str, Any], file: str, at: Pointer) -> list[Claim]:
    code = "RING2_RETRIEVAL_AGGREGATE_METRIC_MISMATCH"
    return [
        Claim(name, value, _TOLERANCE, file=file, pointer=(*at, name), code=code)
        for name, value in figures.items()
    ]


def _own_premises(problems: Problems) -> Iterator[Finding]:
    for problem, label, ranked in zip(problems.ids, problems.labels, problems.ranked, strict=True):
        if problem in ranked or ("theorem_name" in label and label["theorem_name"] in ranked):
            yield Finding(
                "RING2_OWN_PREMISE",
                "Its ranking holds the theorem itself.",
                RANKINGS,
                None,
                ("rankings",),
                problem,
            )


def _declared_counts(documents: Documents) -> Iterator[Finding]:
    rankings = documents[RANKINGS]["rankings"]
    actual = {"problem_count": len(documents[LABELS]["problems"]), "ranking_count": len(rankings)}
    declared: list[tuple[str, Pointer, Any, int]] = [
        (file, (key,), document.get(key), count)
        for file, document in documents.items()
        for key, count in actual.items()
    ]
    runs = documents.get(RUNS, {}).get("runs", ())
    by_run = Counter(row.get("run_id") for row in rankings)
    for index, row in enumerate(runs):
        count = len(rankings) if len(runs) == 1 else by_run[row.get("run_id")]
        declared.append((RUNS, ("runs", index, "problem_count"), row.get("problem_count"), count))
    materials = list(provenance.copied_material(documents))
    for file, at, material in materials:
        if material.get("source_ref", "").endswith(summary.SUMMARY) and len(runs) <= 1:
            declared.append(
                (file, (*at, "copied_record_count"), material.get("copied_record_count"), len(rankings))
            )
    for file, at, stated, count in declared:
        if stated is not None and stated != count:
            yield Finding(
                "RING2_COUNT_MISMATCH",
                f"This declares {stated:.0f} rows, and there are {count}.",
                file,
                None,
                at,
            )


def _coverage(rules: Mapping[str, Any], problems: Problems, run: Run) -> Iterator[Finding]:
    least = int(rules.get("minimum_problem_count", 1))
    if (count := len(problems.ids)) < least:
        message = f"There are {count} problems, and at least {least} are required."
        yield Finding(
            "RING2_RETRIEVAL_PROBLEM_COUNT_TOO_LOW", message, RULES, None, ("minimum_problem_count",)
        )

    outcomes = run.items.outcomes or ()
    for index, mode in enumerate(rules.get("expected_failure_modes", ())):
        if mode not in outcomes:
            at = ("expected_failure_modes", index)
            yield Finding(
                "RING2_RETRIEVAL_EXPECTED_FAILURE_MODE_MISSING",
                f"No problem ends in {mode}.",
                RULES,
                None,
                at,
            )

    decoy = rules.get("adversarial_decoy_case_id")
    row = problems.ids.index(decoy) if decoy in problems.ids else None
    if row is None:
        why = "The decoy is no problem of this run." if decoy else "No decoy is named."
    elif not (problems.labels[row].get("adversarial_decoy_expected") and problems.needed[row]):
        why = "The decoy's label does not mark it as one, or needs no premise."
    elif outcomes[row] not in (MISS, PARTIAL_MISS):
        why = "The search found every premise of the decoy, which it was meant to miss."
    else:
        return
    yield Finding(
        "RING2_RETRIEVAL_ADVERSARIAL_DECOY_REQUIRED", why, RULES, None, ("adversarial_decoy_case_id",)
    )
