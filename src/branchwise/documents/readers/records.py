"""JSON Lines: a corpus with one passage a record, or a log of anything else."""

import json
from collections.abc import Iterator
from typing import Any

from branchwise.documents.chunking import split_record
from branchwise.documents.passage import Passage
from branchwise.documents.readers.json_text import json_passages
from branchwise.documents.readers.passages import as_title
from branchwise.files import Warn, decode, well_formed
from branchwise.masking import mask

TEXT_KEYS = ("text", "contents", "content", "page_content")
ID_KEYS = ("id", "_id")
_CORPUS_KEYS = {*ID_KEYS, "title", "metadata"}


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    lines = decode(data).split("\n")
    for index, line in enumerate(lines):
        if record := _corpus_record(line):
            lines[index] = ""
            name, title = as_title(_first(record, ID_KEYS)), as_title(_first(record, ("title",)))
            locator = f"line {index + 1}, id {name}" if name else f"line {index + 1}"
            for text in split_record(mask(well_formed(_first(record, TEXT_KEYS)))):
                yield Passage(text, source, locator, title, name)
    # Log records, banners, tracebacks and half-written lines are searched line by line.
    yield from json_passages(lines, source)


def _corpus_record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or not _first(record, TEXT_KEYS).strip():
        return None
    return record if len(record) == 1 or record.keys() & _CORPUS_KEYS else None


def _first(record: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((str(record[key]) for key in keys if isinstance(record.get(key), str | int | float)), "")
