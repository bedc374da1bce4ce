"""Writes Ring-2 runs. `python -m tests.makers.ring2_run` rewrites fixtures/ring2-arithmetic.

The premises, problems and labels are made up. The rankings are really computed, by BM25 over the
words of each statement. No prover ran: a proof "passes" when it has its premises and is one step long.
"""

import hashlib
import json
import math
from collections import Counter
from pathlib import Path

SUMMARY = "runs/made_up/run_summary.json"

PREMISES = {
    "lemma_add_swap": "sum of two numbers in either order",
    "lemma_add_regroup": "sum of three numbers regrouped",
    "lemma_add_zero": "sum with zero is unchanged",
    "lemma_mul_swap": "product of two numbers in either order",
    "lemma_mul_regroup": "product of three numbers regrouped",
    "lemma_mul_one": "product with one is unchanged",
    "lemma_distribute": "product distributes over a sum",
    "lemma_square_sign": "square is never negative",
    "lemma_le_chain": "bounds chain from lower to upper",
    "lemma_even_sum": "even plus even stays even",
    "lemma_odd_product": "odd times odd stays odd",
    "lemma_gcd_divides": "gcd divides both arguments",
    "lemma_prime_factor": "prime dividing a product divides a factor",
    "lemma_append_length": "length of appended lists",
    "lemma_reverse_twice": "list reversed twice is unchanged",
    "lemma_reverse_length": "length of a reversed list",
    "lemma_map_length": "length of a mapped list",
    "lemma_union_swap": "union of sets in either order",
    "lemma_subset_chain": "subset of a subset",
    "lemma_pigeonhole": "more objects than boxes forces sharing",
}
# A statement, the premises that its proof needs, and how many steps the proof takes.
PROBLEMS = [
    ("the sum a + b in the other order", "add_swap", 1),
    ("a regrouped sum of three terms", "add_regroup", 1),
    ("zero added to a sum", "add_zero", 1),
    ("the product a * b in the other order", "mul_swap", 1),
    ("a regrouped product of three terms", "mul_regroup", 2),
    ("a product with one on the left", "mul_one mul_swap", 2),
    ("twice a sum distributes", "distribute", 1),
    ("the square of a difference is not negative", "square_sign", 1),
    ("a sum of two squares is at least zero", "square_sign le_chain", 3),
    ("three bounds chain together", "le_chain", 2),
    ("four plus an even number is even", "even_sum", 1),
    ("the cube of an odd number is odd", "odd_product", 2),
    ("the gcd divides the first argument", "gcd_divides", 1),
    ("the gcd divides a sum of its arguments", "gcd_divides distribute", 3),
    ("a prime dividing a square divides its root", "prime_factor", 1),
    ("the root of two is irrational", "prime_factor even_sum", 4),
    ("the length of three appended lists", "append_length", 2),
    ("a list reversed four times", "reverse_twice", 1),
    ("a reversed list keeps its length", "reverse_length", 1),
    ("a mapped then reversed list keeps its length", "map_length reverse_length", 1),
    ("appended lists have one length in either order", "append_length add_swap", 2),
    ("a union of sets commutes", "union_swap", 1),
    ("a subset three levels down", "subset_chain", 2),
    ("each set is a subset of a union", "subset_chain union_swap", 1),
    ("zero plus a number", "add_zero add_swap", 1),
    ("a binomial square expands", "distribute mul_swap", 4),
    ("an odd square is odd", "odd_product", 1),
    ("mapping twice keeps the length", "map_length", 1),
    ("the mean lies between lower and upper bounds", "le_chain distribute", 3),
    # The decoy: it shares no word with its premise, so only a search that saw the labels finds it.
    ("two of thirteen people have one birth month", "pigeonhole", 1),
]


def bm25(query, k, k1=1.2, b=0.75):
    documents = {name: Counter(text.split()) for name, text in PREMISES.items()}
    usual = sum(words.total() for words in documents.values()) / len(documents)

    def weight(word, words):
        having = sum(word in other for other in documents.values())
        rarity = math.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
        return rarity * words[word] * (k1 + 1) / (words[word] + k1 * (1 - b + b * words.total() / usual))

    scores = {name: sum(weight(word, words) for word in query.split()) for name, words in documents.items()}
    return sorted(scores, key=lambda name: (-round(scores[name], 9), name))[:k]


def arithmetic_rows():
    for index, (statement, premises, steps) in enumerate(PROBLEMS):
        needed, ranked = [f"lemma_{name}" for name in premises.split()], bm25(statement, 3)
        passed = steps == 1 and set(needed) <= set(ranked)
        yield f"problem_{index + 1:02}", ("train", "dev", "test")[index % 3], needed, ranked, passed


def published(rows):
    """The figures, worked out with none of ring2's code."""
    hits = [len(set(needed) & set(ranked)) for _, _, needed, ranked, _ in rows]
    full = [row[4] for row, hit in zip(rows, hits, strict=True) if hit == len(row[2])]
    return {
        "problem_count": len(rows),
        "mean_precision_at_k": round(sum(hits) / sum(len(row[3]) for row in rows), 4),
        "mean_recall_at_k": round(sum(hits) / sum(len(row[2]) for row in rows), 4),
        "premise_retrieval_pass_count": sum(full),
        "proof_failure_despite_hit": len(full) - sum(full),
        "retrieval_miss_count": hits.count(0),
    }


def write(folder, rows, *, summary=True, indent=2):
    """A run of (id, split, needed, ranked, passed) rows, the last of which is the decoy."""

    def save(name, document):
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data := (json.dumps(document, indent=indent) + "\n").encode())
        return "sha256:" + hashlib.sha256(data).hexdigest()

    results = [
        {
            "problem_id": problem,
            "split": split,
            "lean_compile_status": "PASS" if passed else "FAIL",
            "premise_retrieval": {"oracle_needed_premise_ids": needed, "retrieved_premise_ids": ranked},
        }
        for problem, split, needed, ranked, passed in (rows if summary else ())
    ]
    ref = SUMMARY if summary else "runs/made_up/notes.json"
    digest = save(f"source_artifacts/{ref}", {"run_id": "made_up", "problem_results": results})
    labels = [
        {"problem_id": row[0], "split": row[1], "needed_premise_ids": row[2], "proof_body_excluded": True}
        for row in rows
    ]
    labels[-1]["adversarial_decoy_expected"] = True
    save(
        "problem_labels.json",
        {"schema_version": "ring2_problem_labels_v1", "problem_count": len(rows), "problems": labels},
    )
    rankings = [
        {
            "problem_id": problem,
            "run_id": "made_up",
            "top_k": len(ranked),
            "retrieved_premise_ids": ranked,
            "proof_outcome": "pass" if passed else "fail",
        }
        for problem, _, _, ranked, passed in rows
    ]
    save(
        "retrieval_rankings.json",
        {"schema_version": "ring2_retrieval_rankings_v1", "ranking_count": len(rows), "rankings": rankings},
    )
    material = {
        "source_ref": ref,
        "source_sha256": digest,
        "target_refs": ["problem_labels.json", "retrieval_rankings.json"],
        "validation_refs": ["tests/ring2/test_audit.py"],
        "body_material_status": "copied_non_secret_macro_body_with_provenance",
    }
    runs = [{"run_id": "made_up", "problem_count": len(rows), "test_split_tuning_authorized": False}]
    save(
        "retrieval_runs.json",
        {
            "schema_version": "ring2_retrieval_runs_v1",
            "source_digests": {ref: digest},
            "copied_material": [material],
            "runs": runs,
        },
    )
    rules = {
        "schema_version": "ring2_retrieval_evaluation_policy_v1",
        "minimum_problem_count": len(rows),
        "expected_failure_modes": [
            "retrieval_hit",
            "proof_failure_despite_hit",
            "partial_retrieval_miss",
            "retrieval_miss",
        ],
        "adversarial_decoy_case_id": rows[-1][0],
        "expected_aggregate_metrics": published(rows),
    }
    save("evaluation_policy.json", rules)
    return Path(folder)


def random_rows(rng, count, depth=32, premises=100_000):
    for index in range(count):
        ranked = [f"premise_{n:06}" for n in rng.sample(range(premises), depth)]
        # The first rows show every outcome, and the last is the decoy.
        found, lost = ((2, 0), (1, 0), (1, 1))[index] if index < 3 else (rng.randint(0, 3), rng.randint(0, 1))
        found = 0 if index == count - 1 else found
        needed = rng.sample(ranked, found) + [f"unranked_{index}"] * (lost or not found)
        passed = index == 0 or (index > 2 and not lost and found > 0 and rng.random() < 0.6)
        yield f"problem_{index:06}", rng.choice(["train", "dev", "test"]), needed, ranked, passed


if __name__ == "__main__":
    write(Path(__file__).parents[2] / "fixtures/ring2-arithmetic", list(arithmetic_rows()))
