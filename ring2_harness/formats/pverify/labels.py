"""Each sample's label: what the mode implies, what the answer key says, or else what the run kept."""

from collections.abc import Sequence
from typing import Any

from ring2_harness import schemas
from ring2_harness.evidence import Evidence, Source
from ring2_harness.findings import CannotStart, Finding, Unreadable
from ring2_harness.formats.pverify import layout
from ring2_harness.formats.pverify.record import Sample
from ring2_harness.formats.pverify.stored import Stored
from ring2_harness.protocols.pverify import Plan

_USAGE = "For pverify, --labels is the samples.json that it loaded, or the manifest.jsonl of its papers."


def answer_key(evidence: Evidence) -> Source | None:
    """The file that --labels names, or the one that pverify would load from that folder."""
    given = evidence.given.get("labels", [])
    if len(given) > 1:
        loaded = (layout.SAMPLES, "manifest.jsonl")
        given = [source for source in given if source.name.replace(":", "/").split("/")[-1] in loaded]
        if len(given) != 1:
            raise CannotStart(_USAGE)
    return given[0] if given else None


def always_kept(plan: Plan) -> bool:
    """Whether a run on loaded proofs must have kept its labels."""
    return plan.rule == "lenient" and (plan.iterates or not plan.legacy)


def attach(
    plan: Plan, generated: bool, samples: Sequence[Sample], stored: Stored, key: Source | None
) -> None:
    if plan.paper:
        for sample in samples:
            sample.label = False
            sample.label_text = (sample.metadata or {}).get("ground_truth_error_location")
    elif generated:
        # pverify takes every proof of its own prover to be correct.
        for sample in samples if plan.rule == "lenient" and not plan.legacy else ():
            sample.label = True
    elif layout.VERIFIER_SAMPLES in stored.names or always_kept(plan):
        rows = stored.get(layout.VERIFIER_SAMPLES)
        if rows is not None and len(rows) != len(samples):
            message = f"It has {len(rows)} rows, and {layout.SAMPLES} has {len(samples)}."
            stored.fault("RING2_COUNT_MISMATCH", message, layout.VERIFIER_SAMPLES)
        for sample, row in zip(samples, rows or (), strict=False):
            sample.label, sample.label_text = row["gt_label"], row["gt_text"]
    if key is None:
        return
    if generated:
        raise CannotStart(f"This run generated its proofs, so no answer key fits them. {_USAGE}")
    try:
        _follow_key(plan, samples, key, stored.findings)
    except Unreadable as error:
        stored.findings.append(error.finding._replace(message=f"{error} {_USAGE}"))


def _follow_key(plan: Plan, samples: Sequence[Sample], key: Source, findings: list[Finding]) -> None:
    rows: Any = [row for _, row in key.records(findings)] if plan.paper else key.json()
    schema = schemas.shipped("pverify/papers" if plan.paper else "pverify/loaded_samples")
    if faults := schema.findings(rows, key.name):
        raise Unreadable(faults[0])
    if len(rows) != len(samples):
        message = f"The answer key has {len(rows)} samples, and the run has {len(samples)}."
        findings.append(Finding("RING2_COUNT_MISMATCH", message, key.name))
    for index, (sample, row) in enumerate(zip(samples, rows, strict=False)):
        if plan.paper:
            same = all(row[name] == (sample.metadata or {}).get(name) for name in ("arxiv_id", "version"))
            sample.label_text = row["Location of Error"]
        else:
            same = (row["problem"], row["proof"]) == (sample.problem, sample.proof)
            label = row.get("eval" if plan.legacy else "gt_label")
            sample.label = None if label is None and plan.rule == "strict" else bool(label)
        if not same:
            message = "This row's problem, proof or paper is not the one that the run reviewed here."
            findings.append(Finding("RING2_RECORDS_DISAGREE", message, key.name, None, (index,), str(index)))
