"""A whole audit of an Inspect log, against only reading it with Inspect's own `read_eval_log`.

Set RING2_HARNESS_PYTHON to a Python that has inspect-ai. Without one there is no baseline.
"""

import os
import random

from benchmarks.timing import RING2, measure, python, report
from tests.makers import inspect_log

SAMPLES = {"small": 50, "usual": 5_000, "large": 50_000}
BASELINE = "import sys, inspect_ai.log as log; sys.exit(not log.read_eval_log(sys.argv[1]).samples)"
API = "import sys, ring2_harness; sys.exit(ring2_harness.audit(sys.argv[1])['status'] != 'PASS')"


def bench(scratch, size):
    rng, repeats = random.Random(1), 1 if size == "large" else 3
    samples = [inspect_log.random_sample(rng, number) for number in range(SAMPLES[size])]
    accuracy = sum(one["scores"]["match"]["value"] == "C" for one in samples) / len(samples)
    peer = os.environ.get("RING2_HARNESS_PYTHON")
    for suffix in (".eval", ".json"):
        log = inspect_log.write(scratch / "logs", samples, {"accuracy": accuracy}, suffix)
        baseline = peer and measure([peer, "-c", BASELINE, log], repeats)
        audit = [*RING2, "audit", log, "--out", scratch / "out"]
        for way, command in (("command", audit), ("API", python(API, log))):
            report(f"inspect {size}, {suffix}: {way}", measure(command, repeats), baseline, "read_eval_log")
        cases = measure([*audit, "--negative-cases", "negative_cases"], 1)
        report(f"inspect {size}, {suffix}: every negative case", cases, baseline, "read_eval_log")
