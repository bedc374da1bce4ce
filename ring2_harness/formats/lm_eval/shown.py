"""What the model was shown for one document, for the leakage checks."""

import json
import re
from typing import Any

from ring2_harness.formats.lm_eval.replay import Reading, Replayer, Row, text_of
from ring2_harness.model import Shown

_QUESTIONS = ("question", "problem", "query", "input", "goal", "sentence", "ctx", "text", "prompt")
_PASSAGES = {"passage", "context", "article", "story", "paragraph", "support", "document", "premise"}
_OPTIONS = ("choices", "options", "endings")
_SOLUTIONS = ("solution", "answer")
# Any long field may be what the task works on, unless its name says otherwise.
_LONG = 200
_TELLING = re.compile("^(answer|solution|hint|gold|target|reference|label|explanation|prompt|query)")


def shown(item: str, row: Row, asked: list[list[Any]], readings: list[Reading], replayer: Replayer) -> Shown:
    fields = {key.lower(): value for key, value in row["doc"].items()}
    texts = {key: value for key, value in fields.items() if type(value) is str}
    target = str(row["target"])
    question = next(filter(None, map(texts.get, _QUESTIONS)), None)
    if replayer.kind == "loglikelihood_rolling":  # the text itself is what is scored
        return Shown(item, question or target)
    labels = [target]
    labels += [texts[key] for key in _SOLUTIONS if key in texts and f"\\boxed{{{target}}}" in texts[key]]
    others = {key: text for key, text in texts.items() if text not in labels}
    question = question or max(others.values(), key=len, default="")
    options = _texts([fields[key] for key in _OPTIONS if key in fields])
    prompt = asked[0][0]
    if replayer.kind == "multiple_choice":
        # Unless the choices are the contexts, one context that differs must not hide the gold.
        if asked[0][1:2] != asked[-1][1:2] and any(one[0] != prompt for one in asked):
            prompt = max((one[0] for one in asked), key=lambda context: len(text_of(context)))
            readings = replayer.readings(row, [[prompt, *one[1:]] for one in asked])
        choices, gold = readings[0] if readings else ((), ())
        # Where the choices are only letters, the document holds what they stand for.
        if len(options) != len(choices) or max(map(len, choices), default=0) > len("(A)"):
            options = [*choices]
        labels = [each[n] for each in (options, choices) for n in gold if 0 <= n < len(choices)]
    passages = [
        text
        for key, text in others.items()
        if key in _PASSAGES or (len(text) > _LONG and text is not question and not _TELLING.search(key))
    ]
    return Shown(item, question, _prompt(prompt), labels, passages, options)


def _prompt(argument: Any) -> str:
    text = text_of(argument)
    if type(argument) is not list:
        return text
    try:
        return "\n".join(part for message in json.loads(text) for part in _texts(message["content"]))
    except (ValueError, TypeError, LookupError, RecursionError):
        return text


def _texts(value: Any) -> list[str]:
    if type(value) is list:
        return [text for one in value for text in ([one] if type(one) is str else _texts(one))]
    if type(value) is dict:
        return _texts(value.get("text"))
    return [value] if type(value) is str else []
