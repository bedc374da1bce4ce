"""A whole retrieval audit with five claims, against trec_eval only scoring the same five metrics.

The claims are what trec_eval printed, so each timed audit also shows that the two agree. The run is
timed as it is usually saved, and then in the shapes that are hardest for us. trec_eval must be on
PATH; conda-forge has it.
"""

import shutil
import subprocess

from benchmarks.timing import RING2, measure, python, report
from tests.makers.retrieval_run import Shape, as_dictionary, write

QUERIES = {"small": 50, "usual": 6980, "large": 69_800}
SHAPES = {
    "plain": Shape(),
    "shuffled lines": Shape(shuffled=True),
    "long text ids": Shape(long_ids=True),
    "tabs": Shape(separator="\t"),
    "deep labels": Shape(labels=200),
    "heavy ties": Shape(distinct_scores=3),
}
MEASURES = ("ndcg_cut.10", "map", "recip_rank", "P.10", "recall.1000")
API = """
import sys, ring2_harness
run, labels, *claims = sys.argv[1:]
sys.exit(ring2_harness.audit(run, labels=labels, claims=[c.split("=") for c in claims])["status"] != "PASS")
"""


def bench(scratch, size, shapes=SHAPES):
    if not shutil.which("trec_eval"):
        print("retrieval: skipped, since trec_eval is not on PATH")
        return
    repeats = 1 if size == "large" else 3
    for seed, (name, shape) in enumerate(shapes.items()):
        if size != "usual" and name != "plain":
            continue
        run, labels = write(scratch / "run", shape._replace(queries=QUERIES[size]), seed)
        peer = ["trec_eval", "-c", *(f"-m{measure}" for measure in MEASURES), labels, run]
        printed = subprocess.run(peer, capture_output=True, text=True, check=True).stdout
        claims = [f"{metric}={value}" for metric, _, value in map(str.split, printed.splitlines())]
        baseline = measure(peer, repeats)
        audit = [*RING2, "audit", run, "--labels", labels, "--out", scratch / "out"]
        ours = measure([*audit, *(f"--claim={claim}" for claim in claims)], repeats)
        report(f"retrieval {size}, {name}: command", ours, baseline, "trec_eval")
        if name == "plain":
            ours = measure(python(API, run, labels, *claims), repeats)
            report(f"retrieval {size}, {name}: API", ours, baseline, "trec_eval")
            ours = measure([*audit, "--claim=nDCG@10=0.9999"], 1, status=1)
            report(f"retrieval {size}, {name}: explaining a mismatch", ours, baseline, "trec_eval")
        if name == "plain" and size != "large":
            ours = measure(python(API, as_dictionary(run), labels, *claims), 1)
            report(f"retrieval {size}, saved as JSON: API", ours, baseline, "trec_eval on the text")
