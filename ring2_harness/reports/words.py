"""How every report words a number or a place."""

from collections.abc import Mapping
from typing import Any


def figure(value: float | None) -> str:
    if value is None:
        return "null"
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def claimed(claim: Mapping[str, Any]) -> str:
    return str(claim["printed"] or figure(claim["claimed"]))


def recomputed(claim: Mapping[str, Any]) -> str:
    return "-" if claim["verdict"] == "unverifiable" else figure(claim["recomputed"])


def place(finding: Mapping[str, Any]) -> str:
    file = f"{finding['file']}:{finding['line']}" if finding["line"] else finding["file"]
    return " ".join(filter(None, [file, finding["pointer"], finding["item"] and f"[{finding['item']}]"]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
