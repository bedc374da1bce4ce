"""A JSON object with one long array in it, read without holding that array in memory."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from ring2_harness.evidence.decoding import parse_json
from ring2_harness.evidence.source import Source
from ring2_harness.findings import Finding, Unreadable

_WHOLE = 4 << 20  # a smaller file is parsed at once, which is faster
_SPACE = re.compile(r"[ \t\r\n]*")
# It only finds where a value ends, so it builds as little as it can. `parse_json` judges the value.
_MEASURE = json.JSONDecoder(object_pairs_hook=len)


def elements(source: Source, key: str, rest: dict[str, Any]) -> Iterator[Any]:
    """Each element of the array at `key`. The object's other members go into `rest`. NaN is allowed."""
    if source.size > _WHOLE:
        try:
            yield from _Stream(source).elements(key, rest)
            return
        except (ValueError, RecursionError):
            source.json(allow_nan=True)  # raises with the line and the cause
    elif type(document := source.json(allow_nan=True)) is dict:
        found = document.pop(key) if type(document.get(key)) is list else []
        rest |= document
        yield from found
        return
    raise Unreadable(Finding("RING2_SCHEMA_INVALID", "This must be one JSON object.", source.name))


class _Stream:
    """Raises ValueError for anything but one well-formed object."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._pieces = codecs.iterdecode(source.blocks(), "utf-8-sig")
        self._text, self._at = "", 0

    def elements(self, key: str, rest: dict[str, Any]) -> Iterator[Any]:
        seen = set()
        for _ in self._members("{", "}"):
            name = self._value()
            if type(name) is not str or name in seen or not self._takes(":"):
                raise ValueError
            seen.add(name)
            if name == key and self._next() == "[":
                yield from (self._value() for _ in self._members("[", "]"))
            else:
                rest[name] = self._value()
        if self._next():
            raise ValueError

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member, for the caller to read it."""
        if not self._takes(opening):
            raise ValueError
        if self._takes(closing):
            return
        yield
        while self._takes(","):
            yield
        if not self._takes(closing):
            raise ValueError

    def _value(self) -> Any:
        self._next()
        while True:
            try:
                end = _MEASURE.raw_decode(self._text, self._at)[1]
            except json.JSONDecodeError:
                if not self._more():
                    raise
                continue
            # A number at the end of a piece may go on in the next.
            if end + 2 < len(self._text) or not self._more():
                break
        start, self._at = self._at, end
        try:
            return parse_json(self._text[start:end].encode(), self._source.name, allow_nan=True)
        except Unreadable:
            raise ValueError from None

    def _takes(self, mark: str) -> bool:
        found = self._next() == mark
        self._at += found
        return found

    def _next(self) -> str:
        """The next character that is not white space; none at the end."""
        while True:
            self._at += len(_SPACE.match(self._text, self._at)[0])  # type: ignore[index]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _more(self) -> bool:
        """Double the unread text at least, so that a long value is measured only a few times."""
        unread, added, size = self._text[self._at :], [], 0
        self._source.limits.check("document_bytes", len(unread), self._source.name)
        for piece in self._pieces:
            added.append(piece)
            if (size := size + len(piece)) > len(unread):
                break
        if added:
            self._text, self._at = "".join([unread, *added]), 0
        return bool(added)
