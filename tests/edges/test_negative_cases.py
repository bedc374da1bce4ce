"""Negative cases that must not count as rejected for the wrong reason."""

import json

import pytest

import ring2_harness
from support import audit, errors, write


def verdict(tmp_path, case):
    run = write(tmp_path / "run/results.csv", "id,score\na,1\nb,0\n").parent
    ring2_harness.seal(run)
    write(tmp_path / "cases/own.json", json.dumps(case))
    receipt = audit(run, claims={"mean": "0.50"}, negative_cases=tmp_path / "cases")
    (found,) = (one["verdict"] for one in receipt["negative_cases"] if one["name"] == "own")
    assert ("NEGATIVE_CASE_FAILED" in errors(receipt)) == (found != "rejected")
    return found


EDIT = {"expect": "RING2_MANIFEST_MISMATCH", "edits": [{"file": "results.csv", "append": "\n"}]}


def test_a_patch_is_sealed_again_so_that_the_seal_cannot_reject_it(tmp_path):
    assert verdict(tmp_path, EDIT) == "accepted"


def test_a_patch_can_ask_to_leave_the_seal(tmp_path):
    assert verdict(tmp_path, {**EDIT, "reseal": False}) == "rejected"


def test_a_case_that_does_not_fit_its_schema_blocks(tmp_path):
    assert verdict(tmp_path, {}) == "invalid"


@pytest.mark.parametrize(
    ("action", "outcome"),
    [
        ({"line": 3, "delete": True}, "rejected"),
        ({"line": -1, "write": "b,1"}, "rejected"),
        ({"line": 2.0, "write": "a,0"}, "rejected"),
        ({"line": 2, "write": "a,1"}, "accepted"),
        ({"line": 4, "delete": True}, "crashed"),
        ({"find": "a{99999999999999999999}", "put": ""}, "crashed"),
        ({"find": "(" * 5000, "put": ""}, "crashed"),
    ],
)
def test_edits_of_one_line_and_edits_that_cannot_be_made(tmp_path, action, outcome):
    case = {"expect": "RING2_CLAIM_MISMATCH", "edits": [{"file": "results.csv", **action}]}
    assert verdict(tmp_path, case) == outcome
