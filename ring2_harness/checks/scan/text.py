"""Preparing bytes for a scan, so that text looks the same however it was escaped or encoded."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BACKSLASH, _BLANK = b"\\ "
_NOT_HEX = 16
_HEX = bytes(int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else _NOT_HEX for c in range(256))


def plain(data: bytes) -> bytes:
    r"""`data` with JSON escapes undone at any depth, and with its real line ends where they were.

    `\n`, `\r` and `\t` become blanks, and `\"` a blank and a quote. Dropping every NUL turns the
    ASCII in UTF-16 and UTF-32 into ASCII, with no need to guess the encoding.
    """
    data = data.replace(b"\0", b"")
    if b"\\" not in data:
        return data
    import numpy as np  # several times faster than bytes.replace, and lets the parser run meanwhile

    text = np.frombuffer(data, np.uint8).copy()  # edited in place; a byte made NUL is dropped at the end
    slashes = np.flatnonzero(text[:-1] == _BACKSLASH)
    after = text[slashes + 1]
    # Not np.isin, whose setup outweighs all the rest on a small file.
    blanks = slashes[(after == ord("n")) | (after == ord("r")) | (after == ord("t"))]
    doubled = slashes[after == _BACKSLASH]
    third = text.take(doubled + 2, mode="clip")
    if (coded := slashes[(after == ord("u")) & (slashes + 5 < len(text))]).size:
        _decode(text, coded)
    text[blanks] = text[blanks + 1] = text[slashes[after == ord('"')]] = _BLANK
    text[slashes[after == ord("/")]] = text[doubled[(third == ord("/")) | (third == ord("u"))]] = 0
    return text.tobytes().replace(b"\0", b"")


def _decode(text: "NDArray[Any]", starts: "NDArray[Any]") -> None:
    r"""Write each \uXXXX as UTF-8. A codec would stumble on LaTeX's \underline, and is slower."""
    import numpy as np

    places = starts[:, None] + np.arange(6)
    digits = np.frombuffer(_HEX, np.uint8)[text[places[:, 2:]]]
    real = (digits != _NOT_HEX).all(axis=1)
    places, code = places[real], digits[real] @ np.array([4096, 256, 16, 1])
    code[code == ord("\n")] = _BLANK
    two, three = code >= 0x80, code >= 0x800
    text[places] = 0
    text[places[:, 0]] = np.where(three, 0xE0 | code >> 12, 0)
    text[places[:, 1]] = np.where(three, 0x80 | code >> 6 & 0x3F, np.where(two, 0xC0 | code >> 6, 0))
    text[places[:, 2]] = np.where(two, 0x80 | code & 0x3F, code)
