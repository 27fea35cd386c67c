"""Limits on the size of a file, checked before any parser sees it."""

import io
from zipfile import ZipFile

from branchwise.errors import InputError

MEGABYTE = 1_000_000
LARGEST_FILE = 100 * MEGABYTE
LARGEST_UNPACKED = 200 * MEGABYTE
LARGEST_MARKUP = 30 * MEGABYTE  # A parsed tree takes tens of times the space of its markup.

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # Office wraps an encrypted document in its older container.


class UnreadableError(InputError):
    """One file cannot be read. The message is the reason alone, without the file's name."""


def refuse_over(limit: int, size: int, subject: str) -> None:
    """Raises UnreadableError if `size` is over `limit`. `subject` begins the message, as in "it is"."""
    if size > limit:
        raise UnreadableError(f"{subject} larger than the limit of {limit // MEGABYTE} MB")


def checked_archive(data: bytes, largest_markup: int = LARGEST_MARKUP) -> ZipFile:
    """Opens an Office file or EPUB. Raises UnreadableError if it is encrypted or too large."""
    if not data:
        raise UnreadableError("it is empty")
    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableError("it is encrypted, or in an older Office format")
    archive = ZipFile(io.BytesIO(data))
    parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise UnreadableError("it is encrypted")
    refuse_over(LARGEST_UNPACKED, sum(part.file_size for part in parts), "unpacked, it is")
    markup = sum(part.file_size for part in parts if part.filename.lower().endswith(("ml", ".htm", ".rels")))
    refuse_over(largest_markup, markup, "unpacked, its markup is")
    return archive
