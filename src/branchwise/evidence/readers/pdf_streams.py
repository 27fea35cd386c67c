"""A PDF's size once unpacked. PDFium sets no limit, and a parsed page takes twenty times its size."""

import re
import zlib
from base64 import a85decode
from collections.abc import Iterator
from contextlib import suppress

from branchwise.evidence.readers.limits import LARGEST_MARKUP, MEGABYTE, refuse_over

LARGEST_TOTAL = 500 * MEGABYTE  # Pages are parsed one at a time, so this limits time rather than memory.

_START = re.compile(rb"stream[ \t]*\r?\n")
_FILTER = re.compile(rb"/(Flate|ASCII85)Decode")
_NEVER_UNPACKED = re.compile(rb"/Subtype\s*/Image\b|/Type\s*/EmbeddedFile\b")


def refuse_oversized(data: bytes) -> None:
    total = 0
    for description, content in _streams(data):
        if not _NEVER_UNPACKED.search(description):
            size = _unpacked_size(content, _FILTER.findall(description))
            refuse_over(LARGEST_MARKUP, size, "unpacked, one of its pages or fonts is")
            refuse_over(LARGEST_TOTAL, total := total + size, "unpacked, it is")


def _streams(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Found by their keywords, since the table that lists them may be packed itself, or wrong."""
    position = 0
    while start := _START.search(data, position):
        if (end := data.find(b"endstream", start.end())) < 0:
            end = len(data)
        yield data[position : start.start()].rpartition(b"endobj")[2], data[start.end() : end]
        position = end + len(b"endstream")


def _unpacked_size(content: bytes, filters: list[bytes]) -> int:
    with suppress(zlib.error, ValueError):  # Damage is for PDFium to judge.
        for name in filters:
            if len(content) > LARGEST_MARKUP:
                break
            if name == b"Flate":
                content = zlib.decompressobj().decompress(content, LARGEST_MARKUP + 1)
            else:
                content = a85decode(content.rstrip(), adobe=True)
    return len(content)
