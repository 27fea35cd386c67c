"""Splits an answer into prose and preformatted blocks, such as maps, grids, tables and diffs."""

import re
from itertools import groupby
from statistics import median
from typing import NamedTuple

from branchwise.search.result import Result

_SPACED = re.compile(r"^[ \t]|\t|\w  +\S|^@@ |^\S(?: \S){2,}$", re.MULTILINE)
_CITED = re.compile(r"\[e\d+\]")
_PROSE_WIDTH = 80


class AnswerPart(NamedTuple):
    """Part of an answer. If `is_laid_out`, its spacing must be kept."""

    text: str
    is_laid_out: bool


def answer_parts(result: Result) -> list[AnswerPart]:
    """Return the parts of a result's text, or none if it only repeats the choice."""
    said = result.text
    if said == result.choice or not said.strip():
        return []
    if "\n" not in said:
        return [AnswerPart(said, False)]
    paragraphs = filter(str.strip, said.split("\n\n"))
    return [AnswerPart("\n\n".join(run).rstrip(), kind) for kind, run in groupby(paragraphs, _is_laid_out)]


def _is_laid_out(paragraph: str) -> bool:
    is_prose = _CITED.search(paragraph) or median(map(len, paragraph.splitlines())) > _PROSE_WIDTH
    return not is_prose and bool(_SPACED.search(paragraph))
