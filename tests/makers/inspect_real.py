"""Has the real Inspect score made-up questions with its mock model and made-up grades, offline.

Run it with a Python that has inspect-ai: `python inspect_real.py OUT [SAMPLES]`.
It wrote fixtures/inspect-*: three zstd archives, and a JSON log whose tracebacks are emptied.
"""

import json
import os
import random
import re
import sys
import tempfile
from pathlib import Path

import inspect_ai
from inspect_ai import Epochs, Task
from inspect_ai import scorer as scoring
from inspect_ai.dataset import Sample
from inspect_ai.log import edit_score, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, ScoreEdit, accuracy, grouped, mean, scorer, stderr
from inspect_ai.solver import solver

REDUCERS = ["mean", "median", "mode", "majority", "max", "min", "at_least_2", "pass_at_2", "pass_k_2"]


def dice(state, salt):
    return random.Random(f"{state.sample_id} {state.epoch} {salt}")


@solver
def answer(failing=()):
    async def solve(state, generate):
        if state.sample_id in failing:
            raise RuntimeError("made-up failure")
        state.output = ModelOutput.from_content("mockllm", dice(state, 0).choice(["heron", "newt"]))
        return state

    return solve


@scorer(metrics=[accuracy(), stderr(), stderr(cluster="barn"), scoring.std(), scoring.var()])
def grade(unscored=()):
    async def score(state, target):
        return Score(value=float("nan") if state.sample_id in unscored else dice(state, 1).choice("CCPIN"))

    return score


@scorer(metrics={"style": [mean(), stderr()], "safe": [accuracy()]})
def rubric():
    async def score(state, target):
        rng = dice(state, 2)
        return Score(value={"style": rng.randrange(5), "safe": rng.choice(["yes", "No", True])})

    return score


@scorer(
    metrics=[
        grouped(accuracy(), "barn"),
        grouped(stderr(), "barn", all="groups", all_label="barns", name_template="se_{group_name}"),
        scoring.frequency(),
        scoring.bootstrap_stderr(),
        scoring.ci(),
        scoring.ci_wilson(cluster="barn"),
        scoring.perplexity_per_token(),
        scoring.perplexity_per_seq(),
    ]
)
def spread():
    async def score(state, target):
        rng = dice(state, 3)
        tokens = {"num_tokens": rng.randrange(1, 9), "sum_log_probs": -9 * rng.random()}
        return Score(value=rng.choice("CI"), metadata=tokens)

    return score


@scorer(metrics=[scoring.aggregate("style", mean())])
def picked():
    async def score(state, target):
        return Score(value={"style": dice(state, 4).random()})

    return score


def grader():
    def reply(messages, *_):
        text = "It names the animal.\nGRADE: " + random.Random(messages[-1].text).choice("CI")
        output = ModelOutput.from_content("mockllm", text)
        output.usage = ModelUsage()  # or the mock would fetch a tokenizer to count with
        return output

    return get_model("mockllm/grader", custom_outputs=reply)


def run(out, name, count, log_format, **task):
    dataset = [
        Sample(f"Who lives in pen {n}?", target="heron", id=n, metadata={"barn": f"barn{n % 3}"})
        for n in range(1, count + 1)
    ]
    task = Task(dataset, name=name.replace("-", "_"), **task)
    folder = out / name
    (log,) = inspect_ai.eval(task, "mockllm/model", log_dir="logs", log_format=log_format, display="none")
    assert log.status == "success", log.error
    if log_format == "json":
        edit_score(log, 1, "grade", ScoreEdit(value="C"))
    folder.mkdir(parents=True)
    path = folder / Path(log.location).name
    if log_format == "eval":
        path.write_bytes(Path(log.location).read_bytes())
        return
    write_eval_log(log, path)
    text = re.sub(r'("traceback(?:_ansi)?": )"(?:[^"\\]|\\.)*"', r'\1""', path.read_text())
    path.write_text(json.dumps(json.loads(text), indent=1) + "\n")


def main(out, count=5):
    scorers = [scoring.match(), grade(), rubric()]
    run(out, "inspect-epochs", count, "eval", solver=answer(), scorer=scorers, epochs=Epochs(3, REDUCERS))
    scorers = [grade(unscored=[2]), scoring.model_graded_qa(model=grader())]
    run(out, "inspect-errors", count, "json", solver=answer([3]), scorer=scorers, fail_on_error=False)
    run(out, "inspect-metrics", count, "eval", solver=answer(), scorer=[spread(), picked()], epochs=2)
    run(out, "inspect-unreduced", count, "eval", solver=answer(), scorer=grade(), epochs=Epochs(2, []))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(target, *map(int, sys.argv[2:]))
