"""JSON that fits a shipped schema. Whatever does not goes into `findings`, and reading goes on."""

from collections.abc import Iterator
from typing import Any

from ring2_harness import schemas
from ring2_harness.evidence.source import Source
from ring2_harness.findings import Finding, Unreadable


def document(source: Source, schema: str, findings: list[Finding], *, allow_nan: bool = False) -> Any:
    """A JSON file's content, or None."""
    try:
        value = source.json(allow_nan=allow_nan)
    except Unreadable as error:
        findings.append(error.finding)
        return None
    findings += (faults := schemas.shipped(schema).findings(value, source.name))
    return None if faults else value


def records(source: Source, schema: str, findings: list[Finding]) -> Iterator[tuple[int, Any]]:
    """Each valid value of a JSON Lines file, with its line."""
    rules = schemas.shipped(schema)
    try:
        for line, value in source.records(findings):
            if faults := rules.findings(value, source.name, line):
                findings += faults
            else:
                yield line, value
    except Unreadable as error:
        findings.append(error.finding)
