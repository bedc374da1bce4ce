"""Preparing bytes for a scan, so that text looks the same however it was escaped or encoded."""

import re

_UNICODE_ESCAPE = re.compile(rb"\\u[0-9a-fA-F]{4}")
_BACKSLASH = ord("\\")


def plain(data: bytes) -> bytes:
    r"""`data` with JSON escapes undone at any depth, and with its real line ends where they were.

    `\n`, `\r` and `\t` become blanks, and `\"` a blank and a quote. Dropping every NUL turns the
    ASCII in UTF-16 and UTF-32 into ASCII, with no need to guess the encoding.
    """
    data = data.replace(b"\0", b"")
    if b"\\" not in data:
        return data
    import numpy as np  # several times faster than bytes.replace, and lets the parser run meanwhile

    text = np.frombuffer(bytearray(data + b"  "), np.uint8)
    slashes = np.flatnonzero(text == _BACKSLASH)
    after = text[slashes + 1]
    # Not np.isin, whose setup outweighs all the rest on a small file.
    blanks = slashes[(after == ord("n")) | (after == ord("r")) | (after == ord("t"))]
    doubled = slashes[after == _BACKSLASH]
    doubled = doubled[(text[doubled + 2] == ord("/")) | (text[doubled + 2] == ord("u"))]
    text[blanks] = text[blanks + 1] = text[slashes[after == ord('"')]] = ord(" ")
    text[slashes[after == ord("/")]] = text[doubled] = 0
    data = text[:-2].tobytes().replace(b"\0", b"")
    if (after == ord("u")).any() and _UNICODE_ESCAPE.search(data):
        # LaTeX's \underline is no escape, and the codec would eat a part of it.
        data = re.sub(rb"\\(?=U|u(?![0-9a-fA-F]{4}))", b"/", data)
        escaped = data.decode("utf-8", "replace").encode("raw_unicode_escape")
        data = escaped.decode("raw_unicode_escape", "replace").encode("utf-8", "surrogatepass")
    return data
