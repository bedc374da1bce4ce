"""One SHA-256 for a file that is read several times, with proof that each read saw the bytes that it covers.

Whichever read is ahead feeds the hash. Hashing every read would take a seventh of a large audit, so reads
are compared by GMAC, which is many times faster. Its key and tags never leave the process, so nobody
can prepare two contents with one tag.
"""

import hashlib
import os
import threading
from typing import IO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_GMAC = Cipher(algorithms.AES(os.urandom(16)), modes.GCM(bytes(12)))
_MOST_AT_ONCE = 1 << 30  # OpenSSL counts in 32 bits


class _Tag:
    def __init__(self) -> None:
        self._state = _GMAC.encryptor()

    def update(self, data: memoryview) -> None:
        for start in range(0, len(data), _MOST_AT_ONCE):
            self._state.authenticate_additional_data(data[start : start + _MOST_AT_ONCE])

    def finish(self) -> bytes:
        self._state.finalize()
        return self._state.tag


class Digest:
    def __init__(self) -> None:
        self.value: str | None = None  # known once some read has reached the end
        self._lock = threading.Lock()
        self._count = 0
        self._running: tuple[hashlib._Hash, _Tag] | None = None  # too large to keep for a million files
        self._tag = b""

    def add(self, offset: int, data: memoryview) -> None:
        """Take in whatever part of `data` no other read has reached yet."""
        if self.value or offset + len(data) < self._count:
            return
        with self._lock:
            if self.value is None:
                new = data[self._count - offset :]
                for state in self._states():
                    state.update(new)
                self._count += len(new)

    def covers(self, tag: bytes) -> bool:
        """Whether a complete read with this tag saw the bytes that were hashed."""
        with self._lock:
            if self.value is None:
                hashed, tagged = self._states()
                self.value, self._tag, self._running = hashed.hexdigest(), tagged.finish(), None
        return tag == self._tag

    def _states(self) -> "tuple[hashlib._Hash, _Tag]":
        self._running = self._running or (hashlib.sha256(), _Tag())
        return self._running


class Tap:
    """One read of a file, from its start."""

    def __init__(self, stream: IO[bytes], digest: Digest) -> None:
        self._stream, self._digest, self._tag = stream, digest, _Tag()
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._digest.add(self.count, memoryview(data))
        self._tag.update(memoryview(data))
        self.count += len(data)
        return data

    def saw_what_was_hashed(self) -> bool:
        """To be asked once, at the end."""
        return self._digest.covers(self._tag.finish())
