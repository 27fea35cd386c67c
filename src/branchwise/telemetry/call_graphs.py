"""Reads call graphs that are written as arrows or as JSON. Those in tables are read with the tables."""

import json
import re
from collections.abc import Iterator

_ARROW = re.compile(r'\s*(?:[-*] )?"?([\w.:/-]*\w)"?\s*(?:-+>|→|calls|depends on)\s*([^\[;(]+)')
_OBJECT_OF_LISTS = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*\[\s*["\]]')


def calls_in_line(line: str) -> Iterator[tuple[str, str]]:
    """Each caller and callee in a line such as "web -> orders, stock -> db"."""
    if arrow := _ARROW.match(line):
        callers = [arrow[1]]
        for hop in re.split(r"-+>|→", arrow[2]):
            callees = [name.strip(' ".{}') for name in re.split(r",| and ", hop)]
            yield from ((a, b) for a in callers for b in callees if b and " " not in b)
            callers = callees


def calls_in_json(text: str) -> list[tuple[str, str]] | None:
    """The calls in an object that lists each caller's callees, or None if the text is anything else."""
    if not _OBJECT_OF_LISTS.match(text):
        return None
    try:
        graph = json.loads(text)
    except ValueError:
        return None
    if not all(map(_are_names, graph.values())):
        return None
    return [(caller, callee) for caller, callees in graph.items() for callee in callees]


def _are_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
