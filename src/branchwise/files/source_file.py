"""One file to read, on disk or inside an archive."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path

from branchwise.files import compression
from branchwise.files.limits import LARGEST_FILE, refuse_over

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Read it through `open` or `read_bytes`: nothing is at the path of an archive's member."""

    location: PathLike  # Making a Path costs more than asking whether its file has changed.
    name: str  # As citations show it: relative to the folder given, with forward slashes.
    content: bytes | None = field(default=None, repr=False, compare=False)  # a member's, held in memory
    member_modified: float = 0.0

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def plain_name(self) -> str:
        """The last part of its name, less any suffix of compression: "app.log" for "web/app.log.gz"."""
        name = self.name.rpartition("/")[2]
        stem, suffix = split_suffix(name)
        return stem if suffix in compression.SUFFIXES else name

    @property
    def suffix(self) -> str:
        """The suffix of its format, in lower case: ".csv" for "A.CSV.gz"."""
        return split_suffix(self.plain_name)[1]

    @property
    def size(self) -> int:
        """Its bytes as stored."""
        return self.path.stat().st_size if self.content is None else len(self.content)

    @property
    def modified(self) -> float:
        """When it last changed, in seconds since the epoch."""
        return self.path.stat().st_mtime if self.content is None else self.member_modified

    def open(self) -> io.BufferedReader:
        """A stream of its contents, decompressed. Raises OSError, and UnreadableError at any damage."""
        raw = io.FileIO(self.location) if self.content is None else io.BytesIO(self.content)
        return compression.decompressed(io.BufferedReader(raw))

    def read_bytes(self) -> bytes:
        """All that `open` gives. Raises UnreadableError if that is over the limit for one file."""
        if (data := self.content) is None:
            with io.FileIO(self.location) as file:  # A buffer would double the time for a small file.
                refuse_over(LARGEST_FILE, os.fstat(file.fileno()).st_size, "it is")
                data = file.readall()
        if compression.is_compressed(data):
            with compression.decompressed(io.BufferedReader(io.BytesIO(data))) as stream:
                return read_up_to(LARGEST_FILE, stream, "unpacked, it is")
        refuse_over(LARGEST_FILE, len(data), "it is")
        return data


def read_up_to(limit: int, stream: io.BufferedIOBase, subject: str) -> bytes:
    """The rest of the stream. `read(limit)` would allocate the whole limit for the smallest file."""
    parts, size = [], 0
    while part := stream.read(1 << 16):
        refuse_over(limit, size := size + len(part), subject)
        parts.append(part)
    return b"".join(parts)


def split_suffix(name: str) -> tuple[str, str]:
    """The name without its suffix, and that suffix in lower case."""
    stem, _, suffix = name.rpartition(".")  # several times as fast as `splitext`
    return (stem, f".{suffix.lower()}") if stem and "/" not in suffix else (name, "")
