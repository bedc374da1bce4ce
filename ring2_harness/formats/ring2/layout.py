"""The files of a Ring-2 run."""

from collections.abc import Mapping, Sequence
from typing import Any

LABELS = "problem_labels.json"
RANKINGS = "retrieval_rankings.json"
RULES = "evaluation_policy.json"
RUNS = "retrieval_runs.json"
INPUTS = (LABELS, RANKINGS, RULES, RUNS)
BUNDLE = "bundle_manifest.json"
ARTIFACTS = "source_artifacts/"

# Each file that fits its schema, by name.
Documents = Mapping[str, Mapping[str, Any]]
Rows = Sequence[Mapping[str, Any]]
