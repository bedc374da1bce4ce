"""A two-step search: Hyperscan finds candidates at memory speed, and Python judges each one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import hyperscan


class Hit(NamedTuple):
    code: str
    message: str
    secret: bytes = b""  # kept only so that no output repeats it


class Detector(NamedTuple):
    pattern: bytes  # ignores case; must match wherever `judge` might find something
    judge: Callable[[bytes, int], Hit | None]  # given the text, and where the match ends


class Search:
    def __init__(self, detectors: Sequence[Detector]) -> None:
        self._detectors = detectors
        self._database = hyperscan.Database()
        self._thread = threading.local()
        self._database.compile(
            expressions=[detector.pattern for detector in detectors],
            ids=list(range(len(detectors))),
            flags=hyperscan.HS_FLAG_CASELESS,
        )

    def hits(self, text: bytes) -> Iterator[tuple[int, Hit]]:
        """Each hit, with an offset on its line."""
        candidates: list[tuple[int, int]] = []
        self._scan(text, lambda index, start, end, flags, context: candidates.append((index, end)))
        for index, end in candidates:
            if hit := self._detectors[index].judge(text, end):
                yield end - 1, hit

    def finds(self, text: bytes) -> bool:
        """Whether any pattern matches."""
        try:
            self._scan(text, lambda *_: True)
        except hyperscan.ScanTerminated:
            return True
        return False

    def _scan(self, text: bytes, on_match: Callable[..., bool | None]) -> None:
        # A scan needs working memory to itself, which takes longer to set up than a small file does to scan.
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = hyperscan.Scratch(self._database)
        self._database.scan(text, match_event_handler=on_match, scratch=self._thread.scratch)
