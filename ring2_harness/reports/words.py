"""How every report words a number, a place or a verdict."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from ring2_harness.receipt import Receipt


class Group(NamedTuple):
    """The findings of one code. A receipt lists only the first few of `total`."""

    code: str
    severity: str
    fix: str
    total: int
    findings: list[Mapping[str, Any]]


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


def ties(claim: Mapping[str, Any]) -> str:
    low, high = claim["tie_range"] or (0, 0)
    return f"ties allow {figure(low)} to {figure(high)}" if low != high else ""


def basis(claim: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, [claim["evidence"], ties(claim)]))


def policies(receipt: Receipt, quote: Callable[[str], str] = str) -> str:
    used = [f"{whose}'s {quote(d[:12])}" for whose in ("auditor", "run") if (d := receipt["policy"][whose])]
    return ", ".join(used) or "defaults"


def said(finding: Mapping[str, Any]) -> str:
    return ": ".join(filter(None, [place(finding), finding["message"]]))


def scope(receipt: Receipt) -> str:
    files = count(len(receipt["inputs"]), "file")
    items = f"{count(len(ids), 'item')} in " if (ids := receipt["items"]["id"]) else ""
    layout = f", read as {receipt['format']}" if receipt["command"] == "audit" else ""
    return items + files + layout


def tally(receipt: Receipt) -> str:
    """The audit in one sentence."""
    parts = []
    if claims := distinct_claims(receipt):
        matching = sum(claim["verdict"] == "match" for claim in claims)
        parts.append(f"{matching:,} of {count(len(claims), 'claim')} matched")
    totals = Counter[str]()
    for group in groups(receipt):
        totals[group.severity] += group.total
    parts += [count(totals[kind], kind) if totals[kind] else f"no {kind}s" for kind in ("error", "warning")]
    return ", ".join([*parts, *allowances(receipt)]).capitalize() + "."


def allowances(receipt: Receipt) -> list[str]:
    """What the auditor's policy let through."""
    allowed = {
        "accepted rewrite": len(receipt["rewrites"]),
        "waived finding": sum(waiver["findings"] for waiver in receipt["waivers"]),
        "excluded item": len(receipt["excluded"]),
    }
    return [count(number, noun) for noun, number in allowed.items() if number]


def distinct_claims(receipt: Receipt) -> list[Mapping[str, Any]]:
    """Faults first, then the headline. Several files may publish the same figure, which is listed once."""
    headline = set(receipt["headline"])
    distinct = {(c["name"], c["claimed"], c["verdict"]): c for c in receipt["claims"]}
    return sorted(distinct.values(), key=lambda c: (c["verdict"] == "match", c["name"] not in headline))


def groups(receipt: Mapping[str, Any]) -> list[Group]:
    """Of a receipt, or of what `ring2 score` gives, which has no counts."""
    counts = receipt.get("finding_counts", {})
    by_code = ((code, list(same)) for code, same in groupby(receipt["findings"], lambda f: f["code"]))
    return [
        Group(code, same[0]["severity"], same[0]["fix"], counts.get(code, len(same)), same)
        for code, same in by_code
    ]
