"""Parses a golden set's file, JSON Lines or CSV, into records."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from branchwise.errors import InputError
from branchwise.files import read_text

Record = dict[str, Any]

MOST_MEGABYTES = 100
LINES_ABOVE_HEADER = 20
OTHER_NAMES = {"choice": "choices", "source": "sources", "alias": "aliases", "tag": "tags"}


def read_records(path: Path) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number. Keys are normalised, and empty values dropped."""
    text = read_text(path, MOST_MEGABYTES)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r"\s*(\[\s*)?\{", text)
    for line, pairs in (_from_json if is_json else _from_table)(text, path):
        record: Record = {}
        for name, value in pairs:
            key = _key(name)
            is_given = value not in (None, "", []) or (key == "answer" and value is None)
            if key and is_given and record.setdefault(key, value) != value:
                raise InputError(f"{path}, line {line}: {key} is given twice.")
        if record:
            yield line, record


def _from_json(text: str, path: Path) -> Iterator[tuple[int, Iterable[tuple[str, Any]]]]:
    if text.lstrip().startswith("["):
        raise InputError(f"{path} is one JSON list. Put each case on a line of its own, as `jq -c .[]` does.")
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip().lstrip("\N{BYTE ORDER MARK}")):
            continue
        try:
            record = json.loads(line, parse_float=Decimal)  # an answer of 1.50 keeps its spelling
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "it is too large")
            raise InputError(f"{path}, line {number} is not one whole JSON object: {why}.") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number} must be one JSON object, with a case's fields.")
        yield number, record.items()


def _from_table(text: str, path: Path) -> Iterator[tuple[int, Iterable[tuple[str, Any]]]]:
    if not text.strip():
        return
    above, delimiter = _find_header(text, path)
    lines = islice(io.StringIO(text), above, None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        header, start = next(rows), start + 1
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                advice = f"Quote a cell that holds {delimiter!r}."
                raise InputError(f"{path}, line {start} has more cells than the header. {advice}")
            if row != header:
                yield start, zip(header, map(str.strip, row), strict=False)
            start = above + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start} is not CSV: {error}.") from None


def _find_header(text: str, path: Path) -> tuple[int, str]:
    """Return the number of lines above the header, and its delimiter."""
    for above, line in enumerate(islice(io.StringIO(text), LINES_ABOVE_HEADER)):
        for delimiter in ",;\t|":
            if "question" in (_key(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return above, delimiter
    raise InputError(f"{path} is neither JSON Lines nor a table with a column named question.")


def _key(name: str) -> str:
    key = re.sub(r"[\s-]+", "_", name.strip().lower())
    return OTHER_NAMES.get(key, key)
