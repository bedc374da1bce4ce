"""The rows of a CSV, TSV, JSON, JSON Lines or Parquet file, packed or not.

A cell of CSV or TSV stays text, because only its reader knows whether `007` is an id or a number.
"""

import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from ring2_harness.evidence.compression import PARQUET, SUFFIX
from ring2_harness.evidence.delimited import fold, grid, header_and_body
from ring2_harness.evidence.source import Source
from ring2_harness.findings import Finding, Pointer, Unreadable

__all__ = ["Batch", "Row", "batches", "column", "fold", "grid", "kind", "real_kind", "rows", "stem"]

Kind = Literal["delimited", "json", "jsonl", "parquet"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("csv", "tsv", "tab"), "delimited"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    "json": "json",
}
_SUFFIX = re.compile(rf"\.(\w+?){SUFFIX}$", re.IGNORECASE)
_ROW_HOLDERS = ("results", "rows", "records", "items", "samples", "data", "examples", "predictions")

# A record, its line (for Parquet, its row) or its place in a JSON document. A plain tuple, for speed.
Row = tuple[dict[str, Any], int | None, Pointer | None]


class Batch(NamedTuple):
    lines: Sequence[int]  # the row's number, where the file has no lines
    columns: list[list[Any]]  # in the order asked for; None where a row lacks the value


def kind(source: Source) -> Kind | None:
    """What sort of table the file's name says it is."""
    suffix = _SUFFIX.search(source.name)
    return _KINDS.get(suffix[1].lower()) if suffix else None


def stem(source: Source) -> str:
    """The file's own name, without its folder and endings."""
    name = source.name.rpartition("/")[2]
    return name[: suffix.start()] if (suffix := _SUFFIX.search(name)) else name


def names_failures(name: str) -> bool:
    """Whether a file or a list is called as one of failed items would be."""
    return bool(re.search(r"fail|error|crash|time_?d?_?out", fold(name)))


def column(name: str, names: Collection[str]) -> str | None:
    """The column that `name` means: itself, or the only one that differs in letter case and spacing."""
    if name in names:
        return name
    alike = [other for other in names if fold(other) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def rows(
    source: Source,
    findings: list[Finding],
    expect: Collection[str] = (),
    within: Callable[[Any], Any] | None = None,
) -> Iterator[Row]:
    """Each record. A broken row goes into `findings`; a broken file raises Unreadable.

    `expect` holds likely column names. `within` picks the rows out of a JSON document.
    """
    found = real_kind(source)
    if found == "delimited":
        names, body = _delimited(source, findings, expect)
        return ((dict(zip(names, cells, strict=False)), line, None) for line, cells in body)
    if found == "jsonl":
        return _json_lines(source, findings)
    if found == "json":
        return _document(source, findings, within)
    records = (record for frame in _frames(source, None, 20_000) for record in frame.to_dicts())
    return ((record, number, None) for number, record in enumerate(records, 1))


def batches(
    source: Source, names: Sequence[str], findings: list[Finding], size: int = 50_000
) -> Iterator[Batch]:
    """Chosen columns, many rows at a time. A column that the file lacks raises Unreadable."""
    found = real_kind(source)
    if found == "parquet":
        start = 1
        for frame in _frames(source, names, size):
            yield Batch(range(start, start + frame.height), [series.to_list() for series in frame])
            start += frame.height
    elif found == "delimited":
        header, body = _delimited(source, findings, names)
        places = [header.index(name) for name in _columns(names, header, source)]
        while part := list(islice(body, size)):
            yield Batch([line for line, _ in part], [[cells[i] for _, cells in part] for i in places])
    else:
        records, start, keys = rows(source, findings), 1, None
        while some := list(islice(records, size)):
            keys = keys or _columns(names, {key for record, _, _ in some for key in record}, source)
            lines = [row[1] or number for number, row in enumerate(some, start)]
            yield Batch(lines, [[row[0].get(key) for row in some] for key in keys])
            start += len(some)


def _columns(wanted: Sequence[str], names: Collection[str], source: Source) -> list[str]:
    found = [own for name in wanted if (own := column(name, names)) is not None]
    if len(found) < len(wanted):
        message = "It has no column of the name that was asked for."
        raise Unreadable(Finding("RING2_COLUMN_MISSING", message, source.name))
    return found


def real_kind(source: Source) -> Kind:
    """Programs often write JSON Lines under the name .json, and an array under .jsonl."""
    named, head = kind(source), source.head(1 << 20).lstrip()
    if named in ("delimited", "parquet"):
        return named
    if head.startswith(PARQUET):
        return "parquet"
    first, _, rest = head.partition(b"\n")
    if head.startswith(b"["):
        return "jsonl" if named == "jsonl" and rest.strip() and first.rstrip().endswith(b"]") else "json"
    if first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{"):
        return "jsonl"
    return named or ("json" if head.startswith(b"{") else "delimited")


def _malformed(message: str, source: Source, line: int | None = None, at: Pointer | None = None) -> Finding:
    return Finding("RING2_TABLE_MALFORMED", message, source.name, line, at)


def _delimited(
    source: Source, findings: list[Finding], expect: Collection[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    (line, names), body = header_and_body(source, expect)
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise Unreadable(_malformed("Two columns have the same name.", source, line))

    def checked() -> Iterator[tuple[int, list[str]]]:
        width = len(names)
        for row in body:
            cells = row[1]
            if cells == names or (cells[0] == "```" and len(cells) == 1):
                continue  # files that were joined end to end, or the end of a Markdown fence
            if len(cells) < width:
                cells += [""] * (width - len(cells))  # some programs leave off empty cells at the end
            elif len(cells) > width and "".join(cells[width:]).strip():
                message = f"This row has {len(cells)} cells, and the header has {width}."
                findings.append(_malformed(message, source, row[0]))
            yield row

    return names, checked()


def _json_lines(source: Source, findings: list[Finding]) -> Iterator[Row]:
    # Python writes a failed score as NaN, and that row must be counted, not lost.
    for line, record in source.records(findings, allow_nan=True):
        if type(record) is dict:
            yield record, line, None
        else:
            findings.append(_malformed("This line is not a JSON object.", source, line))


def _document(source: Source, findings: list[Finding], within: Callable[[Any], Any] | None) -> Iterator[Row]:
    document = source.json(allow_nan=True)
    at: Pointer = ()
    if within:
        document, at = within(document), ("*",)
    elif isinstance(document, dict) and (holder := _holder(document)) is not None:
        findings += _other_rows(document, holder, source)
        document, at = document[holder], (holder,)
    if not isinstance(document, list | dict):
        raise Unreadable(_malformed("It holds no list or object of rows.", source))
    for step, record in enumerate(document) if isinstance(document, list) else _keyed(document):
        if type(record) is dict:
            yield record, None, (*at, step)
        else:
            findings.append(_malformed("This row is not a JSON object.", source, None, (*at, step)))


def _holder(document: dict[str, Any]) -> str | None:
    """The member that holds the rows, in a document that wraps them."""
    lists = [key for key, value in document.items() if isinstance(value, list)]
    tables = [key for key in lists if document[key] and isinstance(document[key][0], dict)]
    usual = [key for key in tables or lists if fold(key) in _ROW_HOLDERS]
    return next((keys[0] for keys in (usual, tables) if len(keys) == 1), None)


def _other_rows(document: dict[str, Any], holder: str, source: Source) -> Iterator[Finding]:
    """Failed items are often listed apart from the results, and must not vanish without a word."""
    firsts = {key: v[0] for key, v in document.items() if type(v) is list and v and type(v[0]) is dict}
    for key, first in firsts.items():
        shared = next((name for name in firsts.get(holder, ()) if name in first), None)
        if key == holder or shared is None:
            continue
        read, unread = ({str(r.get(shared)) for r in document[k] if type(r) is dict} for k in (holder, key))
        if names_failures(key) and unread - read:
            message = 'These failed items are in no figure. Add them, as in table.rows = "[rows, failed][]".'
            yield Finding("RING2_ITEM_MISSING", message, source.name, None, (key,))
        else:
            message = "This second list of like rows was not read."
            yield Finding("RING2_TABLE_SKIPPED", message, source.name, None, (key,))


def _keyed(document: dict[str, Any]) -> Iterable[tuple[str | int, Any]]:
    """An object of columns, or of rows by id. There the id is `key`, and a bare value is `value`."""
    values = list(document.values())
    if column("id", document) and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return enumerate(dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if (column("id", document) or column("score", document)) and _is_by_column(values):
        return enumerate({name: cells[row] for name, cells in document.items()} for row in values[0])
    return (
        (key, {"key": key, **value} if isinstance(value, dict) else {"key": key, "value": value})
        for key, value in document.items()
    )


def _is_by_column(values: list[Any]) -> bool:
    """As pandas writes a table: each column an object, keyed by the numbers of the rows."""
    if not values or not all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        return False
    return all(map(str.isdigit, values[0]))


def _frames(source: Source, names: Sequence[str] | None, size: int) -> Iterator[Any]:
    import polars as pl

    try:
        table = pl.scan_parquet(io.BytesIO(source.content()))
        if names is not None:
            header = table.collect_schema().names()
            places = map(header.index, _columns(names, header, source))
            table = table.select(pl.nth(place).alias(str(i)) for i, place in enumerate(places))
        yield from table.collect_batches(chunk_size=size)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise Unreadable(_malformed("It cannot be read as Parquet.", source)) from None
