"""Whole documents, for a problem that works on all of their text rather than searching it."""

import warnings
from collections.abc import Callable

from branchwise.documents import Passage
from branchwise.documents.readers import documents_among, read
from branchwise.errors import InputError
from branchwise.files import PathLike, UnreadableError, find_files, with_members
from branchwise.messages import skipped


def read_documents(*paths: PathLike, warn: Callable[[str], None] = warnings.warn) -> list[list[Passage]]:
    """The passages of each file, masked and in order. The files come by name, and empty ones are left out."""
    documents = []
    for file in documents_among(with_members(find_files(paths, warn, gitignore=True), warn), warn):
        try:
            passages = read(file, warn)
        except (OSError, UnreadableError) as error:
            raise InputError(f"Cannot read {file.name}: {getattr(error, 'strerror', error)}.") from None
        if passages:
            documents.append(passages)
        else:
            warn(skipped(file.name, "it has no text"))
    return documents
