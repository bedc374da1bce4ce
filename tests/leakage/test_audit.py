"""Leakage as an audit finds it."""

import json

import pytest

from ring2_harness import CannotStart
from support import audit, codes, errors, write


def jsonl(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def test_ring2_is_compared_by_id_and_scored_without_what_leaked(run, tmp_path):
    # problem_01 is in the run's own training split, so it may be in the training data.
    train = jsonl(tmp_path / "train.jsonl", [{"name": f"problem_0{n}"} for n in (1, 2, 3)])
    receipt = audit(run, train=train)
    assert errors(receipt) == {"OVERLAP_SAME_ITEM"}
    assert [pair["test"] for pair in receipt["pairs"]] == ["problem_02", "problem_03"]
    counts = receipt["items"]["counts"]
    hits, needed = (sum(counts[name]) - sum(counts[name][1:3]) for name in ("hits", "needed"))
    assert receipt["metrics"]["without_leaked/mean_recall_at_k"] == hits / needed
    assert receipt["headline"][:2] == ["mean_precision_at_k", "without_leaked/mean_precision_at_k"]
    assert "overlap/exact" not in receipt["metrics"]


def test_training_data_that_cannot_be_compared_blocks(run, tmp_path):
    receipt = audit(run, train=jsonl(tmp_path / "train.jsonl", [{"text": "no id"}]))
    assert (errors(receipt), codes(receipt, "warning")) == ({"OVERLAP_UNCHECKED"}, set())
    with pytest.raises(CannotStart):
        audit(run, train=tmp_path / "absent.jsonl")
