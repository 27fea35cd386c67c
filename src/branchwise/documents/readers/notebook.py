"""Jupyter notebooks: each cell's source, and the text of its outputs."""

import json
from collections.abc import Iterator
from typing import Any

from branchwise.documents.passage import Passage
from branchwise.documents.readers import json_text
from branchwise.documents.readers.html import html_text
from branchwise.documents.readers.passages import at_lines, passages, within
from branchwise.files import Warn, decode


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    text = decode(data)
    try:
        cells = json.loads(text)["cells"]
    except (ValueError, LookupError, TypeError):  # a merge conflict, or a format from before 2015
        yield from json_text.json_passages(text.split("\n"), source)
        return
    for number, cell in enumerate(cells, 1):
        is_prose = cell.get("cell_type") == "markdown"
        written = passages(_joined(cell.get("source")), source, at_lines, by_line=not is_prose)
        yield from within(f"cell {number}", written)
        printed = "\n".join(_output_text(each, warn).rstrip("\n") for each in cell.get("outputs", ()))
        yield from passages(printed, source, f"cell {number}, output", by_line=True)


def _output_text(output: dict[str, Any], warn: Warn) -> str:
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or [f"{output.get('ename')}: {output.get('evalue')}"])
    forms = output.get("data", {})
    if "text/html" in forms and (shown := html_text(_joined(forms["text/html"]), warn)[0]):
        return shown
    return _joined(output.get("text") or forms.get("text/markdown") or forms.get("text/plain"))


def _joined(text: str | list[str] | None) -> str:
    """The format stores a text whole, or as a list of its lines."""
    return "".join(text or "")
