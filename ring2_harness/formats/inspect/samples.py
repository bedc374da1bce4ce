"""From a sample's record to the little that the figures need, and to what the model was shown."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from ring2_harness.formats.inspect import grades
from ring2_harness.formats.inspect.log import Place, Record, Sample
from ring2_harness.metrics.reducers import understood
from ring2_harness.model import Shown

_BULKY = {"events", "events_data", "messages", "attachments", "timelines"}
_LONGEST_NAME = 200
_NONE: frozenset[str] = frozenset()
_PASSAGES = ("passage", "context", "article", "paragraph", "document")


def slim(item: str, record: Record, place: Place, *, keep: bool) -> Sample:
    scores = record.get("scores") or {}
    edited = frozenset(name for name, score in scores.items() if score.get("history"))
    return Sample(
        item,
        int(record["epoch"]),
        place,
        {name: _brief(score["value"]) for name, score in scores.items()},
        bool(record.get("error")),
        edited or _NONE,
        _unlike_events(scores, record.get("events")),
        frozenset(name for name, score in scores.items() if score.get("reason") == "excluded") or _NONE,
        {name: why for name, s in scores.items() if name not in edited and (why := grades.misread(name, s))},
        {name: tokens for name, score in scores.items() if (tokens := _tokens(score))},
        {key: _name(value) for key, value in (record.get("metadata") or {}).items() if value is not None},
        {key: value for key, value in record.items() if key not in _BULKY} if keep else None,
    )


def shown(item: str, record: Record) -> Shown:
    attachments = record.get("attachments")
    attachments = attachments if type(attachments) is dict else {}
    before_reply = []
    for message in record.get("messages") or ():
        if message.get("role") == "assistant" and message.get("source") != "input":
            break
        before_reply.append(message)
    question = "\n".join(_texts(record.get("input"), attachments))
    prompt = "\n".join(_texts(before_reply, attachments))
    # A solver may have sent the input in a call of its own.
    unseen = (text for text in _texts(record.get("input"), attachments) if text not in prompt)
    prompt = "\n".join([*unseen, prompt])
    labels, options = [*_texts(record.get("target"), {})], [*_texts(record.get("choices"), {})]
    if options:  # the target is then a letter
        by_letter = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", options, strict=False))
        labels = [by_letter.get(label, label) for label in labels]
    passages = [text for key in _PASSAGES for text in _texts((record.get("metadata") or {}).get(key), {})]
    later = (record.get("messages") or [])[len(before_reply) :]
    turns = [*_turns(later, attachments)] if any(m.get("role") == "tool" for m in later) else []
    return Shown(item, question, prompt, labels, passages, options, turns=turns)


def _turns(
    messages: list[Record], attachments: Mapping[str, Any]
) -> Iterator[tuple[Literal["tool", "system"], str]]:
    for message in messages:
        calls = message.get("tool_calls")
        arguments = (
            [call.get("arguments") for call in calls if type(call) is dict] if type(calls) is list else []
        )
        written = [message, *(list(each.values()) for each in arguments if type(each) is dict)]
        yield "tool" if message.get("role") == "tool" else "system", "\n".join(_texts(written, attachments))


def _texts(value: Any, attachments: Mapping[str, Any]) -> Iterator[str]:
    """The text in a string, a message, a part of one, or a list of these."""
    if type(value) is str:
        yield str(attachments.get(value[13:], "")) if value.startswith("attachment://") else value
    elif type(value) is dict:
        yield from _texts(value.get("content") or value.get("text"), attachments)
    elif type(value) is list:
        for one in value:
            yield from _texts(one, attachments)


def _unlike_events(scores: Record, events: Any) -> bool:
    """Older events do not name their scorer, so any of them may stand for a score."""
    recorded = [
        _brief(event["score"].get("value"))
        for event in (events if type(events) is list else ())
        if type(event) is dict and event.get("event") == "score" and type(event.get("score")) is dict
    ]
    return len(recorded) >= len(scores) and any(_brief(s["value"]) not in recorded for s in scores.values())


def _tokens(score: Record) -> tuple[float, float] | None:
    metadata = score.get("metadata") or {}
    total, count = understood(metadata.get("sum_log_probs")), understood(metadata.get("num_tokens"))
    return None if total is None or count is None else (total, count)


def _brief(value: Any) -> Any:
    """A score as a scalar, None for no score, or an object of those. A list converts to no number."""
    if type(value) is dict:
        return {key: () if type(one) is dict else _brief(one) for key, one in value.items()}
    return () if type(value) is list else None if value != value else value


def _name(value: Any) -> Any:
    """A long value can only tell clusters apart, so its digest will do."""
    if type(value) in (list, dict):
        return (
            str(value) if type(value) is list and len(value) < 9 and len(str(value)) < _LONGEST_NAME else ()
        )
    long = type(value) is str and len(value) > _LONGEST_NAME
    return hashlib.sha256(value.encode()).digest() if long else value
