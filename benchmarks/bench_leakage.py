"""`ring2 leakage` from file to result, against MinHash in datasketch and rensa, which are approximate.

5,000 test items meet 100,000 training items (1,000,000 when large) of 60 made-up words, whose frequencies
follow Zipf's law. The peers index the test side and query each training item, with 128 permutations. They are
looked for in this Python, or in the one that RING2_PEER_PYTHON names. Each boilerplate row starts every
item with the same words: 50 leaves all pairs just short of near-duplicates, and 56 makes them all so.
"""

import json
import os
import random
import subprocess
import sys
from itertools import accumulate
from string import ascii_lowercase

from benchmarks.timing import RING2, measure, python, report

SIZES = {"small": (50, 1000), "usual": (5000, 100_000), "large": (5000, 1_000_000)}
PEER_PYTHON = os.environ.get("RING2_PEER_PYTHON", sys.executable)
API = """
import sys, ring2_harness
ring2_harness.leakage(train=sys.argv[1], test=sys.argv[2], field="text")
"""
READ = """
import json, sys, unicodedata
def items(path):
    for line in open(path, "rb"):
        w = unicodedata.normalize("NFKC", json.loads(line)["text"]).casefold().split()
        yield list(map(" ".join, zip(w, w[1:], w[2:])))
"""
COMPARE = """
for number, shingles in enumerate(items(sys.argv[2])):
    index.insert(number, sketch(shingles))
print(len({hit for shingles in items(sys.argv[1]) for hit in index.query(sketch(shingles))}))
"""
PEERS = {
    "rensa": """
from rensa import RMinHash, RMinHashLSH
index = RMinHashLSH(0.8, 128, 16)
def sketch(shingles):
    made = RMinHash(128, 1)
    made.update(shingles)
    return made
""",
    "datasketch": """
from datasketch import MinHash, MinHashLSH
index, empty = MinHashLSH(0.8, 128), MinHash(128)
def sketch(shingles):
    made = empty.copy()
    made.update_batch([shingle.encode() for shingle in shingles])
    return made
""",
}


def write(folder, tests, trains, boilerplate=0):
    """One test item in 25 is copied into the training data, and as many with one word changed."""
    rng = random.Random(1)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 10))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    opening = rng.sample(words, boilerplate)

    def made_up():
        return opening + rng.choices(words, cum_weights=weights, k=60 - boilerplate)

    held_out = [made_up() for _ in range(tests)]
    planted = [*held_out[::25], *([*text[:-9], "changed", *text[-8:]] for text in held_out[1::25])]
    places = dict(zip(rng.sample(range(trains), len(planted)), planted, strict=True))
    for name, texts in (("test", held_out), ("train", (places.get(n) or made_up() for n in range(trains)))):
        with (folder / f"{name}.jsonl").open("w") as file:
            for number, text in enumerate(texts):
                print(json.dumps({"id": f"{name}-{number}", "text": " ".join(text).capitalize()}), file=file)
    return folder / "train.jsonl", folder / "test.jsonl"


def bench(scratch, size):
    repeats = 1 if size == "large" else 3
    train, test = write(scratch, *SIZES[size])
    command = [*RING2, "leakage", "--train", train, "--test", test, "--field", "text", "--json"]
    ours = measure(command, repeats, status=1)
    report(f"leakage {size}: API", measure(python(API, train, test), repeats))
    for name, code in PEERS.items():
        peer = None
        if subprocess.run([PEER_PYTHON, "-c", f"import {name}"], capture_output=True).returncode == 0:
            timed = [PEER_PYTHON, "-c", READ + code + COMPARE, train, test]
            peer = measure(timed, repeats if name == "rensa" else 1)
        report(f"leakage {size}: command" + f" (no {name})" * (peer is None), ours, peer, name)
    for shared in (30, 50, 56):
        write(scratch, *SIZES[size], boilerplate=shared)
        report(f"leakage {size}: {shared} words of boilerplate", measure(command, 1, status=1), ours, "plain")
