"""The names of pverify's files, and which folders hold a run."""

import re

from ring2_harness.evidence import Evidence

LOGS = "logs.json"
SAMPLES = "samples.json"
VERIFIER_EVAL = "verifier_eval.json"
VERIFIER_SAMPLES = "verifier_samples.json"
STEPS = "pessimistic_step_metrics.json"
MAJORITY_STEPS = "pessimistic_majority_metrics.json"
INPUT_AUDIT = "reviewer_input_audit.json"
REPLIES = "replies.jsonl"  # not pverify's own: every request of the run, with its reply
ITERATION = re.compile(r"(progressive|ppruning)_iteration_([0-9]{1,6})_samples\.json")

PAPER_DATASET = "LukeBailey181Pub/ArxivMathGradingBench"
PAPERS = 35  # pverify refuses a manifest of any other length
RULE = "ring2_rule"  # a key of logs.json, in runs that ring2 recorded

_DISTINCTIVE = (VERIFIER_EVAL, VERIFIER_SAMPLES, STEPS, MAJORITY_STEPS, INPUT_AUDIT)
# Other tools use these two names too, and so does pverify's own input.
_TELLING_KEYS = {
    LOGS: (b'"reviewer"', b'"eval_model"'),
    SAMPLES: (b'"proof"', b'"verification"', b'"completion_tokens"'),
}


def iteration_file(reviewer: str, iteration: int) -> str:
    return f"{reviewer}_iteration_{iteration}_samples.json"


def is_own(name: str) -> bool:
    """Whether pverify writes a file of this name."""
    return name in _DISTINCTIVE or name in _TELLING_KEYS or ITERATION.fullmatch(name) is not None


def folders(evidence: Evidence) -> list[str]:
    """Each folder that holds a run, or part of one, as a prefix of file names."""
    found: dict[str, None] = {}
    for path, source in evidence.files.items():
        name = path.rpartition("/")[2]
        folder = path.removesuffix(name)
        if folder in found or not is_own(name):
            continue
        stamped = re.search(r"(^|/)[0-9]{4}T[0-9]{4}/$", folder)
        if stamped or all(key in source.head() for key in _TELLING_KEYS.get(name, ())):
            found[folder] = None
    return list(found)
