"""Which sources the user trusts less."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from branchwise.errors import InputError
from branchwise.evidence.files import PathLike, find_files


class Distrust:
    """Each of `marks` is a file, a folder, or a pattern such as "forum/*" for the names in citations."""

    def __init__(
        self,
        marks: PathLike | Iterable[PathLike] = (),
        paths: Sequence[PathLike] = (),
        *,
        has_retriever: bool = False,
    ) -> None:
        given = [marks] if isinstance(marks, str | os.PathLike) else list(marks)
        if not all(isinstance(mark, str | os.PathLike) and os.fspath(mark) for mark in given):
            raise InputError("Each source to distrust must be a file, a folder or a pattern.")
        self._marks = [os.fspath(mark) for mark in given]
        self._files: set[str] = set()
        files = find_files(paths, lambda _: None) if given else []
        for mark in self._marks:
            place = Path(os.path.realpath(os.path.expanduser(mark)))  # noqa: PTH111 - it never raises
            marked = {
                each.name for each in files if each.path.is_relative_to(place) or _fits(each.name, mark)
            }
            if not (marked or has_retriever):  # a slip of the keys must not leave it trusted
                raise InputError(f"There is nothing to distrust: {mark!r} matches none of the sources.")
            self._files |= marked

    def __call__(self, source: str) -> bool:
        return source in self._files or any(_fits(source, mark) for mark in self._marks)


def _fits(source: str, mark: str) -> bool:
    return fnmatchcase(source, mark) or f"{source}/".startswith(f"{mark.rstrip('/')}/")
