"""Which sources the user trusts less."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import accumulate
from pathlib import Path

from branchwise.errors import InputError
from branchwise.files import PathLike, each_path, find_files


@dataclass(frozen=True, slots=True)
class Distrust:
    names: Sequence[str] = ()  # patterns for sources as citations show them
    places: Sequence[str] = ()  # and for files, wherever they are searched from
    files: frozenset[str] = frozenset()  # the names of those that are being searched

    @classmethod
    def of(
        cls, marks: PathLike | Iterable[PathLike], paths: Sequence[PathLike], *, has_retriever: bool
    ) -> "Distrust":
        """Resolves marks: files, folders or patterns, relative to here or to one of the `paths`."""
        given = each_path(marks)
        if not all(isinstance(mark, str | os.PathLike) and os.fspath(mark) for mark in given):
            raise InputError("Each source to distrust must be a file, a folder or a pattern.")
        roots = [Path(os.path.expanduser(each)).absolute() for each in paths]  # noqa: PTH111 - never raises
        starts = [Path(), *roots, *(root.parent for root in roots if len(roots) > 1)]
        names = [os.fspath(mark) for mark in given]
        places: list[str] = []
        for name in names:
            own = [os.path.realpath(start / os.path.expanduser(name)) for start in starts]  # noqa: PTH111
            if not (has_retriever or cls([name], own).among(paths).files):  # a slip must not leave it trusted
                raise InputError(f"There is nothing to distrust: {name!r} matches none of the sources.")
            places += own
        return cls(names, places)

    def among(self, paths: Sequence[PathLike]) -> "Distrust":
        """The same marks, with the files that they now match under these paths."""
        found = find_files(paths) if self.names else []
        marked = (each.name for each in found if _fits(each.location, self.places) or self(each.name))
        return replace(self, files=frozenset(marked))

    def __call__(self, source: str) -> bool:
        """Whether the source, or an archive that holds it, is marked."""
        holders = accumulate(source.split("/"), "{}/{}".format)
        return not self.files.isdisjoint(holders) or _fits(source, self.names)


def _fits(path: PathLike, patterns: Iterable[str]) -> bool:
    return any(
        fnmatch(os.fspath(path), pattern) or Path(path).is_relative_to(pattern) for pattern in patterns
    )
