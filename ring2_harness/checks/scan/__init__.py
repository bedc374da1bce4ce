"""One pass over every file's text for secrets, canaries, host paths and forbidden fields."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain

from ring2_harness.checks.scan import kingfisher, secrets
from ring2_harness.checks.scan.columns import with_columns_as_fields
from ring2_harness.checks.scan.detector import Hit, Search
from ring2_harness.checks.scan.field_rules import RULES, added_rule
from ring2_harness.checks.scan.fields import FieldRules
from ring2_harness.checks.scan.text import plain
from ring2_harness.evidence import Evidence, Source
from ring2_harness.evidence.unpack import Piece, pieces
from ring2_harness.findings import Finding, Unreadable
from ring2_harness.policy import IN_RUN, Policy

_MOST_HITS = 100_000  # for one code in one file
# Training data outside the run is never published with it, so it is only hashed.
_UNSCANNED_ROLES = {"train"}
_LARGE_PIECE = 1 << 20
_AT_ONCE = 2
_Hits = list[tuple[int, Hit]]


@lru_cache(maxsize=8)
def _secret_search(canaries: tuple[str, ...]) -> Search:
    return Search(secrets.detectors(canaries))


@lru_cache(maxsize=32)
def _field_search(groups: frozenset[str], added: tuple[str, ...]) -> tuple[FieldRules, Search]:
    rules = FieldRules([*(rule for rule in RULES if rule.group in groups), added_rule(added)])
    return rules, Search(rules.detectors())


def _in_order(search: Callable[[Piece], _Hits], texts: Iterable[Piece]) -> Iterator[tuple[Piece, _Hits]]:
    """Each piece with its hits. Large pieces are searched side by side, while the next is read."""
    waiting: deque[tuple[Piece, Future[_Hits]]] = deque()
    workers = None
    for piece in texts:
        if not waiting and len(piece.data) < _LARGE_PIECE:
            yield piece, search(piece)
            continue
        workers = workers or ThreadPoolExecutor(_AT_ONCE)  # its threads end when it is dropped
        waiting.append((piece, workers.submit(search, piece)))
        if len(waiting) > _AT_ONCE:
            done, hits = waiting.popleft()
            yield done, hits.result()
    yield from ((done, hits.result()) for done, hits in waiting)


class Scanner:
    """Scans under one policy. It remembers each file, so a negative case rescans only what it patched."""

    def __init__(
        self, policy: Policy, forbids: Callable[[str], frozenset[str]] = lambda name: frozenset()
    ) -> None:
        kingfisher.start()
        self.stop = threading.Event()
        self._forbids = forbids
        self._added = tuple(policy.rows("forbidden_fields"))
        self._canaries = tuple(policy.rows("canaries"))
        self._seen: dict[Source, list[Finding]] = {}
        self._secrets: set[bytes] = set()

    def findings(self, evidence: Evidence) -> list[Finding]:
        names = list(evidence.files)
        found = [
            Finding(hit.code, f"In the file's name: {hit.message}", names[index])
            for index, hit in self._hits_by_text(names)
            if hit.code != secrets.HOST_PATH
        ]
        for role, source in evidence.by_role():
            own = evidence.files.get(source.name) is source  # even if an option names it too
            if source not in self._seen and (own or role not in _UNSCANNED_ROLES):
                self._seen[source] = self._scan(source, self._groups(source, role) if own else frozenset())
            found += self._seen.get(source, ())
        return found

    def learn(self, other: "Scanner") -> None:
        """Withhold the secrets that another scanner has found, too."""
        self._secrets |= other._secrets

    def unsafe(self, texts: Sequence[str]) -> set[str]:
        """Those of `texts` that no output may show."""
        unsafe = {texts[index] for index, _ in self._hits_by_text(texts)}
        joined = "\n".join(texts)
        for secret in (secret.decode(errors="replace") for secret in self._secrets):
            if secret in joined:
                unsafe.update(text for text in texts if secret in text)
        return unsafe

    def _hits_by_text(self, texts: Sequence[str]) -> Iterator[tuple[int, Hit]]:
        lines = "\n".join(text.replace("\n", " ") for text in texts)
        # An escape that spells a line end would put each later hit on the wrong text.
        data = re.sub(r"\\u000a", " ", lines, flags=re.IGNORECASE).encode(errors="replace")
        return self._hits(Piece("", 0, data), [_secret_search(self._canaries)])

    def _groups(self, source: Source, role: str) -> frozenset[str]:
        return self._forbids(source.name) - ({"labels", "oracle"} if role == "labels" else set())

    def _scan(self, source: Source, groups: frozenset[str]) -> list[Finding]:
        rules, field_search = _field_search(groups, self._added)
        # A policy has to spell out its own canaries.
        searches = [_secret_search(() if source.name == IN_RUN else self._canaries), field_search]
        found: dict[Finding, None] = {}
        counts: dict[tuple[str, str], int] = {}
        try:
            texts = with_columns_as_fields(pieces(source), rules)
            for piece, hits in _in_order(lambda piece: list(self._hits(piece, searches)), texts):
                if self.stop.is_set():
                    break
                for line, hit in hits:
                    count = counts[piece.file, hit.code] = counts.get((piece.file, hit.code), 0) + 1
                    if count <= (1 if hit.code == secrets.HOST_PATH else _MOST_HITS):
                        found[Finding(hit.code, hit.message, piece.file, line)] = None
        except Unreadable as error:
            found[error.finding] = None
        return list(found)

    def _hits(self, piece: Piece, searches: Sequence[Search]) -> Iterator[tuple[int, Hit]]:
        """Each hit with its line. Several rules that see one secret give one hit."""
        text = plain(piece.data)
        hits = sorted(chain(*(search.hits(text) for search in searches), kingfisher.hits(text)))
        line, counted, seen = piece.line, 0, set()
        for offset, hit in hits:
            line += text.count(b"\n", counted, offset)
            counted = offset
            if hit.secret:
                self._secrets.add(hit.secret)
            if (key := (line, hit.code, hit.secret or hit.message)) not in seen:
                seen.add(key)
                yield line, hit
