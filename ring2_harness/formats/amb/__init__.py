"""AdvancedMathBench: ProverBench and VerifierBench. See docs/advancedmathbench.md."""

import re

from ring2_harness.evidence import Evidence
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


def _recognises(evidence: Evidence, policy: Policy) -> bool:
    if evidence.target and policy.table("fields"):
        return False  # one file with its columns named is read as a table
    return any(
        name in evidence.files and mark in evidence.files[name].head() for name, mark in _MARKS.items()
    )


def _read(evidence: Evidence, policy: Policy, run: Run) -> None:
    from ring2_harness.formats.amb.reader import read

    read(evidence, policy, run)


def _belongs(target: str, other: str) -> bool:
    return other in (*_MARKS, LOCK, "records") or bool(re.fullmatch(r"[0-9]+_[0-9]+\.json", other))


FORMAT = Format(
    _recognises,
    _read,
    belongs=_belongs,
    conventions={**verdicts.CONVENTIONS, "denominator": ("all", "generated", "valid")},
)
