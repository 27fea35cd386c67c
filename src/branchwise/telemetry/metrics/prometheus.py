"""Reads the reply to a Prometheus range query."""

import json
import re
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from branchwise.files import UnreadableError
from branchwise.search.citation import Citation
from branchwise.telemetry.origins import Location, TextFile
from branchwise.telemetry.recording import Series, series_of
from branchwise.telemetry.tables.reader import labelled

_SAMPLE = re.compile(r'\[\s*"?\d[\d.eE+]*"?\s*,\s*[^\[\],]+\]')


class RangeQuery(TextFile):
    """A reply is often one line, so a location here counts samples, and the quote is the sample."""

    def series(self) -> Iterator[Series]:
        text, numbers = self.whole(), count(1)
        try:
            for result in _results(json.loads(text)):
                labels = {key: str(label) for key, label in result.get("metric", {}).items()}
                component, metric, more = labelled(labels.pop("__name__", ""), labels, self.name)
                samples = result["values"]
                times, values = ([float(sample[at] or "nan") for sample in samples] for at in (0, 1))
                yield series_of(
                    component, metric, self, times, values, [next(numbers) for _ in samples], 0, **more
                )
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            raise UnreadableError(f"it is not a whole reply to a range query ({error})") from None

    def cite(self, locations: set[Location]) -> Iterator[tuple[Location, Citation]]:
        text, wanted = self.whole(), {location.line for location in locations}
        samples = enumerate(islice(_SAMPLE.finditer(text), max(wanted)), 1)
        found = {at: sample for at, sample in samples if at in wanted}
        for location in locations:
            start, end = found[location.line].span()
            first, last = (text.count("\n", 0, offset) + 1 for offset in (start, end))
            column = start - text.rfind("\n", 0, start)
            locator = f"line {first}, character {column}" if first == last else f"lines {first}-{last}"
            yield location, Citation(self.name, locator, text[start:end])


def _results(node: object) -> Iterator[dict[str, Any]]:
    """Finds the series however the reply was wrapped, unwrapped or gathered with others."""
    if isinstance(node, dict) and "values" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _results(child)
