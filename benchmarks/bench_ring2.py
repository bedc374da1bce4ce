"""A whole Ring-2 audit, against only parsing its two large files and scanning them for secrets."""

import random

from benchmarks.timing import RING2, measure, python, report
from tests.makers import ring2_run

PROBLEMS = {"small": 100, "usual": 100_000, "large": 1_000_000}
BASELINE = """
import json, pathlib, sys, kingfisher_sdk
scanner = kingfisher_sdk.Scanner()
for name in ("problem_labels.json", "retrieval_rankings.json"):
    data = pathlib.Path(sys.argv[1], name).read_bytes()
    json.loads(data)
    scanner.scan(data)
"""
API = "import sys, ring2_harness; sys.exit(ring2_harness.audit(sys.argv[1])['status'] != 'PASS')"


def bench(scratch, size):
    rows = list(ring2_run.random_rows(random.Random(1), PROBLEMS[size]))
    repeats = 1 if size == "large" else 3
    run = ring2_run.write(scratch / "run", rows, summary=False, indent=None)
    baseline = measure(python(BASELINE, run), repeats)
    audit = [*RING2, "audit", run, "--out", scratch / "out"]
    report(f"ring2 {size}: command", measure(audit, repeats), baseline)
    report(f"ring2 {size}: API", measure(python(API, run), repeats), baseline)
    report(
        f"ring2 {size}: every negative case",
        measure([*audit, "--negative-cases", "negative_cases"], 1),
        baseline,
    )
    ring2_run.write(run, rows, indent=None)
    report(f"ring2 {size}: with a run summary as large", measure(audit, repeats), baseline)
