"""A whole audit of a ProverBench run, against a script that does none of the replay.

The script hashes each file, parses it with json, validates it with jsonschema against our own record
schema, and scans it with Kingfisher. The usual run has 10,000 records of eight reviews each, with
reasoning text, in both records/ and results.jsonl.
"""

from benchmarks.timing import RING2, measure, python, report
from tests.makers import amb_run

RECORDS = {"small": 20, "usual": 10_000, "large": 100_000}
REASONING_WORDS = 235
BASELINE = """
import hashlib, json, pathlib, sys, jsonschema, kingfisher_sdk
scanner = kingfisher_sdk.Scanner()
validator = jsonschema.Draft202012Validator(json.loads(pathlib.Path(sys.argv[2]).read_bytes()))
for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):
    data = path.read_bytes()
    hashlib.sha256(data).hexdigest()
    for text in data.splitlines() if path.suffix == ".jsonl" else [data]:
        value = json.loads(text)
        if "record_key" in value:
            validator.validate(value)
    scanner.scan(data)
"""
API = "import sys, ring2_harness; sys.exit(ring2_harness.audit(sys.argv[1])['status'] != 'PASS')"


def bench(scratch, size):
    rows = [amb_run.row(number) for number in range(RECORDS[size])]
    run = amb_run.write(scratch, rows, amb_run.at_random(1, REASONING_WORDS))
    repeats = 1 if size == "large" else 3
    baseline = measure(python(BASELINE, run, "schemas/amb/record.schema.json"), 3 if size == "small" else 1)
    audit = [*RING2, "audit", run, "--out", scratch / "out"]
    report(f"amb {size}: command", measure(audit, repeats), baseline)
    report(f"amb {size}: API", measure(python(API, run), repeats), baseline)
    given = ["--labels", scratch / "data.jsonl", "--prompts", scratch / "prompts"]
    everything = [*audit, *given, "--negative-cases", "negative_cases"]
    report(f"amb {size}: dataset, templates and every case", measure(everything, 1), baseline)
