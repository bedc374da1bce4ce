"""AdvancedMathBench: ProverBench and VerifierBench. See docs/advancedmathbench.md."""

import re

from ring2_harness.evidence import Evidence
from ring2_harness.findings import CannotStart
from ring2_harness.formats import Format
from ring2_harness.formats.amb.layout import BUDGET, LOCK, MANIFEST, RESULTS, SUMMARY
from ring2_harness.metrics import verdicts
from ring2_harness.model import Run
from ring2_harness.policy import Policy

# The names are common ones, so each file must also hold a key that is not.
_MARKS = {
    MANIFEST: b'"verifier_repeats"',
    BUDGET: b'"verifier_calls_max"',
    SUMMARY: b'"invalid_output_policy"',
    RESULTS: b'"verifier_trials"',
    "records/000000_000.json": b'"verifier_trials"',
}


def _holds_run(evidence: Evidence) -> bool:
    found = {name: evidence.files.get(name) for name in _MARKS} | {RESULTS: evidence.find(RESULTS)}
    return any(source and _MARKS[name] in source.head() for name, source in found.items())


def _is_beside_run(evidence: Evidence) -> bool:
    """Whether this is a folder above a run, or a run's records/."""
    near = [*evidence.matching(f"*/{BUDGET}")[:1], *evidence.matching("000000_000.json")]
    return any(b'"verifier_calls_max"' in s.head() or b'"verifier_trials"' in s.head() for s in near)


def _recognises(evidence: Evidence, policy: Policy) -> bool:
    if policy.table("fields"):  # with its columns named, anything but a whole run is read as a table
        return not evidence.target and _holds_run(evidence)
    return _holds_run(evidence) or _is_beside_run(evidence)


def _read(evidence: Evidence, policy: Policy, run: Run) -> None:
    from ring2_harness.formats.amb.reader import read

    if not _holds_run(evidence) and _is_beside_run(evidence):
        raise CannotStart(f"Audit one AdvancedMathBench run at a time: the folder that holds its {MANIFEST}.")
    read(evidence, policy, run)


def _belongs(target: str, other: str) -> bool:
    own = other in (*_MARKS, LOCK, "records") or other.startswith(RESULTS)
    return own or bool(re.fullmatch(r"[0-9]+_[0-9]+\.json", other))


FORMAT = Format(
    _recognises,
    _read,
    belongs=_belongs,
    takes=("labels", "prompts"),
    conventions={
        **verdicts.CONVENTIONS,
        "samples": ("mean", "best", "pooled"),
        "denominator": ("all", "generated", "valid"),
    },
)
