"""HTML tables, which READMEs use for merged cells, and HTML inside a Markdown cell."""

from html.parser import HTMLParser

from ring2_harness.claim_tables.model import Grid, Text, span, spanned

_OPENING = {"sup": "^{", "sub": "_{", "br": " "}
_CLOSING = {"sup": "}", "sub": "}"}
_STRUCK = {"s", "del", "strike"}


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[Text]]] = []
        self.text: list[str] = []
        self._struck = 0
        self._cell: tuple[int, dict[str, str | None]] | None = None  # its line and attributes
        self._hanging: dict[int, tuple[Text, int]] = {}  # by column: a cell, and the last row it covers

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("table", "tr", "td", "th"):
            self.end_cell()
        if tag == "table":
            self.tables.append([[]])
            self._hanging = {}
        elif tag == "tr" and self.tables:
            self.tables[-1].append([])
        elif tag in ("td", "th") and self.tables:
            self._cell, self.text, self._struck = (self.getpos()[0], dict(attrs)), [], 0
        self._struck += tag in _STRUCK
        self.handle_data(_OPENING.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in ("table", "tr", "td", "th"):
            self.end_cell()
        self.handle_data(_CLOSING.get(tag, ""))
        self._struck -= self._struck > 0 and tag in _STRUCK

    def handle_data(self, data: str) -> None:
        if not self._struck:
            self.text.append(data)

    def end_cell(self) -> None:
        if self._cell is None:
            return
        (line, attributes), self._cell = self._cell, None
        rows = self.tables[-1]
        row = rows[-1]
        while (above := self._hanging.get(len(row))) and above[1] >= len(rows):
            row.append(above[0])
        last = len(rows) + span(attributes.get("rowspan") or "") - 1
        for text in spanned(Text("".join(self.text).strip(), line), attributes.get("colspan") or ""):
            self._hanging[len(row)] = (text, last)
            row.append(text)


def _read(html: str) -> _Reader:
    reader = _Reader()
    # Some versions of the parser raise on "<![" that opens no section they know.
    reader.feed(html.replace("<![", "<!-["))
    reader.close()
    reader.end_cell()
    return reader


def grids(html: str) -> list[Grid]:
    return [Grid([row for row in rows if row], "spanned") for rows in _read(html).tables if any(rows)]


def plain(html: str) -> str:
    return "".join(_read(html).text)
