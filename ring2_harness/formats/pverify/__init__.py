"""pverify: logs of pessimistic proof verification. See docs/pverify.md."""

from ring2_harness.evidence import Evidence
from ring2_harness.formats import Format
from ring2_harness.formats.pverify import layout
from ring2_harness.metrics import verdicts
from ring2_harness.model import Run
from ring2_harness.policy import Policy

_CONVENTIONS = {
    "vote": verdicts.CONVENTIONS["vote"],
    "invalid_reviews": verdicts.CONVENTIONS["invalid_reviews"],
    "accuracy": ("agreement", "pass_rate"),
}


def _recognises(evidence: Evidence, policy: Policy) -> bool:
    # Someone who maps the columns of one file wants it read as a table.
    return not (evidence.target and policy.table("fields")) and bool(layout.folders(evidence))


def _read(evidence: Evidence, policy: Policy, run: Run) -> None:
    from ring2_harness.formats.pverify.reader import read

    read(evidence, policy, run)


def _belongs(target: str, other: str) -> bool:
    return layout.is_own(other) or other.startswith(layout.REPLIES)


FORMAT = Format(_recognises, _read, belongs=_belongs, conventions=_CONVENTIONS, takes=("labels",))
