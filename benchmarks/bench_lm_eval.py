"""A whole audit of lm-evaluation-harness samples, against a script that only hashes each file, parses it
with json, validates it with jsonschema and scans it with Kingfisher.

Two shapes: short multiple-choice rows that are replayed, and long generated replies.
"""

import random

from benchmarks.timing import RING2, measure, python, report
from tests.makers import lm_eval_run

DOCUMENTS = {"small": 100, "usual": 10_000, "large": 100_000}
BASELINE = """
import hashlib, json, pathlib, sys, jsonschema, kingfisher_sdk
scanner = kingfisher_sdk.Scanner()
for path in pathlib.Path(sys.argv[1]).iterdir():
    data = path.read_bytes()
    hashlib.sha256(data).hexdigest()
    kind, records = ("sample", data.splitlines()) if path.suffix == ".jsonl" else ("results", [data])
    schema = json.loads(pathlib.Path(f"schemas/lm_eval/{kind}.schema.json").read_bytes())
    validator = jsonschema.Draft202012Validator(schema)
    for record in records:
        validator.validate(json.loads(record))
    scanner.scan(data)
"""
API = "import sys, ring2_harness; sys.exit(ring2_harness.audit(sys.argv[1])['status'] != 'PASS')"


def bench(scratch, size):
    rng, count, repeats = random.Random(1), DOCUMENTS[size], 1 if size == "large" else 3
    shapes = {
        "choices": (lm_eval_run.random_choice_rows(rng, count), "multiple_choice"),
        "replies": (lm_eval_run.random_reply_rows(rng, count), "generate_until"),
    }
    for shape, (rows, kind) in shapes.items():
        run = lm_eval_run.write(scratch / shape, rows, output_type=kind, doc_to_target="{{gold}}")
        baseline = measure(python(BASELINE, run), repeats)
        audit = [*RING2, "audit", run, "--out", scratch / "out"]
        report(f"lm-eval {size}, {shape}: command", measure(audit, repeats), baseline)
        report(f"lm-eval {size}, {shape}: API", measure(python(API, run), repeats), baseline)
        cases = measure([*audit, "--negative-cases", "negative_cases"], 1)
        report(f"lm-eval {size}, {shape}: every negative case", cases, baseline)
