"""Keeps an index on disk in step with the files that it was made from."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from branchwise.documents import index, index_storage, readers
from branchwise.documents.passage import Passage
from branchwise.errors import InputError
from branchwise.files import PathLike, SourceFile, UnreadableError, find_files, stamp_of
from branchwise.messages import CodedWarning, code_of, partly_read, skipped

MANIFEST = "manifest.json"


class Entry(NamedTuple):
    stamp: str
    warnings: list[str]  # Kept, so that an unreadable file is named on every run without being read again.


def refresh(paths: Sequence[PathLike], rebuild: bool = False) -> tuple[index.Snapshot, list[str]]:
    """The index of these paths as they are now, and warnings about what it lacks."""
    warnings: list[str] = []
    files = readers.documents_among(find_files(paths, warnings.append), warnings.append)
    roots = sorted({str(Path(path).expanduser().resolve()) for path in paths})
    folder = index_storage.folder_for(roots)
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not folder.exists():
            index_storage.prune()
        with index_storage.lock(folder):
            snapshot, entries = _recover(folder, files, {} if rebuild else _trusted_entries(folder))
            index_storage.note_use(folder, roots)
    except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError.
        raise InputError(
            f"The index cannot be written in {folder.parent}: {error}. "
            "If the disk is full, free some space. Set BRANCHWISE_HOME to use another folder."
        ) from error
    return snapshot, warnings + [warning for entry in entries.values() for warning in entry.warnings]


def _recover(
    folder: Path, files: list[SourceFile], known: dict[str, Entry]
) -> tuple[index.Snapshot, dict[str, Entry]]:
    """`_update`, and from nothing if that fails: a disk can spoil a file and leave its stamp as it was."""
    try:
        return _update(folder, files, known)
    except (KeyboardInterrupt, SystemExit, InputError):
        raise
    except BaseException:  # A Rust panic is no Exception.
        shutil.rmtree(folder, ignore_errors=True)  # Half an index is no use, and may be what fills the disk.
        if not known:
            raise
    return _recover(folder, files, {})


def _update(
    folder: Path, files: list[SourceFile], known: dict[str, Entry]
) -> tuple[index.Snapshot, dict[str, Entry]]:
    if not known:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    store = index.open_index(folder)
    # Stamped before reading: a file that changes meanwhile is read again next time.
    stamps = {file.name: stamp_of(file.location) for file in files}
    entries = {name: entry for name, entry in known.items() if entry.stamp == stamps.get(name)}
    if not len(entries) == len(known) == len(files):
        writer = store.writer(num_threads=1)
        for name in known.keys() - entries.keys():
            index.remove_file(writer, name)
        index.add_files(writer, _read([file for file in files if file.name not in entries], stamps, entries))
        writer.commit()
        writer.wait_merging_threads()
        entries = dict(sorted(entries.items()))
        (folder / MANIFEST).write_text(json.dumps({"seal": _seal(folder), "files": _as_json(entries)}))
    return index.Snapshot(store, entries), entries


def _read(
    files: list[SourceFile], stamps: dict[str, str], entries: dict[str, Entry]
) -> Iterator[tuple[str, list[Passage]]]:
    """The passages of each file that can be read. Every file gets its place in `entries`."""
    for file in files:
        name = file.name
        notes: list[str] = []
        try:
            passages = readers.read(file, notes.append)
        except UnreadableError as error:
            entries[name] = Entry(stamps[name], [skipped(name, error)])
        except OSError as error:
            entries[name] = Entry("try again", [skipped(name, error.strerror)])
        else:
            entries[name] = Entry(stamps[name], [partly_read(name, note) for note in notes])
            yield name, passages


def _as_json(entries: dict[str, Entry]) -> dict[str, list[object]]:
    return {
        name: [stamp, *((each, code_of(each)) for each in warnings)]
        for name, (stamp, warnings) in entries.items()
    }


def _trusted_entries(folder: Path) -> dict[str, Entry]:
    """Nothing, unless the index is just as this version of the code left it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["seal"] == _seal(folder):
            return {
                name: Entry(stamp, [CodedWarning(*each) for each in warnings])
                for name, (stamp, *warnings) in manifest["files"].items()
            }
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return {}


def _seal(folder: Path) -> list[str]:
    notes = (MANIFEST, index_storage.ROOTS)
    parts = sorted(path for path in folder.iterdir() if path.name not in notes and path.suffix != ".lock")
    return [_code_version(), *map(stamp_of, parts)]


@cache
def _code_version() -> str:
    """A better reader or masking rule must reach old indexes, with no version number to remember."""
    root = Path(__file__).parents[1]
    paths = (path for package in ("documents", "files", "masking") for path in (root / package).rglob("*"))
    code = b"".join(path.read_bytes() for path in sorted(paths) if path.suffix in (".py", ".toml"))
    return hashlib.sha256(code + version("tantivy").encode()).hexdigest()
