"""Made-up tables of results. `python -m tests.makers.table_run` writes the fixtures again."""

import csv
import json
import random
from pathlib import Path


def judged_rows(rng, count, words=0):
    """Made-up proofs, each with a label and three verdicts that mostly agree with it."""
    vocabulary = [
        "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(3000)
    ]
    for number in range(count):
        sound = rng.random() < 0.6
        row = {
            "problem": f"p{number:06}",
            "topic": rng.choice(["algebra", "geometry"]),
            "sound": sound,
            "reviews": [{"pass": sound == (rng.random() < 0.85)} for _ in range(3)],
        }
        yield row | {"reply": " ".join(rng.choices(vocabulary, k=words))} if words else row


def sampled_rows(rng, problems, samples):
    """Made-up attempts, several for each problem."""
    for number in range(problems):
        skill = rng.random()
        for sample in range(samples):
            yield {"id": f"task-{number}", "sample": sample, "score": int(rng.random() < skill)}


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write_csv(path, rows):
    rows = list(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def _fixtures(folder):
    rows = list(judged_rows(random.Random(1), 20))
    write_jsonl(folder / "table-judged/shard-0.jsonl", rows[:10])
    write_jsonl(folder / "table-judged/shard-1.jsonl", rows[10:])
    accepted = [all(review["pass"] for review in row["reviews"]) for row in rows]
    right = sum(vote == row["sound"] for vote, row in zip(accepted, rows, strict=True))
    (folder / "table-judged/ring2.toml").write_text(
        '[fields]\nid = "problem"\ngroup = "topic"\nlabel = "sound"\nverdicts = "reviews[*].pass"\n\n'
        "[expect]\nitems = 20\njudges = 3\n\n"
        f'[claims]\npessimistic = "{sum(accepted) / 20:.3f}"\naccuracy = "{right / 20:.1%}"\n'
    )
    rows = list(sampled_rows(random.Random(2), 8, 4))
    write_csv(folder / "table-sampled/results.csv", rows)
    solved = len({row["id"] for row in rows if row["score"]})
    (folder / "table-sampled.args").write_text(
        f"fixtures/table-sampled/results.csv --claim pass@4={solved / 8:.3f}\n"
    )


if __name__ == "__main__":
    _fixtures(Path(__file__).parents[2] / "fixtures")
