"""A run of proofs gives the same result when each of its files is compressed."""

import bz2
import gzip
import lzma

import pytest

from makers import amb_run, pverify_run
from makers.recording import inputs
from ring2_harness import record_start
from support import CASES, audit, editing, errors

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def pack(folder, suffix="gz"):
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        path.with_name(f"{path.name}.{suffix}").write_bytes(PACKERS[suffix](path.read_bytes()))
        path.unlink()


def result(receipt):
    assert receipt["status"] == "PASS"
    assert {claim["file"] for claim in receipt["claims"]} <= {entry["path"] for entry in receipt["inputs"]}
    claims = [(claim["name"], claim["evidence"]) for claim in receipt["claims"]]
    return claims, *(receipt[key] for key in ("format", "metrics", "items", "checks", "negative_cases"))


@pytest.mark.parametrize(("make", "suffix"), [(amb_run.prover, "gz"), (amb_run.verifier, "xz")])
def test_advancedmathbench(tmp_path, make, suffix):
    run, given = make(tmp_path), {"prompts": tmp_path / "prompts", "negative_cases": CASES}
    plain = result(audit(run, labels=tmp_path / "data.jsonl", **given))
    pack(tmp_path, suffix)
    assert result(audit(run, labels=tmp_path / f"data.jsonl.{suffix}", **given)) == plain
    assert audit(run / f"summary.json.{suffix}")["inputs"] == audit(run)["inputs"]


@pytest.mark.parametrize(("reviewer", "suffix"), [("pessimistic", "gz"), ("progressive", "bz2")])
def test_pverify(tmp_path, reviewer, suffix):
    pverify_run.write(tmp_path, pverify_run.options(reviewer, paper=True))
    plain, inner = result(audit(tmp_path, negative_cases=CASES)), tmp_path / pverify_run.STAMP
    pack(tmp_path, suffix)
    assert result(audit(tmp_path, negative_cases=CASES)) == plain
    assert audit(inner / f"logs.json.{suffix}")["inputs"] == audit(inner)["inputs"]


def test_a_fault_is_placed_in_the_compressed_file(tmp_path):
    run = amb_run.prover(tmp_path)
    with editing(run / "call_budget.json") as budget:
        budget["policy_calls"] += 1
    (run / ".running.lock").touch()
    pack(run)
    blocking = {f["file"] for f in audit(run)["findings"] if f["severity"] == "error"}
    assert blocking == {"call_budget.json.gz", ".running.lock.gz"}


def test_an_unfinished_recording_still_blocks(tmp_path):
    record_start(tmp_path / "run", **inputs(tmp_path / "in", "prover"))
    pack(tmp_path / "run")
    assert "RUN_INCOMPLETE" in errors(audit(tmp_path / "run"))
