"""Running the detectors and Kingfisher over pieces of text."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain

from ring2_harness.checks.scan import kingfisher, secrets
from ring2_harness.checks.scan.detector import Hit, Search
from ring2_harness.checks.scan.fields import FieldRules
from ring2_harness.checks.scan.text import plain
from ring2_harness.evidence.unpack import Piece

_WORTH_ONE_PASS = 32 << 20  # bytes under the same rules
_LARGE_PIECE = 1 << 20
_AT_ONCE = 2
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


def hits(piece: Piece, each: Sequence[Search]) -> Hits:
    """Several rules that see one secret give one hit."""
    text = plain(piece.data)
    found: dict[tuple[int, str, bytes | str], Hit] = {}
    line, counted = piece.line, 0
    for offset, hit in sorted(chain(*(search.hits(text) for search in each), kingfisher.hits(text))):
        line += text.count(b"\n", counted, offset)
        counted = offset
        found.setdefault((line, hit.code, hit.secret or hit.message), hit)
    return [(key[0], hit) for key, hit in found.items()]


def in_order(texts: Iterable[Piece], each: Sequence[Search]) -> Iterator[tuple[str, Hits]]:
    """Each piece's file and hits. Large pieces are searched side by side, while the next is read."""
    waiting: deque[tuple[str, Future[Hits]]] = deque()
    workers = None
    for piece in texts:
        if not waiting and len(piece.data) < _LARGE_PIECE:
            yield piece.file, hits(piece, each)
            continue
        workers = workers or ThreadPoolExecutor(_AT_ONCE)  # its threads end when it is dropped
        waiting.append((piece.file, workers.submit(hits, piece, each)))
        if len(waiting) > _AT_ONCE:
            file, done = waiting.popleft()
            yield file, done.result()
    yield from ((file, done.result()) for file, done in waiting)
