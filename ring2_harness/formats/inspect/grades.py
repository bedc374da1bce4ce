"""A model grader's verdict, read again from its reply. Inspect's own pattern has misread some."""

import re
from collections.abc import Mapping
from typing import Any

_GRADERS = ("model_graded_qa", "model_graded_fact")
_GAP = r"[\s*_`\[(\u200b-\u200f\u2060-\u2064\ufeff]{0,40}"
_VERDICT = re.compile(
    rf"(?<![^\W_])grade{_GAP}[:=\uff1a\n]{_GAP}(c|correct|p|partial|partially|i|incorrect)(?![^\W_])",
    re.IGNORECASE,
)


def misread(scorer: str, score: Mapping[str, Any]) -> str | None:
    """Why the stored grade is not the grader's. Which of several verdicts counts has varied by release."""
    stored, reply = score["value"], score.get("explanation")
    if not scorer.startswith(_GRADERS) or stored not in ("C", "P", "I") or not reply:
        return None
    if reply.startswith(("attachment://", "Grade not found")):
        return None
    given = {verdict[0].upper() for verdict in _VERDICT.findall(reply)}
    if not given:
        return (
            None if stored == "I" else "The grader's reply holds no well-formed grade, yet it earned credit."
        )
    return None if stored in given else "The grader's reply gives another grade than the stored one."


def has_own_pattern(params: Mapping[str, Any]) -> bool:
    # A panel of graders keeps one reply at most, which need not be the majority's.
    return bool(params.get("grade_pattern")) or type(params.get("model")) is list
