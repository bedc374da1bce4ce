"""The receipt on a terminal: in colour there, and plain when piped."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ring2_harness.receipt import Receipt
from ring2_harness.reports import words
from ring2_harness.reports.table import marked

_STYLES = {"match": "green", "mismatch": "bold red", "unverifiable": "bold yellow"}
_MOST_CLAIMS = 10  # of those that match
_MOST_PLACES = 5  # for one code


def show_receipt(receipt: Receipt) -> None:
    console = open_console()
    passed = receipt["status"] == "PASS"
    sizes = (
        f"{words.count(len(receipt['items']['id']), 'item')} in {words.count(len(receipt['inputs']), 'file')}"
    )
    if receipt["command"] == "plausible":
        sizes = f"{words.count(len(receipt.get('tables', ())), 'table')}"
    verdict = (receipt["status"], "bold green" if passed else "bold red")
    console.print(Text.assemble(verdict, f"  {receipt['format']}: {sizes}"))
    _notes(console, receipt)
    for header, rows, notes in marked(receipt):
        print_table(console, header, ([Text(*cell) for cell in row] for row in rows))
        console.print(Text("\n".join(notes), "dim"))
    # The marked table has shown the claims that match; the rest are listed with their full names.
    in_table = {(table["file"], "match") for table in receipt.get("tables", ())}
    _claims(
        console,
        [c for c in receipt["claims"] if (c["file"], c["verdict"]) not in in_table],
        receipt["headline"],
    )
    claimed = {claim["name"] for claim in receipt["claims"]}
    _pairs(console, "Figures", {n: receipt["metrics"][n] for n in receipt["headline"] if n not in claimed})
    _pairs(console, "Outcomes", receipt["outcomes"])
    _pairs(console, "Counts", receipt["counts"])
    for curve in receipt["curves"]:
        _curve(console, curve)
    _findings(console, receipt["findings"], receipt["finding_counts"])
    console.print()
    for line in _footer(receipt):
        console.print(Text(line, style="dim"))


def show_scores(result: Mapping[str, Any]) -> None:
    console = open_console()
    console.print(Text(result["format"], style="bold"))
    _notes(console, result)
    _pairs(console, "Figures", result["metrics"])
    _pairs(console, "Counts", result["counts"])
    _findings(console, result["findings"], {})
    if result["convention"]:
        console.print(Text("\n" + _convention(result), style="dim"))


def open_console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Piped lines stay whole, for grep.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 2000)


def print_table(console: Console, header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    console.print()
    for line in console.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)


def _notes(console: Console, receipt: Mapping[str, Any]) -> None:
    for note in receipt["notes"]:
        console.print(Text(note, style="yellow"))


def _claims(console: Console, claims: Sequence[Mapping[str, Any]], headline: Sequence[str]) -> None:
    # Several files may publish the same figure.
    distinct = list({(c["name"], c["claimed"], c["verdict"]): c for c in claims}.values())
    matching = [claim for claim in distinct if claim["verdict"] == "match"]
    matching.sort(key=lambda claim: claim["name"] not in headline)
    shown = [claim for claim in distinct if claim["verdict"] != "match"][:50] + matching[:_MOST_CLAIMS]
    if not shown:
        return
    rows = [
        [
            c["name"],
            words.claimed(c),
            words.recomputed(c),
            Text(c["verdict"], _STYLES[c["verdict"]]),
            _basis(c),
        ]
        for c in shown
    ]
    print_table(console, ["Claim", "Claimed", "Recomputed", "Verdict", "Evidence"], rows)
    if len(shown) < len(distinct):
        console.print(
            Text(f"and {len(distinct) - len(shown)} more; {len(matching)} of {len(distinct)} match", "dim")
        )


def _basis(claim: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, [claim["evidence"], words.ties(claim)]))


def _pairs(console: Console, title: str, values: Mapping[str, float | None]) -> None:
    if values:
        print_table(console, [title, ""], ([name, words.figure(value)] for name, value in values.items()))


def _curve(console: Console, curve: Mapping[str, Any]) -> None:
    series = {name: dict(map(tuple, points)) for name, points in curve["series"].items()}
    steps = sorted({x for points in series.values() for x in points})
    steps = steps if len(steps) <= 8 else [*steps[:7], steps[-1]]
    if len(steps) > 1:
        rows = ([name, *(f"{ys[x]:.3f}" if x in ys else "" for x in steps)] for name, ys in series.items())
        print_table(console, [curve["title"], *map(str, steps)], rows)


def _findings(console: Console, findings: Sequence[Mapping[str, Any]], counts: Mapping[str, int]) -> None:
    for code, same in groupby(findings, lambda finding: finding["code"]):
        group = list(same)
        total = counts.get(code, len(group))
        style = "bold red" if group[0]["severity"] == "error" else "bold yellow"
        console.print(
            Text.assemble("\n", (f"{group[0]['severity']} {code}", style), f" ({total:,})" * (total > 1))
        )
        lines = [
            Text.assemble((f"{at}: " if (at := words.place(f)) else "", "cyan"), f["message"]) for f in group
        ]
        lines[_MOST_PLACES:] = [Text(f"and {total - _MOST_PLACES:,} more", "dim")] * (total > _MOST_PLACES)
        for line in [*lines, Text(f"Fix: {group[0]['fix']}")]:
            console.print(Padding.indent(line, 2))


def _convention(receipt: Mapping[str, Any]) -> str:
    return "Convention: " + ", ".join(f"{key}={value}" for key, value in receipt["convention"].items())


def _footer(receipt: Receipt) -> Iterable[str]:
    if receipt["convention"]:
        yield _convention(receipt)
    if fields := receipt["policy"]["fields"]:
        yield "Fields: " + ", ".join(f"{role}={expression}" for role, expression in fields.items())
    if cases := Counter(case["verdict"] for case in receipt["negative_cases"]):
        yield "Negative cases: " + ", ".join(f"{count} {verdict}" for verdict, count in cases.items())
    policies = [f"{whose}'s {d[:12]}" for whose in ("auditor", "run") if (d := receipt["policy"][whose])]
    yield "Policy: " + ", ".join((policies or ["defaults"]) + words.allowances(receipt))
    for check in receipt["checks"]:
        if check["status"] == "not_run":
            yield f"Not checked ({check['name']}): {check['reason']}"
