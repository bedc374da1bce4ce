"""The claims that a printed table makes about one run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ring2_harness import claim_tables
from ring2_harness.checks.claims import Judged, scale
from ring2_harness.claim_tables import cells, names
from ring2_harness.claim_tables.model import Cell, Heading, Mark, Place, Table, View
from ring2_harness.claim_text import typed_claim
from ring2_harness.evidence import Evidence
from ring2_harness.findings import Finding, Unreadable
from ring2_harness.model import Claim, Run
from ring2_harness.policy import Policy

ROLE = "claims"
_METRIC_CORNERS = {"metric", "metrics", "measure", "name", "figure", "row"}
_UNKNOWN_HEADER = (
    "A header names no metric. Under [claim_table] in the --policy file, add "
    'aliases = { "HEADER" = "METRIC" } or ignore = ["HEADER"].'
)
_FULL_FLOAT = 14  # significant digits; nobody types so many


@dataclass(frozen=True)
class CellClaim(Claim):
    place: Place = (0, 0, 0)


def tables(evidence: Evidence) -> Sequence[Table]:
    """Those of the --claims file. `claims` reports a file that cannot be read."""
    try:
        return [table for source in evidence.given.get(ROLE, ()) for table in claim_tables.read(source)]
    except Unreadable:
        return []


def claims(evidence: Evidence, policy: Policy, run: Run) -> list[Claim]:
    """A claim for each cell that is about this run. What is wrong with the table goes into `run`."""
    if not evidence.given.get(ROLE) or not run.items.ids:
        return []
    source, settings = evidence.given[ROLE][0], policy.table("claim_table")
    run.traits |= {"claim_table", f"claims_in_{claim_tables.kind(source)}"}
    run.checked.add("claim_table")
    try:
        found = [t for t in claim_tables.read(source) if settings.get("table", t.number) == t.number]
    except Unreadable as error:
        run.findings.append(error.finding)
        found = []
    reader = _Reader(run, policy, settings)
    made = [claim for view, row in reader.rows(found) for claim in reader.claims(view, row)]
    if not made and not reader.undecided:
        why = "No table in this file holds a number."
        if found:
            why = "No number was found under the row and column that were asked for."
        item = "/".join(filter(None, map(settings.get, ("row", "column")))) or None
        run.findings.append(Finding("RING2_TABLE_NO_CLAIM", why, source.name, item=item))
    return made


def ignored(table: Table, settings: Mapping[str, Any]) -> set[Place]:
    """The cells in the rows and columns that the policy leaves out."""
    rows, columns = (
        {index for name in settings.get("ignore", ()) for index in names.find(headings, name)}
        for headings in (table.rows, table.columns)
    )
    return {(table.number, r, c) for r in rows for c in range(len(table.columns))} | {
        (table.number, r, c) for c in columns for r in range(len(table.rows))
    }


def marks(judged: Sequence[Judged]) -> dict[Place, Mark]:
    found: dict[Place, Mark] = {}
    for one in judged:
        claim, figure = one.claim, one.figure
        if not isinstance(claim, CellClaim) or found.get(claim.place, Mark("match")).verdict != "match":
            continue
        if figure is None:
            found[claim.place] = Mark("unchecked", note="It cannot be recomputed.")
            continue
        value = None if figure.value is None else float(figure.value * scale(claim, figure))
        ways = "; or if ".join(" and ".join(c.meaning for c in way) for way in one.explained_by[:4])
        verdict = Mark("match") if one.verdict == "match" else Mark("mismatch")
        found[claim.place] = verdict._replace(recomputed=value, note=ways and f"It fits if {ways}.")
    return found


class _Reader:
    def __init__(self, run: Run, policy: Policy, settings: Mapping[str, Any]) -> None:
        self.undecided = False  # several rows could be meant
        self._run, self._convention, self._settings = run, policy.convention, settings
        self._metrics = names.Metrics(run, policy.convention, settings.get("aliases", {}))
        self._ignored: dict[int, set[Place]] = {}

    def rows(self, found: Sequence[Table]) -> list[tuple[View, int]]:
        """The rows that are about this run."""
        self._ignored = {table.number: ignored(table, self._settings) for table in found}
        views = [self._view(table) for table in found]
        # Where no header resolves, every number is reported as one that cannot be recomputed.
        about = [view for view in views if any(self._metric(h) for _, h in self._columns(view))] or views
        wanted = self._settings.get("row")
        if wanted:
            about += [
                view for view in views if view not in about and names.find(view.rows, wanted, brackets=False)
            ]
        for view in views:
            if view not in about and any(p not in self._left_out(view) for p, _ in view.table.numeric()):
                message = f"No header of table {view.table.number} names a metric, so it was not checked."
                self._add("RING2_TABLE_UNCHECKED", message, view.table, view.table.line)
        if wanted:
            # "BM25" is "BM25 (ours)" only if no table has a plain "BM25".
            loose = not any(names.find(view.rows, wanted, brackets=False) for view in about)
            return [(view, row) for view in about for row in names.find(view.rows, wanted, brackets=loose)]
        return [(view, row) for view in about for row in self._only_rows(view)]

    def claims(self, view: View, row: int) -> Iterator[Claim]:
        for column, heading in self._columns(view):
            cell, place = view.cell(row, column), view.place(row, column)
            if place in self._left_out(view):
                continue
            metric = self._metric(heading)
            if cell.kind == "number":
                if metric and self._metrics.is_group(view.rows[row]):
                    metric = self._metrics.in_row(view.rows[row], metric)
                if not metric and _UNKNOWN_HEADER not in self._run.notes:
                    self._run.notes.append(_UNKNOWN_HEADER)
                yield self._claim(view, row, column, metric or heading.name, cell)
            elif metric and cell.kind != "blank":
                self._add(
                    "RING2_TABLE_CELL_UNREADABLE", cell.why, view.table, cell.line, view.table.label(place)
                )
            elif cell.kind == "garbled" or cell.measure:
                message = "This is not one plain number, and its header names no metric."
                self._add("RING2_TABLE_UNCHECKED", message, view.table, cell.line, view.table.label(place))

    def _claim(self, view: View, row: int, column: int, name: str, cell: Cell) -> Claim:
        claim = typed_claim(name, cell.printed, view.table.file, cell.line)
        assert claim is not None  # or the cell would not be a number
        if cell.spread:
            self._run.not_checked["spreads"] = "What follows a table's number after ± or in brackets."
        if len(cell.printed.lstrip("+-0.").replace(".", "")) >= _FULL_FLOAT:
            claim = replace(claim, tolerance=None)
        percent = claim.percent or self._in_percent(view, row, column, name)
        return CellClaim(**{**vars(claim), "percent": percent}, place=view.place(row, column))

    def _in_percent(self, view: View, row: int, column: int, name: str) -> bool:
        figure = self._run.figure(name, self._convention)
        said = (
            *view.columns[column].parts,
            *(view.rows[row].parts if view.turned else ()),
            view.table.corner,
        )
        if figure is None or figure.in_percent:
            return False
        if not figure.rate and not cells.says_percent(view.columns[column].parts):
            return False
        if cells.says_percent(said):
            return figure.rate or -1 <= (figure.value or 0) <= 1
        # Among 64.5 and 48.9, a 0.9 is a percentage too.
        others = (typed_claim("", view.cell(r, column).printed) for r in range(min(len(view.rows), 200)))
        large = [other.percent or not -1 <= (other.value or 0) <= 1 for other in others if other]
        return 2 * sum(large) > len(large)

    def _view(self, table: Table) -> View:
        upright, turned = View(table), View(table, turned=True)
        across, down = self._resolved(upright), self._resolved(turned)
        by_corner = table.corner.casefold() in _METRIC_CORNERS
        if across == down:
            return turned if by_corner and len(table.columns) == 1 and table.corner != "row" else upright
        return turned if down > across else upright

    def _metric(self, heading: Heading) -> str | None:
        return self._metrics.named(heading) or self._metrics.of_group(heading)

    def _resolved(self, view: View) -> int:
        return sum(self._metrics.named(heading) is not None for _, heading in self._columns(view))

    def _columns(self, view: View) -> Iterator[tuple[int, Heading]]:
        wanted = self._settings.get("column")
        for index, heading in enumerate(view.columns):
            if own := names.under(heading, wanted) if wanted else heading:
                # With only a dataset above each column, the metric often stands in the corner.
                cornered = own._replace(parts=(view.table.corner,))
                readings = (own, cornered) if wanted else ()
                yield index, next(filter(self._metrics.named, readings), own)

    def _only_rows(self, view: View) -> list[int]:
        """With no row asked for: the one candidate, or each part of the run."""

        def counts(row: int, column: int) -> bool:
            numeric = view.cell(row, column).numeric
            return numeric and view.place(row, column) not in self._left_out(view)

        columns = [column for column, _ in self._columns(view)]
        rows = [row for row in range(len(view.rows)) if any(counts(row, column) for column in columns)]
        if sum(not self._metrics.is_group(view.rows[row]) for row in rows) <= 1:
            return rows
        self.undecided = True
        message = f"One of {len(rows)} rows that could be this run's."
        for row in rows:
            line = view.cell(row, columns[0]).line
            self._add("RING2_TABLE_ROW_AMBIGUOUS", message, view.table, line, view.rows[row].name)
        return []

    def _left_out(self, view: View) -> set[Place]:
        return self._ignored[view.table.number]

    def _add(self, code: str, message: str, table: Table, line: int | None, item: str | None = None) -> None:
        self._run.findings.append(Finding(code, message, table.file, line, item=item))
