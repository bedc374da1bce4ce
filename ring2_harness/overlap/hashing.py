"""The words and shingles of many texts as arrays of hashes, with no Python object for any of them.

Equal words get equal hashes. Nothing may rely on the converse.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ring2_harness.overlap.text import normalise

Array = NDArray[Any]
# A key is a shingle's hash with a small number in the bits below or above it.
HASH_BITS = 40
SMALL_BITS = 23

# For ASCII this is all that `normalise` does. Spaces become 0, so a real 0 has to move.
_FOLD = bytes(0 if chr(c).isspace() else ord(chr(c).lower()) or 1 for c in range(128)) + bytes(
    range(128, 256)
)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 256  # of one word


class Hashed:
    """The words of text `i` are numbered from `first[i]` up to `first[i + 1]`."""

    def __init__(self, texts: Sequence[str]) -> None:
        encoded = [t.encode() if t.isascii() else normalise(t).encode(errors="surrogatepass") for t in texts]
        data = b" ".join([b"", *encoded, b" " * 8]).translate(_FOLD)
        in_word = np.frombuffer(data, np.uint8) != 0
        edges = np.flatnonzero(in_word[1:] != in_word[:-1])
        starts = edges[::2] + 1
        words = _word_hashes(data, starts, edges[1::2] - edges[::2])
        self.first = np.searchsorted(starts, np.cumsum([0, *(len(text) + 1 for text in encoded)]))
        self.words = np.diff(self.first)
        self.owner = np.repeat(np.arange(len(texts)), self.words)
        self._sums = np.zeros(len(words) + 1, np.uint64)
        np.cumsum(words, out=self._sums[1:])

        # The shingle that starts at each word. The last two words of a text start none.
        mixed = words * _ODD
        for step in (1, 2):
            mixed[:-step] += words[step:]
            mixed *= _ODD
        self.shingles = (mixed >> np.uint64(64 - HASH_BITS)).view(np.int64)
        self.whole = np.ones(len(words), bool)
        for step in (1, 2):
            self.whole[self.first[1:][self.words >= step] - step] = False

    def sum(self, start: Array, end: Array) -> Array:
        """A hash of the words from each start up to each end."""
        total: Array = self._sums[end] - self._sums[start]
        return total

    def distinct(self) -> tuple[Array, Array]:
        """Each text's distinct shingles, as the text's number and the hash, in that order."""
        keys = distinct((self.owner << HASH_BITS | self.shingles)[self.whole])
        return keys >> HASH_BITS, keys & (1 << HASH_BITS) - 1


def _word_hashes(data: bytes, starts: Array, lengths: Array) -> Array:
    eight_bytes_at = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    hashes = _mix(eight_bytes_at[starts] & _LOW_BYTES.take(lengths, mode="clip"))
    longer = np.flatnonzero(lengths > 8)
    for offset in range(8, _HASHED_BYTES, 8):
        if not len(longer):
            break
        rest = lengths[longer] - offset
        piece = eight_bytes_at[starts[longer] + offset] & _LOW_BYTES.take(rest, mode="clip")
        hashes[longer] = _mix(hashes[longer] + piece)
        longer = longer[rest > 8]
    return hashes


def _mix(values: Array) -> Array:
    values *= _ODD
    values ^= values >> np.uint64(29)
    return values


def distinct(values: Array) -> Array:
    """As np.unique, which takes many times as long."""
    values = np.sort(values)
    fresh = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=fresh[1:])
    return values[fresh]


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Every number of every range, after the number of its range."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - np.cumsum(counts) + counts)[which]


def portions(costs: Array, budget: int) -> Iterator[slice]:
    """Consecutive slices that each cost about `budget` at most, to bound memory."""
    totals, start = np.cumsum(costs), 0
    while start < len(costs):
        end = int(np.searchsorted(totals, totals[start] + budget, "right"))
        yield slice(start, end)
        start = end
