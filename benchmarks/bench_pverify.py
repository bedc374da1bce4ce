"""A whole pverify audit, against only parsing its files and scanning them for secrets.

The runs are made up: proofs of up to 60 lines, and replies of about 2 kB. pverify has no scorer that
runs apart from its model calls, so there is no peer to time. One usual run has replies ten times as
long, to show that memory does not follow them.
"""

from benchmarks.timing import RING2, measure, python, report
from tests.makers import pverify_run

SAMPLES = {"small": 30, "usual": 1_000, "large": 10_000}
RUNS = [("pessimistic", True, 400), ("progressive", False, 400), ("pessimistic", True, 4000)]
BASELINE = """
import json, pathlib, sys, kingfisher_sdk
scanner = kingfisher_sdk.Scanner()
for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):
    data = path.read_bytes()
    for document in data.splitlines() if path.suffix == ".jsonl" else [data]:
        json.loads(document)
    scanner.scan(data)
"""
API = "import sys, ring2_harness; sys.exit(ring2_harness.audit(sys.argv[1])['status'] != 'PASS')"


def bench(scratch, size):
    repeats = 1 if size == "large" else 3
    for reviewer, replies, words in RUNS[: 3 if size == "usual" else 2]:
        logs = pverify_run.options(reviewer, reviews=8)
        run = pverify_run.write(
            scratch / f"{reviewer}{words}", logs, SAMPLES[size], replies=replies, lines=60, words=words
        )
        baseline = measure(python(BASELINE, run), repeats)
        name = f"pverify {size}, {reviewer}" + (", long" if words > 400 else "")
        report(
            f"{name}: command", measure([*RING2, "audit", run, "--out", scratch / "out"], repeats), baseline
        )
        report(f"{name}: API", measure(python(API, run), repeats), baseline)
