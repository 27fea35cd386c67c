"""The files under the paths that a user gave, and their text."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from operator import attrgetter
from pathlib import Path, PurePath
from typing import NamedTuple

from branchwise.errors import InputError
from branchwise.home import indexes_folder

PathLike = str | os.PathLike[str]
Warn = Callable[[str], None]

MEGABYTE = 1_000_000
DEPENDENCY_FOLDERS = {"node_modules", "bower_components", "site-packages", "__pycache__", "__MACOSX"}
# Virtual environments and build caches go by any name, but label themselves.
GENERATED_FOLDER_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
HIDDEN_PREFIXES = (".", "~$")  # Office keeps "~$name" beside an open document.
# A log's colours, bells and backspaces would make it look binary.
TERMINAL_CODES = bytes.maketrans(b"\a\b\f\x1b", b"    ")
_BINARY_CODES = bytes({*range(32)} - {*b"\t\n\v\r"})
_UNREAD = (
    *("Skipped ", "Read part of ", "There is no readable text"),
    *("Could not read ", "There was no time to read", "Found nothing with a time"),  # diagnose's
)


class UnreadableError(InputError):
    """One file cannot be read. The message is the reason alone, without the file's name."""


class SourceFile(NamedTuple):
    location: PathLike  # Making a Path costs more than asking whether its file has changed.
    name: str  # As citations show it: relative to the folder given, with forward slashes.

    @property
    def path(self) -> Path:
        return Path(self.location)


def each_path(paths: PathLike | Iterable[PathLike] | None) -> tuple[PathLike, ...]:
    """For an argument that takes one path or many."""
    return (paths,) if isinstance(paths, str | os.PathLike) else tuple(paths or ())


def find_files(paths: Iterable[PathLike], warn: Warn = lambda _: None) -> list[SourceFile]:
    """Each file once, in order of name. Raises InputError for a path that does not exist."""
    roots = sorted({_existing(path) for path in paths})
    found: dict[str, str] = {}
    for root, label in zip(roots, _labels(roots), strict=True):
        real = root.resolve()
        if real.is_dir():
            prefix = f"{label}/" if len(roots) > 1 else ""
            for path, name in _walk(real, prefix, warn):
                found.setdefault(path, name)
        else:
            found.setdefault(str(real), label)
    files = (SourceFile(path, well_formed(name)) for path, name in found.items())
    return sorted(files, key=attrgetter("name"))


def stamp_of(path: PathLike) -> str:
    """Differs once the file has changed, even by an edit that put its size and modification time back."""
    try:
        status = os.stat(path)  # noqa: PTH116 - see SourceFile
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def read_text(path: str | Path, megabytes: int = 1) -> str:
    """From a file of at most that size, in any common encoding or, for the string "-", from stdin."""
    name = Path(os.path.expanduser(path))  # noqa: PTH111 - Path raises on an unknown user
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else name.open("rb") as file:
            data = file.read(megabytes * MEGABYTE + 1)
        if len(data) > megabytes * MEGABYTE:
            raise UnreadableError(f"it is over {megabytes} MB")
        return decode(data)
    except (OSError, UnreadableError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def encoding_of(data: bytes) -> str:
    """Raises UnreadableError for bytes that are not text."""
    calmed = data.translate(TERMINAL_CODES)
    if len(calmed.translate(None, _BINARY_CODES)) == len(data):
        with suppress(UnicodeDecodeError):  # Other encodings are all but never valid as UTF-8.
            return "utf-8-sig" if data.decode().startswith("\ufeff") else "utf-8"

    import chardet

    encoding = chardet.detect(calmed, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise UnreadableError("it is not text")
    return encoding


def decode(data: bytes) -> str:
    """Text in any common encoding, with "\\n" ending its lines. Raises UnreadableError for other bytes."""
    text = data.decode(encoding_of(data), errors="replace")
    # Among "\n" lines a lone "\r" redraws a progress bar; counting it would shift every line number.
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def well_formed(text: str) -> str:
    """File names, arguments and JSON can hold lone surrogates, which cannot be stored or printed."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def split_suffix(name: str) -> tuple[str, str]:
    """The name without its suffix, and that suffix in lower case."""
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 - several times as fast
    return stem, suffix.lower()


def tells_of_unread(warning: str) -> bool:
    """Whether a run's warning says that some of its sources went unread."""
    return warning.startswith(_UNREAD)


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _existing(given: PathLike) -> Path:
    path = os.path.expanduser(given)  # noqa: PTH111 - Path would read "" as the current folder.
    if not (os.path.isdir(path) or os.path.isfile(path)):  # noqa: PTH112, PTH113
        raise InputError(f"There is no file or folder at {path!r}.")
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps the name that the user knows.


def _labels(roots: list[Path]) -> list[str]:
    """The shortest endings that tell the roots apart."""
    depth = 1
    while len({root.parts[-depth:] for root in roots}) < len(roots):
        depth += 1
    return [PurePath(*root.parts[-depth:]).as_posix() for root in roots]


def _walk(root: Path, root_prefix: str, warn: Warn) -> Iterator[tuple[str, str]]:
    own_indexes = str(indexes_folder().resolve())
    pending = [(str(root), root_prefix)]
    links: list[tuple[str, str]] = []
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError as error:
            warn(f"Skipped {well_formed(prefix or root.name)}: {error.strerror}.")
            continue
        if folder != str(root) and any(entry.name in GENERATED_FOLDER_MARKERS for entry in entries):
            continue
        for entry in entries:
            if _is_skipped(entry.name):
                continue
            path, name = entry.path, prefix + entry.name
            if entry.is_symlink():
                links.append((path, name))
            elif entry.is_file():
                yield path, name
            elif entry.is_dir() and path != own_indexes:
                pending.append((path, f"{name}/"))
    # Links come last, so that a file is known by its own name where it has one.
    for link, name in links:
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(root):
            warn(f"Skipped {well_formed(name)}: it is a link that leads out of the folder.")
        elif not os.path.exists(target):  # noqa: PTH110 - Path.exists raises without permission.
            warn(f"Skipped {well_formed(name)}: it is a broken link.")
        elif target.is_file() and not _is_skipped(target.name):
            yield str(target), name


def _is_skipped(name: str) -> bool:
    return name.startswith(HIDDEN_PREFIXES) or name in DEPENDENCY_FOLDERS
