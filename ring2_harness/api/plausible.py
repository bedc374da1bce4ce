"""Testing a printed table that comes with no records."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ring2_harness import claim_tables, pipeline
from ring2_harness import policy as policies
from ring2_harness.api.opening import StrPath, check_out_folder, tuned_interpreter
from ring2_harness.api.output import Sign, signing_key, write_outputs
from ring2_harness.checks import claim_table
from ring2_harness.checks import plausible as checks
from ring2_harness.checks.scan import Scanner
from ring2_harness.claim_tables.model import Table
from ring2_harness.claim_tables.relations import Relation, parse
from ring2_harness.evidence import Evidence, gather
from ring2_harness.findings import CannotStart, Finding, Unreadable
from ring2_harness.model import Run
from ring2_harness.policy import Policy
from ring2_harness.receipt import Receipt
from ring2_harness.receipt.build import build
from ring2_harness.receipt.redact import redacted
from ring2_harness.receipt.tables import member

_MOST_NAMED = 30


def plausible(
    table: StrPath,
    *,
    n: Mapping[str, int | str] | None = None,
    relations: Iterable[str] = (),
    policy: StrPath | None = None,
    out: StrPath | None = None,
    sign: Sign = None,
) -> Receipt:
    """Test the tables in a file, or in each file of a folder, and return a receipt.

    `n` gives the denominator of each column that is a rate. A relation reads like
    "F1 = harmonic_mean(P, R)". Raises CannotStart where the command would exit with 2.
    """
    check_out_folder(out, Path(table))
    key = signing_key(sign, out)
    rules = policies.load(None if policy is None else Path(policy))
    settings = rules.table("claim_table")
    totals = {name: _count(text) for name, text in {**settings.get("n", {}), **(n or {})}.items()}
    declared = [parse(text) for text in (*settings.get("relations", ()), *relations)]
    if not totals and not declared:
        raise CannotStart("There is nothing to test. Give --n COLUMN=COUNT or --relation.")
    with tuned_interpreter():
        evidence, run = gather(Path(table), rules.limits, allow_links=rules.allow_links), Run()
        tables = [t for t in _tables(evidence, run) if settings.get("table", t.number) == t.number]
        tests = _tested(tables, totals, declared, rules, run)
        report = pipeline.conclude("plausible", evidence, rules, run)
        receipt = build(replace(report, members=member(tables, tests.marks, rules)))
    write_outputs(receipt, out, key)
    return receipt


def _count(text: int | str) -> int:
    digits = str(text).strip()
    if not (digits.isascii() and digits.isdecimal() and len(digits) <= 15 and int(digits)):
        raise CannotStart("A denominator is a whole number above 0, as in --n Accuracy=800.")
    return int(digits)


def _tables(evidence: Evidence, run: Run) -> list[Table]:
    """Numbered through all of the files. A folder's other files are dropped from `evidence`."""
    if evidence.target is None:
        files = evidence.files.items()
        evidence.files = {n: s for n, s in files if PurePosixPath(n).suffix.lower() in claim_tables.KINDS}
    tables: list[Table] = []
    for source in evidence.files.values():
        try:
            tables += claim_tables.read(source)
        except Unreadable as error:
            run.findings.append(error.finding)
    return [replace(table, number=number) for number, table in enumerate(tables, 1)]


def _tested(
    tables: Sequence[Table], totals: Mapping[str, int], declared: Sequence[Relation], policy: Policy, run: Run
) -> checks.Tests:
    settings = policy.table("claim_table")
    ignored = {place for table in tables for place in claim_table.ignored(table, settings)}
    tests = checks.Tests(run, policy.convention, ignored)
    # In a file that could not be read, a missing column is no fault of the caller's.
    readable = bool(tables) and not run.findings
    for name, total in totals.items():
        found = list(checks.columns(tables, [name]))
        if not found and readable:
            raise _no_such(f"No column is called {name}.", tables, policy)
        for view, (indexes,) in found:
            for column in indexes:
                tests.whole_counts(view, column, total)
    for relation in declared:
        found = list(checks.columns(tables, relation.columns))
        if readable and (not found or any(len({*map(len, indexes)}) > 1 for _, indexes in found)):
            raise _no_such(
                f"No table has one column for each of {', '.join(relation.columns)}.", tables, policy
            )
        # Under headers of two levels, "F1 = harmonic_mean(P, R)" holds in each group.
        for view, each in found:
            for group in zip(*each, strict=False):
                tests.relation(view, group, relation)

    run.findings = list(dict.fromkeys(run.findings))
    run.counts = dict(sorted(Counter(f"{mark.verdict}_cells" for mark in tests.marks.values()).items()))
    run.not_checked["records"] = (
        "A consistent table need not be a true one. `ring2 audit` replays its records."
    )
    if not tests.marks:
        file = tables[0].file if tables else None
        run.findings.append(Finding("RING2_TABLE_NO_CLAIM", "No number was found to test.", file))
    elif set(run.counts) == {"untestable_cells"}:
        run.notes.append("This shows nothing: every denominator is too large for the test to tell.")
        run.not_checked["whole_counts"] = "Every denominator is too large for the digits that are printed."
    return tests


def _no_such(message: str, tables: Sequence[Table], policy: Policy) -> CannotStart:
    columns = list(dict.fromkeys(heading.name for table in tables for heading in table.columns))
    safe = redacted({"names": columns[:_MOST_NAMED]}, Scanner(policy).unsafe)
    return CannotStart(f"{message} The columns are: {', '.join(safe['names'])}.")
