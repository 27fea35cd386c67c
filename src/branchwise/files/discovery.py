"""Finds the files under the paths that a user gave."""

import os
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path, PurePath

from branchwise.errors import InputError
from branchwise.files.gitignore import GITIGNORE, IgnoreRules
from branchwise.files.source_file import PathLike, SourceFile
from branchwise.files.text import well_formed
from branchwise.home import indexes_folder
from branchwise.messages import Warn, skipped

DEPENDENCY_FOLDERS = {"node_modules", "bower_components", "site-packages", "__pycache__", "__MACOSX"}
# Virtual environments and build caches go by any name, but label themselves.
GENERATED_FOLDER_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
HIDDEN_PREFIXES = (".", "~$")  # Office keeps "~$name" beside an open document.


def each_path(paths: PathLike | Iterable[PathLike] | None) -> tuple[PathLike, ...]:
    """The paths in an argument that takes none, one or many."""
    return (paths,) if isinstance(paths, str | os.PathLike) else tuple(paths or ())


def find_files(
    paths: Iterable[PathLike], warn: Warn = lambda _: None, *, gitignore: bool = False
) -> list[SourceFile]:
    """Each file once, in order of name. Raises InputError for a path that does not exist.

    With `gitignore`, what a `.gitignore` ignores is left out, unless it is one of the paths.
    """
    roots = sorted({_existing(path) for path in paths})
    found: dict[str, str] = {}
    for root, label in zip(roots, _labels(roots), strict=True):
        real = root.resolve()
        if real.is_dir():
            prefix = f"{label}/" if len(roots) > 1 else ""
            for path, name in _walk(real, prefix, warn, gitignore):
                found.setdefault(path, name)
        else:
            found.setdefault(str(real), label)
    files = (SourceFile(path, well_formed(name)) for path, name in found.items())
    return sorted(files, key=attrgetter("name"))


def stamp_of(path: PathLike) -> str:
    """A string that differs once the file has changed, even if its size and time were put back."""
    try:
        status = os.stat(path)  # noqa: PTH116 - see SourceFile
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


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


def _walk(root: Path, root_prefix: str, warn: Warn, gitignore: bool) -> Iterator[tuple[str, str]]:
    own_indexes = str(indexes_folder().resolve())
    pending = [(str(root), root_prefix, IgnoreRules.above(root) if gitignore else IgnoreRules())]
    links: list[tuple[str, str]] = []
    while pending:
        folder, prefix, rules = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError as error:
            warn(skipped(well_formed(prefix or root.name), error.strerror))
            continue
        if folder != str(root) and any(entry.name in GENERATED_FOLDER_MARKERS for entry in entries):
            continue
        if gitignore and any(entry.name == GITIGNORE for entry in entries):
            rules = rules.with_file(folder)
        for entry in entries:
            if is_ignored_name(entry.name) or rules.ignores(
                entry.path, is_folder=entry.is_dir(follow_symlinks=False)
            ):
                continue
            path, name = entry.path, prefix + entry.name
            if entry.is_symlink():
                links.append((path, name))
            elif entry.is_file():
                yield path, name
            elif entry.is_dir() and path != own_indexes:
                pending.append((path, f"{name}/", rules))
    # Links come last, so that a file is known by its own name where it has one.
    for link, name in links:
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(root):
            warn(skipped(well_formed(name), "it is a link that leads out of the folder"))
        elif not os.path.exists(target):  # noqa: PTH110 - Path.exists raises without permission.
            warn(skipped(well_formed(name), "it is a broken link"))
        elif target.is_file() and not is_ignored_name(target.name):
            yield str(target), name


def is_ignored_name(name: str) -> bool:
    """Whether a file or folder of this name is passed over without a warning."""
    return name.startswith(HIDDEN_PREFIXES) or name in DEPENDENCY_FOLDERS
