"""Finds the files under a user's paths, opens archives and compressed files, and decodes text."""

from branchwise.files.archives import with_members
from branchwise.files.discovery import GENERATED_FOLDER_MARKERS, each_path, find_files, stamp_of
from branchwise.files.limits import MEGABYTE, UnreadableError
from branchwise.files.source_file import PathLike, SourceFile, split_suffix
from branchwise.files.text import decode, open_text, read_text, well_formed
from branchwise.messages import Warn, listed

__all__ = [
    "GENERATED_FOLDER_MARKERS",
    "MEGABYTE",
    "PathLike",
    "SourceFile",
    "UnreadableError",
    "Warn",
    "decode",
    "each_path",
    "find_files",
    "listed",
    "open_text",
    "read_text",
    "split_suffix",
    "stamp_of",
    "well_formed",
    "with_members",
]
