"""Reads the members of zip and tar archives into memory. Nothing is unpacked onto the disk."""

import io
import posixpath
import stat
import sys
from calendar import timegm
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

from branchwise.files.compression import decompressed
from branchwise.files.discovery import is_ignored_name
from branchwise.files.limits import LARGEST_UNPACKED, UnreadableError, refuse_over
from branchwise.files.source_file import SourceFile
from branchwise.files.text import well_formed
from branchwise.messages import Warn, partly_read, skipped

SUFFIXES = frozenset({".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"})
DEEPEST = 3  # archives within archives
MOST_MEMBERS = 100_000


class _LimitError(UnreadableError):
    """Ends the reading of the outermost archive."""


class _Entry(NamedTuple):
    name: str
    modified: float
    open: Callable[[], IO[bytes]]  # good until the next entry is asked for


def is_archive(file: SourceFile) -> bool:
    return file.suffix in SUFFIXES


def with_members(files: Iterable[SourceFile], warn: Warn) -> list[SourceFile]:
    """The files, with each archive replaced by its members, named as in "logs.zip/web/error.log".

    What cannot be read is named in a warning. The members that come before any damage or limit are kept.
    """
    return [each for file in files for each in (_Unpacker(warn).unpack(file) if is_archive(file) else [file])]


class _Unpacker:
    """Reads one archive and those within it, under one set of limits."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._members: dict[str, SourceFile] = {}  # A later entry replaces an earlier one of its name.
        self._size = self._count = 0

    def unpack(self, archive: SourceFile) -> list[SourceFile]:
        try:
            self._add_members(archive, depth=1)
        except _LimitError as limit:
            self._warn((partly_read if self._members else skipped)(archive.name, limit))
        return [self._members[name] for name in sorted(self._members)]

    def _add_members(self, archive: SourceFile, depth: int) -> None:
        before = len(self._members)
        try:
            for entry in self._entries(archive):
                if (count := self._count + 1) > MOST_MEMBERS:
                    raise _LimitError(f"it has more members than the limit of {MOST_MEMBERS:,}")
                self._count = count
                if entry and (member := self._member(archive, entry)):
                    self._add(member, depth)
        except _LimitError:
            raise
        except Exception as error:  # Each library fails in its own way.
            self._warn((partly_read if len(self._members) > before else skipped)(archive.name, _why(error)))

    def _add(self, member: SourceFile, depth: int) -> None:
        if not is_archive(member):
            self._members[member.name] = member
        elif depth < DEEPEST:
            self._add_members(member, depth + 1)
        else:
            self._warn(skipped(member.name, f"it is nested deeper than the limit of {DEEPEST} archives"))

    def _member(self, archive: SourceFile, entry: _Entry) -> SourceFile | None:
        path = posixpath.normpath("/" + well_formed(entry.name).replace("\\", "/")).lstrip("/")
        if any(map(is_ignored_name, path.split("/"))):
            return None
        name, parts = f"{archive.name}/{path}", []
        try:
            with decompressed(io.BufferedReader(entry.open())) as stream:  # type: ignore[arg-type]
                while part := stream.read1(1 << 16):
                    self._charge(len(part))
                    parts.append(part)
        except _LimitError:
            raise
        except Exception as error:
            self._warn((partly_read if parts else skipped)(name, _why(error)))
            if not parts:
                return None
        return SourceFile(f"{archive.location}/{path}", name, b"".join(parts), entry.modified)

    def _charge(self, size: int) -> None:
        self._size += size
        try:
            refuse_over(LARGEST_UNPACKED, self._size, "unpacked, it is")
        except UnreadableError as error:
            raise _LimitError(str(error)) from None

    def _entries(self, archive: SourceFile) -> Iterator[_Entry | None]:
        """None stands for a folder or a link, which counts towards the limit on members all the same."""
        with archive.open() as stream:
            if archive.suffix != ".zip":
                yield from _tar_entries(stream)
            else:
                yield from _zip_entries(stream if stream.seekable() else io.BytesIO(archive.read_bytes()))


def _zip_entries(stream: IO[bytes]) -> Iterator[_Entry | None]:
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile  # which can read members compressed with Zstandard

    def opened(info: zipfile.ZipInfo) -> IO[bytes]:
        if info.flag_bits & 1:
            raise UnreadableError("it is encrypted")
        return archive.open(info)

    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            year, month, *rest = info.date_time  # All are 0 where no date was recorded.
            modified = timegm((year, min(max(month, 1), 12), *rest))
            is_file = not info.is_dir() and not stat.S_ISLNK(info.external_attr >> 16)
            yield _Entry(info.filename, modified, partial(opened, info)) if is_file else None


def _tar_entries(stream: IO[bytes]) -> Iterator[_Entry | None]:
    import tarfile

    with tarfile.open(fileobj=_Capped(stream), mode="r|") as archive:  # type: ignore[call-overload]
        for info in archive:
            yield _Entry(info.name, info.mtime, partial(archive.extractfile, info)) if info.isfile() else None


class _Capped:
    """A tar's headers, and the members that are passed over, must be unpacked too."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size = stream, 0

    def read(self, size: int) -> bytes:
        self._size += size
        refuse_over(LARGEST_UNPACKED, self._size // 2, "unpacked, it is")
        return self._stream.read(size)


def _why(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, NotImplementedError):
        return "its method of compression is not supported"
    return (
        getattr(error, "strerror", None)
        or f"it is damaged, or not what its name says ({type(error).__name__})"
    )
