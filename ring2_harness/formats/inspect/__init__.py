"""Inspect: `.eval` and JSON logs. See docs/inspect.md."""

from ring2_harness.evidence import Evidence
from ring2_harness.formats import Format
from ring2_harness.formats.inspect import layout
from ring2_harness.model import Run
from ring2_harness.policy import Policy


def _recognises(evidence: Evidence, policy: Policy) -> bool:
    # A JSON log is also a table of samples, and a mapping asks for that.
    logs = layout.logs(evidence, sniffing=200)
    return any(layout.is_archive(log) or not policy.table("fields") for log in logs)


def _read(evidence: Evidence, policy: Policy, run: Run) -> None:
    from ring2_harness.formats.inspect.reader import read

    read(evidence, policy, run)


FORMAT = Format(
    _recognises,
    _read,
    conventions={
        "epochs": ("reduced", "pooled"),
        "errored_samples": ("count", "drop"),
        "unscored_samples": ("drop", "zero"),
        "partial_credit": ("half", "none", "by_best_grade"),
        "short_pass_at_k": ("unscored", "one"),
    },
    obeys=frozenset({"recipes"}),
)
