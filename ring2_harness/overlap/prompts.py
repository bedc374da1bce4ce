"""The values that the searches for labels share."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

from ring2_harness.model import Shown
from ring2_harness.overlap.places import fold

_MOST_LABELS = 8
# A worked solution gives its result away, and a target may carry the "A:" of its template.
_RESULT = re.compile(r"(?:#### *|\\boxed\{)([^\n{}]{1,40})\}?[^\n{}]{0,80}\Z")
_PREFIX = re.compile(r"(?:a|answer): +")


class Where(NamedTuple):
    item: str
    kind: str
    file: str | None
    line: int | None


class Leak(NamedTuple):
    where: Where
    how: str  # completes "Its answer ..."
    sure: bool = True


class Prompt:
    """One item's prompt and labels, folded. Only a few are kept once they have been searched."""

    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.text = fold(shown.prompt).rstrip()
        self.labels = tuple(dict.fromkeys(_labels(shown.labels)))
        if shown.options and self.listed:  # then "B" gives the answer away as well as its text does
            options = (fold(option).strip(" .\n") for option in shown.options)
            letters = (
                letter
                for letter, option in zip(ascii_lowercase, options, strict=False)
                if option in self.labels
            )
            self.labels = tuple(dict.fromkeys([*self.labels, *letters]))
        # An answer may stand in a passage or among options. A solution or an annotation may not.
        self.secret = shown.kind != "answer"

    @cached_property
    def where(self) -> Where:
        return Where(self.shown.item, self.shown.kind, self.shown.file, self.shown.line)

    @cached_property
    def question(self) -> str:
        return fold(self.shown.text).strip()

    @cached_property
    def allowed(self) -> list[str]:
        return [fold(text).strip() for text in self.shown.allowed]

    @cached_property
    def _allowed_spans(self) -> list[range]:
        found = ((self.text.rfind(text), len(text)) for text in self.allowed)
        return [range(start, start + length) for start, length in found if start >= 0]

    def allows(self, offset: int) -> bool:
        return any(offset in span for span in self._allowed_spans)

    @cached_property
    def listed(self) -> list[str]:
        """The options, if the prompt lists them. One that it shows alone is no list."""
        present = [text for option in self.shown.options if (text := fold(option).strip(" .\n")) in self.text]
        return present if len(present) > 1 else []


def _labels(labels: Sequence[str]) -> Iterator[str]:
    for label in labels[:_MOST_LABELS]:
        text = fold(label).strip().removesuffix(".")
        if prefix := _PREFIX.match(text):
            text = text[prefix.end() :]
        if text:
            yield text
        if len(text) > 5 and (result := _RESULT.search(text, max(len(text) - 140, 0))) and result[1].strip():
            yield result[1].strip()


def is_long(label: str) -> bool:
    """Too long to stand in a prompt by chance. Some scripts have no spaces, and wider characters."""
    return len(label) >= 20 and (
        len(label.split(None, 7)) >= 8 or len(label[:60].encode(errors="replace")) >= 60
    )
