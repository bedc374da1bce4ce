"""A recording's folder. Every file appears whole or not at all, and one process writes at a time."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ring2_harness.evidence.manifest import NAME as SUMS
from ring2_harness.findings import CannotStart
from ring2_harness.formats.recording import MARKER

STATE = "recording/state.json"
ITEMS = "recording/items.jsonl"
JOURNAL = "recording/replies"
PENDING = "pending"
_LOCK = "recording/lock"


def prompt_file(role: str) -> str:
    return f"prompts/{role}.md"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Draft:
    """A file being written, whose name may depend on what it comes to hold."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = self.pieces = 0
        self.hash = hashlib.sha256()
        self.file = path.open("xb")

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.hash.update(data)
        self.size += len(data)
        self.pieces += 1

    def keep(self, target: Path) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path.replace(target)

    def discard(self) -> None:
        self.file.close()
        self.path.unlink(missing_ok=True)


class Folder:
    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        self.root = root
        self._cleanup = cleanup

    @property
    def sealed(self) -> bool:
        return (self.root / SUMS).exists() and not (self.root / MARKER).exists()

    def draft(self) -> Draft:
        """Unless it is kept, it is gone when the folder is let go."""
        draft = self._new_draft()
        self._cleanup.callback(draft.discard)
        return draft

    def put(self, name: str, content: Iterable[bytes], *, replace: bool = False) -> None:
        """Without `replace`, a file of this name must be ours, from before a kill: it could hold replies."""
        draft, target = self._new_draft(), self.root / name
        try:
            for piece in content:
                draft.write(piece)
            if replace or not target.exists():
                draft.keep(target)
            elif sha256_of(target) != draft.hash.hexdigest():
                raise CannotStart(
                    f"The replies are saved, but another {name} is in the way of the finished run. "
                    "Move it out of the folder, then run `ring2 record add DIR` again."
                )
        finally:
            draft.discard()

    def _new_draft(self) -> Draft:
        return Draft(self.root / f"recording/.{secrets.token_hex(8)}.tmp")


@contextmanager
def held(root: Path, *, create: bool = False) -> Iterator[Folder]:
    """Waits for any other writer. The system drops the lock of one that is killed."""
    import fcntl

    if not (root / STATE).is_file():
        if not create:
            raise CannotStart("This folder holds no recording. Begin one with `ring2 record start`.")
        if any(path.is_file() for path in root.rglob("*")) and not (root / _LOCK).exists():
            raise CannotStart("This folder is not empty. Give a new one for the recording.")
        (root / _LOCK).parent.mkdir(parents=True, exist_ok=True)
    with (root / _LOCK).open("ab") as lock, ExitStack() as cleanup:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for leftover in (*root.glob("recording/.*.tmp"), *root.glob(f".{SUMS}.*.tmp")):
            leftover.unlink()
        yield Folder(root, cleanup)
