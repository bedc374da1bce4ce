"""The result of `ring2 diff` on a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from ring2_harness.receipt.redact import printable
from ring2_harness.reports import words
from ring2_harness.reports.terminal import open_console, print_table, verdict

_MOST_FIGURES = 20
_MOST_IDS = 5


def show(result: Mapping[str, Any], gate: bool) -> None:
    console = open_console()
    heading = ("comparable", "bold green") if result["comparable"] else ("not comparable", "bold red")
    changed = result["changed_outcomes"]
    paired = words.count(result["items"]["paired"], "item")
    moved = f", {len(changed):,} with a changed outcome" if changed else ""
    console.print(Text.assemble(heading, f"  {paired} in both{moved}"))
    for obstacle in result["obstacles"]:
        console.print(Text(printable(obstacle["message"]), "red"))
    for note in result["notes"]:
        console.print(Text(printable(note), "yellow"))
    figures = result["figures"]
    shown = [figure for row, figure in enumerate(figures) if figure["watched"] or row < _MOST_FIGURES]
    if shown:
        header = ["Figure", "Old", "New", "Change", "Paired 95% interval", "Items", ""]
        print_table(console, header, map(_row, shown))
    if len(shown) < len(figures):
        console.print(Text(f"and {len(figures) - len(shown):,} more; --json lists them", "dim"))
    if changed:
        print_table(console, ["Old outcome", "New outcome", "Items", ""], _moves(changed))
    if gate:
        why = printable(" ".join(result["gate"])) or "No watched figure regressed."
        console.print(Text.assemble("\n", verdict(not result["gate"]), "  ", why))


def _row(figure: Mapping[str, Any]) -> list[str | Text]:
    return [
        Text(printable(figure["name"]), "bold" if figure["watched"] else ""),
        *("-" if figure[side] is None else words.figure(figure[side]) for side in ("old", "new")),
        "" if figure["change"] is None else _signed(figure["change"]),
        " to ".join(map(_signed, figure["interval"] or ())),
        f"{len(figure['rose']):,} up, {len(figure['fell']):,} down"
        if figure["rose"] or figure["fell"]
        else "",
        Text("regressed", "bold red") if figure["regressed"] else "",
    ]


def _signed(change: float) -> str:
    return "0" if not change else f"{change:+,}" if isinstance(change, int) else f"{change:+.4g}"


def _moves(changed: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    moves: dict[tuple[str, str], list[str]] = {}
    for item in changed:
        moves.setdefault((item["old"], item["new"]), []).append(item["id"])
    return [
        [
            *map(printable, move),
            f"{len(ids):,}",
            printable(", ".join(ids[:_MOST_IDS])) + ", ..." * (len(ids) > _MOST_IDS),
        ]
        for move, ids in sorted(moves.items(), key=lambda entry: -len(entry[1]))
    ]
