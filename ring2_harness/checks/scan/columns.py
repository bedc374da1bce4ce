"""Suspect CSV columns, and the settings in YAML and its like, are scanned again as JSON fields."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ring2_harness.checks.scan.fields import FieldRules
from ring2_harness.checks.scan.secrets import names_credential
from ring2_harness.evidence.unpack import Piece

_DELIMITED = re.compile(r"\.[ct]sv(\.\w+)?$", re.IGNORECASE)
_SETTINGS = re.compile(r"\.(ya?ml|toml|ini|cfg|env)(\.\w+)?$", re.IGNORECASE)
_SETTING = re.compile(r"[ \t-]*+([\w.-]{1,80})[ \t]*[:=][ \t]*([^#\r]*)")
_HEADER_LINES = 5  # a title may stand above the header


class _Header(NamedTuple):
    line: int
    separator: str
    suspects: dict[int, str]


def with_columns_as_fields(pieces: Iterable[Piece], rules: FieldRules) -> Iterator[Piece]:
    header = None
    for piece in pieces:
        yield piece
        if _SETTINGS.search(piece.file):
            settings = map(_as_field, piece.data.decode("utf-8-sig", "replace").split("\n"))
            yield piece._replace(data="\n".join(settings).encode())
        if not _DELIMITED.search(piece.file):
            continue
        if piece.line == 1:
            header = _suspect_header(piece.data, rules)
        if header:
            skipped = header.line if piece.line == 1 else 0
            lines = piece.data.decode(errors="replace").replace("\r", "").split("\n")[skipped:]
            rows = (next(csv.reader([line[:100_000]], delimiter=header.separator)) for line in lines)
            named = ({name: row[i] for i, name in header.suspects.items() if i < len(row)} for row in rows)
            yield Piece(piece.file, piece.line + skipped, "\n".join(map(json.dumps, named)).encode())


def _as_field(line: str) -> str:
    if not (match := _SETTING.match(line)):
        return ""
    value = match[2].strip()
    return json.dumps({match[1]: None if value in ("null", "~") else value.strip("\"'[]{}")})


def _suspect_header(data: bytes, rules: FieldRules) -> _Header | None:
    for number, line in enumerate(data[:65536].split(b"\n")[:_HEADER_LINES], 1):
        separator = max(",;\t", key=lambda mark: line.count(mark.encode()))
        names = (name.strip(b'"\r ') for name in line.split(separator.encode()))
        suspects = {
            column: name.decode("utf-8-sig", "replace")
            for column, name in enumerate(names)
            if len(name) < 48 and (names_credential(name) or rules.about(name))
        }
        if suspects:
            return _Header(number, separator, suspects)
    return None
