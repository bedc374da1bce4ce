"""The files of an AdvancedMathBench run."""

import re

MANIFEST = "manifest.json"
BUDGET = "call_budget.json"
SUMMARY = "summary.json"
RESULTS = "results.jsonl"
LOCK = ".running.lock"
RECORD = re.compile(r"records/([^./][^/]*)\.json")
TEMPLATES = "prompts/"
