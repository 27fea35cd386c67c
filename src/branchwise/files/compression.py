"""Reads gzip, bzip2, xz and Zstandard streams, which are told apart by their first bytes."""

import io
import re
import sys
from importlib import import_module
from typing import IO, Any

from branchwise.files.limits import UnreadableError

SUFFIXES = frozenset({".gz", ".bz2", ".xz", ".zst", ".zstd"})
ZSTD_PACKAGE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"

_MODULES = {"gzip": "gzip", "bzip2": "bz2", "xz": "lzma", "zstd": ZSTD_PACKAGE}
_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # pzstd begins with a skippable frame
)


def is_compressed(data: bytes) -> bool:
    return _SIGNATURE.match(data) is not None


def decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    """The stream's contents, decompressed as they are read. Reading raises UnreadableError at any damage."""
    if signature := _SIGNATURE.match(stream.peek()):
        return io.BufferedReader(_Decompressor(stream, _MODULES[str(signature.lastgroup)]), 1 << 16)
    return stream


class _Decompressor(io.RawIOBase):
    """Gives the four libraries one kind of error, and closes the file beneath them."""

    def __init__(self, compressed: IO[bytes], module: str) -> None:
        self._compressed = compressed
        self._plain = import_module(module).open(compressed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._plain.readinto1(buffer))
        except MemoryError:
            raise
        except EOFError:
            raise UnreadableError("it is cut off") from None
        except Exception as error:
            raise UnreadableError(f"it is damaged ({error})") from None

    def close(self) -> None:
        self._plain.close()
        self._compressed.close()
        super().close()
