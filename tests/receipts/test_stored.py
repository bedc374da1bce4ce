"""A signed ring2_receipt_v1, which every later release must open. Never write it again."""

from pathlib import Path

from ring2_harness import diff, verify
from support import audit

STORED = Path(__file__).with_name("stored_v1")


def test_it_verifies():
    result = verify(STORED, key=STORED / "signer.pub")
    assert (result["status"], result["authentic"]) == ("PASS", True)
    assert result["receipt"]["metrics"]["mean_recall_at_k"] == 0.725


def test_it_compares_with_a_new_receipt(run):
    assert diff(STORED, audit(run))["comparable"]
