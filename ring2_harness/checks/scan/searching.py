"""Running the detectors and Kingfisher over pieces of text."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from ring2_harness.checks.scan import kingfisher, secrets
from ring2_harness.checks.scan.detector import Hit, Search
from ring2_harness.checks.scan.fields import FieldRules
from ring2_harness.checks.scan.text import plain
from ring2_harness.evidence.unpack import Piece

_WORTH_ONE_PASS = 32 << 20  # bytes under the same rules
_BATCH = 1 << 20
# Wide enough that no rule takes the end of one file and the start of the next for a name and its value.
_BETWEEN = b"\n" + b"; " * 200 + b"\n"
_AT_ONCE = 2
_Tag = TypeVar("_Tag")
Hits = list[tuple[int, Hit]]  # each with its line


def searches(canaries: tuple[str, ...], rules: FieldRules | None = None, size: int = 0) -> list[Search]:
    """The first finds secrets. One pass for fields too is up to three times faster, but slow to compile."""
    if rules is None or size >= _WORTH_ONE_PASS:
        return [_compiled(canaries, rules)]
    return [_compiled(canaries, None), _compiled(None, rules)]


@lru_cache(maxsize=64)
def _compiled(canaries: tuple[str, ...] | None, rules: FieldRules | None) -> Search:
    of_secrets = () if canaries is None else secrets.detectors(canaries)
    return Search([*of_secrets, *(rules.detectors() if rules else ())])


def hits(data: bytes, each: Sequence[Search]) -> Hits:
    """With lines counted from 0. Several rules that see one secret give one hit."""
    text = plain(data)
    found: dict[tuple[int, str, bytes | str], Hit] = {}
    line = counted = 0
    for offset, hit in sorted(chain(*(search.hits(text) for search in each), kingfisher.hits(text))):
        line += text.count(b"\n", counted, offset)
        counted = offset
        found.setdefault((line, hit.code, hit.secret or hit.message), hit)
    return [(key[0], hit) for key, hit in found.items()]


def in_order(texts: Iterable[tuple[_Tag, Piece]], each: Sequence[Search]) -> Iterator[tuple[_Tag, Hits]]:
    """Each piece's tag and hits. Full batches are searched side by side, while the next is read."""
    waiting: deque[Future[list[tuple[_Tag, Hits]]]] = deque()
    batch, size = [], 0
    with ThreadPoolExecutor(_AT_ONCE) as workers:
        for tag, piece in texts:
            batch.append((tag, piece))
            if (size := size + len(piece.data) + len(_BETWEEN)) >= _BATCH:
                waiting.append(workers.submit(_together, batch, each))
                batch, size = [], 0
            if len(waiting) > _AT_ONCE:
                yield from waiting.popleft().result()
        last = _together(batch, each) if batch else []
        for future in waiting:
            yield from future.result()
        yield from last


def _together(batch: Sequence[tuple[_Tag, Piece]], each: Sequence[Search]) -> list[tuple[_Tag, Hits]]:
    """Many small files are searched as one text, since each search is costly to start."""
    found = hits(_BETWEEN.join(piece.data for _, piece in batch), each)
    by_piece, start = [], 0
    for tag, piece in batch if found else ():
        end = start + piece.data.count(b"\n") + _BETWEEN.count(b"\n")
        first, last = (bisect_left(found, line, key=itemgetter(0)) for line in (start, end))
        by_piece.append((tag, [(piece.line + line - start, hit) for line, hit in found[first:last]]))
        start = end
    return by_piece
