"""The run's labels against the auditor's own problem_labels.json, given with --labels."""

from collections.abc import Iterator

from ring2_harness.evidence import Source, validated
from ring2_harness.findings import Finding
from ring2_harness.formats.ring2.layout import LABELS
from ring2_harness.formats.ring2.problems import Problems


def check(key: Source, problems: Problems) -> Iterator[Finding]:
    faults: list[Finding] = []
    document = validated.document(key, "ring2/problem_labels", faults)
    if faults:
        yield from faults
        return
    expected = {row["problem_id"]: row for row in document["problems"]}
    for problem, label in zip(problems.ids, problems.labels, strict=True):
        row = expected.pop(problem, None)
        if row is None:
            message = "The file given with --labels has no such problem."
        elif set(row["needed_premise_ids"]) != set(label["needed_premise_ids"]):
            message = "Its needed premises are not those given with --labels."
        elif row.get("split", label.get("split")) != label.get("split"):
            message = "Its split is not the one given with --labels."
        else:
            continue
        yield Finding("RING2_RECORDS_DISAGREE", message, LABELS, None, ("problems",), problem)
    for problem in expected:
        yield Finding("RING2_ITEM_MISSING", "The run lacks this problem.", key.name, item=problem)
