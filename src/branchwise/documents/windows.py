"""Cuts passages into windows of a few sentences, and joins chosen windows into excerpts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from branchwise.documents.passage import Passage

WINDOW = 280  # characters: a sentence and enough of its neighbours to say who and what it is about
LABELLED = re.compile(r"[^\n:]{1,40}: ")


class Window(NamedTuple):
    passage: Passage
    start: int
    end: int

    @property
    def body(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def text(self) -> str:
        return f"{self.passage.title}\n{self.body}".strip()


def windows_of(passage: Passage) -> list[Window]:
    """Runs of whole sentences that cover the passage. Longer ones overlap by a sentence."""
    spans = passage.sentences() or [(0, len(passage.text))]
    windows, first = [], 0
    while True:
        last = first
        while last + 1 < len(spans) and spans[last][1] - spans[first][0] < WINDOW:
            last += 1
        start = spans[first][0]
        windows.append(Window(passage, from_speaker(passage, start), min(spans[last][1], start + 4 * WINDOW)))
        if last + 1 == len(spans):
            return list(dict.fromkeys(windows))
        first = last if last > first + 1 else last + 1


def from_speaker(passage: Passage, start: int) -> int:
    """Where a sentence's line starts, if that is near and says who is speaking. Or else its own start."""
    line = passage.text.rfind("\n", 0, start) + 1
    return line if LABELLED.match(passage.text, line) and start - line <= 2 * WINDOW else start


def excerpts(windows: Sequence[Window], characters: int) -> list[Passage]:
    """The first windows that fit, and at least two, as passages. Those that touch are joined."""
    taken: dict[Passage, list[tuple[int, int]]] = {}
    for count, (passage, start, end) in enumerate(windows):
        trial = taken | {passage: _joined(passage, [*taken.get(passage, ()), (start, end)])}
        if count > 1 and sum(end - start for spans in trial.values() for start, end in spans) > characters:
            break
        taken = trial
    quotes = ((passage, passage.cite(*span)) for passage, spans in taken.items() for span in spans)
    return [replace(passage, text=each.quote, locator=each.locator) for passage, each in quotes]


def _joined(passage: Passage, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and not any(map(str.isalnum, passage.text[joined[-1][1] : start])):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
