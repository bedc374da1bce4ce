"""Has the real lm-evaluation-harness score made-up questions with its dummy model, offline.

Run it with a Python that has lm-eval: `python lm_eval_real.py OUT [DOCUMENTS [BOOTSTRAP_ITERS]]`.
It wrote fixtures/lm-eval-dummy. Only the description of the machine is taken out afterwards.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

WORDS = ["ox", "heron", "élan", "marmoset", "yak", "salamander", "newt", "ibis"]


def documents(count):
    rng = random.Random(3)
    for number in range(count):
        options = rng.sample(WORDS, 3)
        gold = rng.randrange(3)
        yield {
            "question": f"Who lives in pen {number}" + " now" * rng.randrange(4) + "?",
            "options": options,
            "gold": gold,
            "word": options[gold],
            "flag": rng.randrange(2),
            "reply": rng.choice(["lol", "LOL", "meh"]),
        }


def metrics(*names):
    return [{"metric": name} for name in names]


def tasks():
    asked = {"doc_to_text": "{{question}}"}
    choice = {**asked, "output_type": "multiple_choice", "doc_to_choice": "options"}
    upper = [{"function": "uppercase"}, {"function": "take_first"}]
    return {
        "pens_choice": {
            **choice,
            "doc_to_target": "gold",
            "metric_list": metrics("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "mcc", "brier_score"),
        },
        "pens_flag": {
            **choice,
            "doc_to_choice": ["no", "yes"],
            "doc_to_target": "flag",
            "test_split": "validation",
            "metric_list": metrics("acc", "f1", "mcc"),
        },
        "pens_named": {**choice, "doc_to_target": "word", "metric_list": metrics("acc", "acc_norm")},
        "pens_cloze": {
            **asked,
            "output_type": "loglikelihood",
            "doc_to_target": " {{word}}",
            "metric_list": metrics("perplexity", "acc"),
        },
        "pens_median": {
            **asked,
            "output_type": "loglikelihood",
            "doc_to_target": " {{word}}",
            "metric_list": [{"metric": "perplexity", "aggregation": "median"}],
        },
        "pens_rolling": {
            "output_type": "loglikelihood_rolling",
            "doc_to_text": "",
            "doc_to_target": "question",
            "metric_list": metrics("word_perplexity", "byte_perplexity", "bits_per_byte"),
        },
        "pens_reply": {
            **asked,
            "output_type": "generate_until",
            "doc_to_target": "reply",
            "metric_list": metrics("exact_match"),
            "filter_list": [{"name": "plain", "filter": upper[1:]}, {"name": "upper", "filter": upper}],
        },
    }


def main(out, count=8, iters=2000, weighted=1):
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "DISABLE_MULTIPROC": "1"}
    import lm_eval
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    rows = [json.dumps(document) + "\n" for document in documents(count)]
    Path("all.jsonl").write_text("".join(rows))
    Path("few.jsonl").write_text("".join(rows[: count * 5 // 8]))
    Path("tasks").mkdir()
    data = {"data_files": {"test": "all.jsonl", "validation": "few.jsonl"}}
    for name, task in tasks().items():
        base = {"task": name, "dataset_path": "json", "dataset_kwargs": data, "test_split": "test"}
        Path(f"tasks/{name}.yaml").write_text(json.dumps(base | task))
    members = ["pens_choice", "pens_flag", "pens_named"]
    pooled = [{"metric": name, "weight_by_size": bool(weighted)} for name in ("acc", "acc_norm")]
    group = {"group": "pens", "task": members, "aggregate_metric_list": pooled}
    Path("tasks/pens.yaml").write_text(json.dumps(group))

    tracker = EvaluationTracker(output_path=str(out / "results.json"))
    results = lm_eval.simple_evaluate(
        "dummy",
        tasks=["pens", *(name for name in tasks() if name not in members)],
        task_manager=TaskManager(include_path="tasks", include_defaults=False),
        evaluation_tracker=tracker,
        bootstrap_iters=iters,
    )
    samples = results.pop("samples")
    results.pop("pretty_env_info", None)
    for config in results["configs"].values():
        config["metadata"].pop("config_source", None)
    tracker.save_results_aggregated(results, samples)
    for name, rows in samples.items():
        tracker.save_results_samples(name, rows)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["HF_HOME"] = scratch
        main(target, *map(int, sys.argv[2:]))
