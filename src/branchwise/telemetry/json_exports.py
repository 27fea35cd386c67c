"""JSON exports that keep many records in nested arrays: the replies of Prometheus, Loki and Jaeger, and OTLP.

Such a file is often a single line, so a `Location` in it counts records, and a citation quotes the record.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from branchwise.files import SourceFile, UnreadableError
from branchwise.search.citation import Citation
from branchwise.telemetry.origins import MOST_QUOTED_LINES, Location, TextFile, quoted

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_NEXT_VALUE = re.compile(r"[^\s,]")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[}\]])')

json_at = json.JSONDecoder().raw_decode


class RecordArray(NamedTuple):
    records: list[Any]
    first: int  # the first record's number in the file, counted from 1
    key: str
    parents: tuple[dict[str, Any], ...]  # the objects around the array, the nearest first

    def inherited(self, key: str) -> Any:
        """The value of `key` in the nearest object around the array that has one, or an empty dict."""
        return next((parent[key] for parent in self.parents if parent.get(key)), {})


class JsonExport(TextFile):
    """Finds the arrays under certain keys, however the export was wrapped or gathered with others."""

    def __init__(self, file: SourceFile, *keys: str) -> None:
        super().__init__(file)
        self.broken = 0  # the lines that were skipped, in an export with a document on each
        self._keys = keys
        self._array_start = re.compile(rf'"(?:{"|".join(keys)})"\s*:\s*(?=\[)')

    def arrays(self) -> Iterator[RecordArray]:
        first = 1
        for _, _, documents in self._parts():
            for key, records, parents in self._arrays_in(documents, ()):
                yield RecordArray(records, first, key, parents)
                first += len(records)

    def cite(self, locations: set[Location]) -> Iterator[tuple[Location, Citation]]:
        last = {each: each.line + min(each.line_count, MOST_QUOTED_LINES) - 1 for each in locations}
        found = dict(self._spans({*last.values(), *(each.line for each in locations)}))
        for location in locations:
            (line, text, start, _), (_, _, _, end) = found[location.line], found[last[location]]
            quote = quoted("\n".join(text[start:end].split("\n")[:MOST_QUOTED_LINES]))
            line += text.count("\n", 0, start)
            column, more = start - text.rfind("\n", 0, start), quote.count("\n")
            locator = f"lines {line}-{line + more}" if more else f"line {line}, character {column}"
            yield location, Citation(self.name, locator, quote)

    def _parts(self) -> Iterator[tuple[int, str, list[Any]]]:
        """The first line, text and documents of each line that is whole JSON, or else of the whole file."""
        self.broken = 0
        opening = (line for line in self.head(5) if line.startswith("{") and self._array_start.search(line))
        if not any(map(_documents_in, opening)):
            text = without_trailing_commas(self.whole())
            if not (documents := _documents_in(text)):
                raise UnreadableError("it is not whole JSON")
            yield 1, text, documents
            return
        for number, line in enumerate(self.lines(), 1):
            if line.startswith("{") and (documents := _documents_in(line)):
                yield number, line, documents
            else:
                self.broken += line.startswith("{")

    def _arrays_in(
        self, node: Any, parents: tuple[dict[str, Any], ...]
    ) -> Iterator[tuple[str, list[Any], tuple[dict[str, Any], ...]]]:
        if isinstance(node, list):
            for child in node:
                yield from self._arrays_in(child, parents)
        elif isinstance(node, dict):
            for key, child in node.items():
                if key in self._keys and isinstance(child, list):
                    yield key, child, (node, *parents)
                else:
                    yield from self._arrays_in(child, (node, *parents))

    def _spans(self, wanted: set[int]) -> Iterator[tuple[int, tuple[int, str, int, int]]]:
        """For each wanted record: its part's first line and text, and where it starts and ends there."""
        number, last = 1, max(wanted)
        for line, text, _ in self._parts():
            end = 0
            while number <= last and (array := self._array_start.search(text, end)):
                records, end = json_at(text, array.end())
                numbers, position = range(number, number + len(records)), array.end() + 1
                for each in numbers if any(each in numbers for each in wanted) else ():
                    start = _BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]
                    position = json_at(text, start)[1]
                    if each in wanted:
                        yield each, (line, text, start, position)
                number += len(records)
            if number > last:
                return


@contextmanager
def read_as(form: str) -> Iterator[None]:
    """Reports JSON that lacks the structure of `form` as an unreadable file."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, LookupError, OverflowError) as error:
        raise UnreadableError(f"it is not laid out as {form} ({error!r})") from None


def without_trailing_commas(text: str) -> str:
    return _STRING_OR_TRAILING_COMMA.sub(r"\1", text) if re.search(r",\s*[}\]]", text) else text


def _documents_in(text: str) -> list[Any]:
    """The JSON values that follow one another in a text; none if any is malformed."""
    documents, end = [], 0
    try:
        while start := _NEXT_VALUE.search(text, end):
            document, end = json_at(text, start.start())
            documents.append(document)
    except ValueError:
        return []
    return documents
