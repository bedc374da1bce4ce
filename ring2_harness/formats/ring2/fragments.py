"""The five negative cases, and the fragment files in which the reference layout keeps them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ring2_harness.formats.ring2.layout import LABELS, RANKINGS, RULES, RUNS


class _Fragment(NamedTuple):
    code: str
    file: str  # where its payload would stand in a real run
    groups: tuple[str, ...]  # the forbidden fields that it has to hold


_FRAGMENTS = {
    "oracle_labels_in_ranking": _Fragment(
        "RING2_RETRIEVAL_ORACLE_LABELS_IN_RANKING", RANKINGS, ("oracle", "labels")
    ),
    "proof_body_leakage": _Fragment("RING2_RETRIEVAL_PROOF_BODY_FORBIDDEN", LABELS, ("bodies",)),
    "test_split_tuning_attempt": _Fragment(
        "RING2_RETRIEVAL_TEST_SPLIT_TUNING_FORBIDDEN", RUNS, ("tuning", "shots")
    ),
    "metric_overclaim": _Fragment("RING2_RETRIEVAL_METRIC_OVERCLAIM", RULES, ("overclaim",)),
    "missing_adversarial_decoy": _Fragment("RING2_RETRIEVAL_ADVERSARIAL_DECOY_REQUIRED", RULES, ()),
}
CODES = {name: fragment.code for name, fragment in _FRAGMENTS.items()}
_ABOUT = ("schema_version", "expected_negative_case_id", "fixture_material_status", "negative_fixture_role")
_DECOY = "adversarial_decoy_case_id"


def exempt_groups(file: str) -> frozenset[str]:
    fragment = _FRAGMENTS.get(file.removesuffix(".json")) if file.endswith(".json") else None
    return frozenset(fragment.groups if fragment else ())


def as_patch(name: str, document: Any) -> Mapping[str, Any] | None:
    """The patch that plants a fragment's payload in the run. None if this is no usable fragment."""
    if name not in _FRAGMENTS or not isinstance(document, dict) or "expect" in document:
        return None
    payload = {key: value for key, value in document.items() if key not in _ABOUT}
    rules = payload.get("evaluation_policy", payload)
    if document.get("expected_negative_case_id", name) != name or not (rules and isinstance(rules, dict)):
        return None
    fragment = _FRAGMENTS[name]
    steps: list[dict[str, Any]] = [{"op": "add", "path": "/negative_case", "value": payload}]
    if name == "missing_adversarial_decoy" and not rules.get(_DECOY):
        steps.append({"op": "remove", "path": f"/{_DECOY}"})
    return {"expect": fragment.code, "edits": [{"file": fragment.file, "patch": steps}]}
