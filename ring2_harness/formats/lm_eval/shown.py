"""What the model was shown for one document, for the leakage checks."""

import json
from collections.abc import Iterator
from typing import Any

from ring2_harness.formats.lm_eval.replay import Replayer, Row, text_of
from ring2_harness.model import Shown

_QUESTIONS = ("question", "problem", "query", "input", "goal", "sentence", "ctx", "text", "prompt")
_PASSAGES = {"passage", "context", "article", "story", "paragraph", "support", "document", "premise"}
_OPTIONS = ("choices", "options", "endings")


def shown(item: str, row: Row, asked: list[list[Any]], replayer: Replayer) -> Shown:
    fields = {key.lower(): value for key, value in row["doc"].items()}
    texts = {key: value for key, value in fields.items() if type(value) is str}
    question = next((texts[key] for key in _QUESTIONS if key in texts), None)
    question = question or max(texts.values(), key=len, default="")
    if replayer.kind == "loglikelihood_rolling":  # the text itself is what is scored
        return Shown(item, question)
    labels = [str(row["target"])]
    options = [text for key in _OPTIONS for text in _texts(fields.get(key))]
    if replayer.kind == "multiple_choice":
        readings = replayer.readings(row, asked)
        choices, gold = readings[0] if readings and replayer.applies else ((), ())
        labels, options = [choices[n] for n in gold if 0 <= n < len(choices)], [*choices]
    passages = [text for key, text in texts.items() if key in _PASSAGES]
    return Shown(item, question, _prompt(asked[0][0]), labels, passages, options)


def _prompt(argument: Any) -> str:
    text = text_of(argument)
    if type(argument) is not list:
        return text
    try:
        return "\n".join(part for message in json.loads(text) for part in _texts(message["content"]))
    except (ValueError, TypeError, LookupError, RecursionError):
        return text


def _texts(value: Any) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) is dict:
        yield from _texts(value.get("text"))
    elif type(value) is list:
        for one in value:
            yield from _texts(one)
