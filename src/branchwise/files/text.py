"""Turns bytes into text."""

import io
import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path

from branchwise.errors import InputError
from branchwise.files.limits import MEGABYTE, UnreadableError
from branchwise.files.source_file import SourceFile

SAMPLE_BYTES = 1 << 16

# A log that was truncated under its writer, or open during a crash, has a run of NULs where text once was.
_SHORTEST_HOLE = bytes(16)
_HOLE = re.compile(_SHORTEST_HOLE + b"+")
# A log's colours, bells and backspaces would make it look binary.
_TERMINAL_CODES = bytes.maketrans(b"\a\b\f\x1b", b"    ")


def decode(data: bytes) -> str:
    """Text in any common encoding, with "\\n" ending its lines. Raises UnreadableError for other bytes."""
    if b"\0" in data:
        data = _HOLE.sub(b"", data)
    text = data.decode(_encoding(data), errors="replace")
    # Among "\n" lines a lone "\r" redraws a progress bar; counting it would shift every line number.
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def open_text(file: SourceFile) -> io.TextIOWrapper:
    """A stream of the lines that `decode` would give, for a file of any size. Each keeps its line ending."""
    with _past_hole(file) as stream:
        sample = _HOLE.sub(b"", stream.read(SAMPLE_BYTES))
    newline = "\r" if b"\r" in sample and b"\n" not in sample else "\n"
    encoding = _encoding(sample.rpartition(b"\n")[0] or sample)  # The sample may end inside a character.
    return io.TextIOWrapper(_past_hole(file), encoding, "replace", newline)


def read_text(path: str | Path, megabytes: int = 1) -> str:
    """The text of a file of at most that size or, for the string "-", of stdin. Raises InputError."""
    name = Path(os.path.expanduser(path))  # noqa: PTH111 - Path raises on an unknown user
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else name.open("rb") as file:
            data = file.read(megabytes * MEGABYTE + 1)
        if len(data) > megabytes * MEGABYTE:
            raise UnreadableError(f"it is over {megabytes} MB")
        return decode(data)
    except (OSError, UnreadableError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def well_formed(text: str) -> str:
    """The text with lone surrogates escaped. File names and JSON can hold them, and they cannot be stored."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _encoding(data: bytes) -> str:
    """chardet takes UTF-8 with one torn character for a code page, and would double the time to index."""
    text = data.decode(errors="replace")
    damage = text.count("\ufffd") + max(text.count("\0") - len(text) // 1000, 0)
    if damage * 10 <= len(data) - len(text):  # Other encodings all but never form its longer characters.
        return "utf-8-sig"

    import chardet

    found = chardet.detect(data.translate(_TERMINAL_CODES), max_bytes=len(data) + 1, prefer_superset=True)
    if found["encoding"] is None:
        raise UnreadableError("it is not text")
    return found["encoding"]


def _past_hole(file: SourceFile) -> io.BufferedReader:
    stream = file.open()
    try:
        if stream.peek().startswith(_SHORTEST_HOLE):
            while (ahead := stream.peek()).startswith(b"\0"):
                stream.read(len(ahead) - len(ahead.lstrip(b"\0")))
    except BaseException:
        stream.close()
        raise
    return stream
