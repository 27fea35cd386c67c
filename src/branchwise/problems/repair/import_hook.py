"""Redirects imports from the user's project to its temporary copy.

This file is installed as `sitecustomize` for the Python that runs the tests, which may be an old version.
Without it, an editable install would import the unpatched code.
"""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any


class ImportRedirect:
    def __init__(self, original: str, copy: str) -> None:
        self._original = original + os.sep
        self._copy = copy + os.sep

    def moved(self, path: str) -> str:
        """Return the copy's version of `path`, or `path` itself if it was not copied."""
        real = os.path.realpath(path) + os.sep
        twin = (self._copy + real[len(self._original) :]).rstrip(os.sep)
        return twin if real.startswith(self._original) and os.path.lexists(twin) else path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, found), None)
        if spec and spec.has_location and spec.origin and self.moved(spec.origin) != spec.origin:
            return spec_from_file_location(name, self.moved(spec.origin))
        return spec


if __name__ == "sitecustomize":
    redirect = ImportRedirect(os.environ["BRANCHWISE_ORIGINAL"], os.environ["BRANCHWISE_COPY"])
    sys.path[:] = map(redirect.moved, sys.path)
    sys.meta_path.insert(0, redirect)
