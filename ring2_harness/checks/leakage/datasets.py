"""Data sets in any table format, as test items or as batches of training rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from ring2_harness.checks.leakage.splits import Batch, TestItem
from ring2_harness.evidence import Source, tables
from ring2_harness.findings import CannotStart, Finding, Unreadable

_Record = dict[str, Any]
_IDS = ("id", "problem_id", "task_id", "question_id", "example_id", "uid", "name", "full_name")
_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 4 << 20
# What a folder of shards holds beside them.
_NOT_DATA = re.compile(
    r"[:/](\..*|(readme|license)(\.md|\.txt)?|dataset_infos?\.json|sha256sums)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Columns:
    """Each is a column's name or a JMESPath."""

    texts: Sequence[str] = ()  # joined into one text. With none, every column is searched by itself.
    id: str | None = None  # by default, a column with a usual name for one
    group: str | None = None
    split: str | None = None


def read(
    source: Source,
    columns: Columns,
    findings: list[Finding],
    keep: Callable[[str], bool] | None = None,
) -> Iterator[tuple[Batch, Sequence[int | None]]]:
    """Batches with their rows' lines. `keep` chooses rows by their split."""
    start = 1
    for rows in _chunks(source, columns, findings):
        records = [row[0] for row in rows]
        names = dict.fromkeys(sorted(set().union(*records)))
        numbers: Sequence[int] = range(start, start + len(rows))
        start += len(rows)
        if keep:
            kept = [
                keep(split.strip().casefold()) for split in _cells(columns.split or "split", records, names)
            ]
            rows, records, numbers = (
                [*compress(rows, kept)],
                [*compress(records, kept)],
                [*compress(numbers, kept)],
            )
        if records:
            yield _batch(source.name, numbers, records, names, columns), [row[1] for row in rows]


def training(
    sources: Sequence[Source],
    columns: Columns,
    findings: list[Finding],
    keep: Callable[[str], bool] | None = None,
) -> Iterator[Batch]:
    for source in sources:
        if _NOT_DATA.search(source.name) and len(sources) > 1:
            continue
        yield Batch(source.name, (), [()])  # so that a file with no rows is noticed
        yield from (batch for batch, _ in read(source, columns, findings, keep))


def test_items(
    source: Source, columns: Columns, findings: list[Finding], keep: Callable[[str], bool] | None = None
) -> list[TestItem]:
    items = []
    for batch, lines in read(source, columns, findings, keep):
        nothing = [None] * len(lines)
        rows = zip(
            batch.numbers, batch.texts[0], lines, batch.ids or nothing, batch.groups or nothing, strict=True
        )
        items += [
            TestItem(own or str(n), text, source.name, line, own, group) for n, text, line, own, group in rows
        ]
    return items


def _chunks(source: Source, columns: Columns, findings: list[Finding]) -> Iterator[list[tables.Row]]:
    chunk: list[tables.Row] = []
    size = 16
    try:
        for row in tables.rows(source, findings, columns.texts):
            chunk.append(row)
            if len(chunk) == size:
                yield chunk
                # Rows may be whole books, so a few of them say how many to hold at once.
                characters = sum(len(_text(row[0])) + 1 for row in chunk[:: size // 16 + 1]) // min(size, 16)
                chunk, size = [], max(1, min(_BATCH_ROWS, 2 * size, _BATCH_CHARACTERS // (characters + 1)))
    except Unreadable as error:
        findings.append(error.finding)
    if chunk:
        yield chunk


def _batch(
    file: str, numbers: Sequence[int], records: Sequence[_Record], names: dict[str, None], columns: Columns
) -> Batch:
    parts = [_cells(name, records, names) for name in columns.texts or names]
    texts = [list(map(" ".join, zip(*parts, strict=True)))] if len(columns.texts) > 1 else parts
    usual = (name for name in _IDS if tables.column(name, names))
    ids = groups = None
    if id_column := columns.id or next(usual, None):
        # An id goes into the receipt, so it must not be the text itself, nor a sentence in a guessed column.
        cells = zip(_cells(id_column, records, names), parts[0] if columns.texts else numbers, strict=True)
        ids = [
            own.strip() if own != text and (columns.id or own.count(" ") < 3) else None for own, text in cells
        ]
    if columns.group:
        groups = [group.strip() for group in _cells(columns.group, records, names)]
    return Batch(file, numbers, texts or [[""] * len(records)], ids, groups)


def _cells(expression: str, records: Sequence[_Record], names: dict[str, None]) -> list[str]:
    if (name := tables.column(expression, names)) is not None:
        values = [record.get(name) for record in records]
        # Rows that were merged from several files may spell it in several ways.
        for other in (other for other in names if other != name and tables.fold(other) == tables.fold(name)):
            values = [r.get(other) if v is None else v for v, r in zip(values, records, strict=True)]
    else:
        values = _search(expression, records)
    return [value if type(value) is str else _text(value) for value in values]


def _search(expression: str, records: Sequence[_Record]) -> list[Any]:
    import jmespath
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

    try:
        return list(map(jmespath.compile(expression).search, records))
    except JMESPathTypeError:
        raise CannotStart(f"The JMESPath {expression} does not fit every row.") from None
    except JMESPathError:  # then it names a column, which this file lacks
        return [None] * len(records)


def _text(value: Any) -> str:
    """All the text in a cell, such as that of a list of chat messages."""
    if isinstance(value, dict):
        value = value["content"] if "role" in value and "content" in value else list(value.values())
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return "" if value is None or value != value else str(value)
