"""Runs and labels in JSON: dictionaries, LeanHammer, LeanDojo, MathlibMPR and ReProver's export."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ring2_harness import schemas
from ring2_harness.evidence import Source
from ring2_harness.findings import Finding, Pointer
from ring2_harness.formats.retrieval.layout import ID_FIELDS, LABEL_FIELDS, RANKING_FIELDS, records_in
from ring2_harness.formats.retrieval.rows import Rows

Record = Mapping[str, Any]

_BATCH = 1 << 17
_JSON_LINES = re.compile(rb"\s*\{.*\}[ \t\r]*\n\s*\{")
_PREMISE_FIELDS = frozenset({"decl_name", "full_name", "problem_id", "premise_group", "retrieved_premises"})
_DOC_FIELDS = ("corpus_id", "full_name", "id")


@dataclass
class Naming:
    """A LeanDojo split can be read in several ways. The run's first record shows which it was made for."""

    per_tactic: bool = False
    places: tuple[str, ...] = ()  # which of `file_path` and `start` tell theorems of one name apart
    premise_paths: bool = False

    def query(self, record: Record, tactic: int | None = None) -> str:
        name = str(_first(record, ID_FIELDS))
        if "start" in self.places and "start" in record:
            name = f"{record['start'][0]}:{name}"
        if "file_path" in self.places and "file_path" in record:
            name = f"{record['file_path']}:{name}"
        return name if tactic is None else f"{name}#{int(tactic)}"

    def premise(self, name: object, path: str | None) -> str:
        return f"{path}:{name}" if self.premise_paths else str(name)


class _Table:
    """Collects rows, a batch at a time, so that few ids are ever Python objects."""

    def __init__(self, file: str, query: pl.Categorical, findings: list[Finding], **more: Any) -> None:
        self._file, self._findings = file, findings
        self._types = {"query": query, "doc": pl.String, "value": pl.Float64, **more}
        self._batch: dict[str, list[Any]] = {name: [] for name in self._types}
        self._frames: list[pl.DataFrame] = []
        self._queries: dict[str, None] = {}

    def is_new(self, query: str, line: int | None, at: Pointer) -> bool:
        if query in self._queries:
            message = "This query already has a record."
            self._findings.append(Finding("RING2_ITEM_REPEATED", message, self._file, line, at, query))
            return False
        self._queries[query] = None
        return True

    def add(self, query: str, **columns: Sequence[Any]) -> None:
        for name, column in {"query": [query] * len(columns["doc"]), **columns}.items():
            self._batch[name] += column
        if len(self._batch["doc"]) >= _BATCH:
            self._flush()

    def rows(self) -> Rows:
        self._flush()
        queries = pl.Series(list(self._queries), dtype=self._types["query"])
        return Rows(self._file, pl.concat(self._frames, rechunk=False), queries=queries)

    def _flush(self) -> None:
        self._batch["value"] = list(map(float, self._batch["value"]))
        self._frames.append(pl.DataFrame(self._batch, schema=self._types))
        self._batch = {name: [] for name in self._types}


def read_run(source: Source, query_type: pl.Categorical, naming: Naming, findings: list[Finding]) -> Rows:
    table, proved = _Table(source.name, query_type, findings, own=pl.Boolean), {}
    scored = of_premises = False
    for index, (line, at, record) in enumerate(_records(source, "prediction", RANKING_FIELDS, findings)):
        if index == 0 and record.keys() & {"retrieved_premises", "tactic_idx"}:
            naming.per_tactic = "tactic_idx" in record
            naming.places = tuple(place for place in ("file_path", "start") if place in record)
            naming.premise_paths = any(
                isinstance(p, dict) and "path" in p for p in _first(record, RANKING_FIELDS)
            )
        query = naming.query(record, record.get("tactic_idx"))
        if not table.is_new(query, line, at):
            continue
        names, docs, scores = _ranking(record, naming)
        if scores is not None and len(scores) != len(docs):
            message = "This ranking does not have one score for each result."
            findings.append(Finding("RING2_NUMBER_UNREADABLE", message, source.name, line, at, query))
            continue
        scored |= bool(scores)
        of_premises |= not _PREMISE_FIELDS.isdisjoint(record)
        own = str(_first(record, ID_FIELDS))
        table.add(
            query, doc=docs, value=scores or range(0, -len(docs), -1), own=[name == own for name in names]
        )
        if record.keys() & {"proof_outcome", "proved"}:
            proved[query] = record.get("proof_outcome", "pass") == "pass" and record.get("proved", True)
    rows = table.rows()
    rows.order, rows.proved = "score" if scored else "file", proved
    rows.of_premises = of_premises
    return rows


def read_labels(source: Source, query_type: pl.Categorical, naming: Naming, findings: list[Finding]) -> Rows:
    table = _Table(source.name, query_type, findings, group=pl.Int64)
    alternative: list[bool] = []
    grades: list[float] = []
    grouped = of_premises = False
    theorems = {}
    for line, at, record in _records(source, "label", LABEL_FIELDS, findings):
        grouped |= "premise_group" in record
        of_premises |= not _PREMISE_FIELDS.isdisjoint(record)
        if type(name := record.get("formal_main_result")) is str:
            theorems[naming.query(record)] = name
        for query, labels in _label_sets(record, naming):
            if not table.is_new(query, line, at):
                continue
            if "premise_group" in record:
                members = [
                    (doc, len(grades) + n) for n, g in enumerate(labels) for doc in dict.fromkeys(g["docs"])
                ]
                docs, groups = [doc for doc, _ in members], [group for _, group in members]
                alternative += [group.get("kind") == "alternative" for group in labels]
                grades += [1] * len(labels)
            else:
                graded = labels if isinstance(labels, dict) else dict.fromkeys(map(str, labels), 1)
                docs, groups = list(graded), list(range(len(grades), len(grades) + len(graded)))
                alternative += [False] * len(graded)
                grades += graded.values()
            table.add(query, doc=docs, group=groups, value=[grades[group] for group in groups])
    rows = table.rows()
    rows.of_premises, rows.theorems = of_premises, theorems
    if grouped:
        rows.alternative = alternative
    else:
        rows.frame = rows.frame.drop("group")
    return rows


def _records(
    source: Source, kind: str, fields: Sequence[str], findings: list[Finding]
) -> Iterator[tuple[int | None, Pointer, Record]]:
    """Each sound record, with its place. An entry of a dictionary becomes a record too."""
    schema = schemas.shipped(f"retrieval/{kind}")
    found: Iterator[tuple[int | None, Pointer, Any]]
    if re.search(r"\.(jsonl|ndjson)(\.\w+)?$", source.name.lower()) or _JSON_LINES.match(
        source.head(1 << 22)
    ):
        found = ((line, (), record) for line, record in source.records(findings))
    elif (records := records_in(document := source.json())) is None:
        found = ((None, (query,), {"id": query, fields[0]: docs}) for query, docs in document.items())
    else:
        found = ((None, (index,), record) for index, record in enumerate(records))
    for line, at, record in found:
        if schema.accepts(record):
            yield line, at, record
        elif isinstance(record, dict) and not (record.keys() & ID_FIELDS and record.keys() & fields):
            message = f"A {kind} needs one of {', '.join(ID_FIELDS)}; and one of {', '.join(fields)}."
            findings.append(Finding("RING2_SCHEMA_INVALID", message, source.name, line, at))
        else:
            faults = schema.findings(record, source.name)
            findings += (f._replace(line=line, pointer=(*at, *(f.pointer or ()))) for f in faults)


def _ranking(record: Record, naming: Naming) -> tuple[list[str], list[str], Sequence[float] | None]:
    """Each result's name and its id, and the scores if there are any."""
    results = _first(record, RANKING_FIELDS)
    if isinstance(results, dict):
        return list(results), list(results), list(results.values())
    objects = [result if isinstance(result, dict) else {"id": result} for result in results]
    names = [str(_first(result, _DOC_FIELDS)) for result in objects]
    docs = [naming.premise(name, result.get("path")) for name, result in zip(names, objects, strict=True)]
    return names, docs, [result["score"] for result in objects if "score" in result] or record.get("scores")


def _label_sets(record: Record, naming: Naming) -> Iterator[tuple[str, Any]]:
    if "traced_tactics" not in record:
        labels = record.get("premise_group", _first(record, LABEL_FIELDS))
        yield naming.query(record, record.get("tactic_idx")), labels
        return
    tactics = [
        [naming.premise(used["full_name"], used.get("def_path")) for used in tactic["annotated_tactic"][1]]
        for tactic in record["traced_tactics"]
    ]
    if naming.per_tactic:
        yield from ((naming.query(record, index), used) for index, used in enumerate(tactics))
    else:
        yield naming.query(record), [premise for used in tactics for premise in used]


def _first(record: Record, fields: Sequence[str]) -> Any:
    return next(record[field] for field in fields if field in record)
