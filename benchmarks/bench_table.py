"""A whole audit of a table, against a script that only hashes, parses, validates and scans it.

The script uses hashlib, json, jsonschema and Kingfisher, and computes no figure. There are two made-up
JSON Lines files: few rows with long replies, and many short rows.
"""

import random

from benchmarks.timing import RING2, measure, python, report
from tests.makers import table_run

# (rows, words in each reply)
LONG = {"small": (100, 2000), "usual": (20_000, 2000), "large": (200_000, 2000)}
SHORT = {"small": (1000, 0), "usual": (200_000, 0), "large": (2_000_000, 0)}
FIELDS = {"id": "problem", "group": "topic", "label": "sound", "verdicts": "reviews[*].pass"}
BASELINE = """
import hashlib, json, sys, jsonschema, kingfisher_sdk
review = {"type": "object", "properties": {"pass": {"type": "boolean"}}}
validator = jsonschema.Draft202012Validator({
    "type": "object",
    "required": ["problem", "reviews"],
    "properties": {
        "problem": {"type": "string"},
        "topic": {"type": "string"},
        "sound": {"type": "boolean"},
        "reviews": {"type": "array", "items": review},
    },
})
data = open(sys.argv[1], "rb").read()
hashlib.sha256(data).hexdigest()
for line in data.splitlines():
    validator.validate(json.loads(line))
kingfisher_sdk.Scanner().scan(data)
"""
API = f"""
import sys, ring2_harness
receipt = ring2_harness.audit(sys.argv[1], fields={FIELDS}, claims={{"count": sys.argv[2]}})
sys.exit(receipt["status"] != "PASS")
"""


def bench(scratch, size):
    repeats = 1 if size == "large" else 3
    fields = [f"--field={role}={column}" for role, column in FIELDS.items()]
    for shape, (rows, words) in (("long rows", LONG[size]), ("short rows", SHORT[size])):
        path = scratch / "run/results.jsonl"
        table_run.write_jsonl(path, table_run.judged_rows(random.Random(1), rows, words))
        baseline = measure(python(BASELINE, path), repeats)
        audit = [*RING2, "audit", path, *fields, f"--claim=count={rows}", "--out", scratch / "out"]
        report(f"table {size}, {shape}: command", measure(audit, repeats), baseline)
        report(f"table {size}, {shape}: API", measure(python(API, path, rows), repeats), baseline)
        path.unlink()
