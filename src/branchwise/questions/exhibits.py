"""Passages as a model sees them: each under a label that stays the same for the whole run."""

import re
from collections.abc import Callable, Iterable
from operator import attrgetter

from branchwise.documents import Passage

LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,500}\)")  # dear in tokens, and says nothing
LABEL = re.compile(r"\[p\d+\]")  # within a passage, it would pass for the start of another
LONGEST_PASSAGE = 4000
LONGEST_TITLE = 100


class Exhibits:
    def __init__(self) -> None:
        self._labels: dict[Passage, str] = {}

    def label(self, passage: Passage) -> str:
        return self._labels.setdefault(passage, f"p{len(self._labels) + 1}")

    def labelled(self, passages: Iterable[Passage]) -> dict[str, Passage]:
        """In the order first shown, so that a prompt starts as the last did and finds its prefix cached."""
        found = {self.label(passage): passage for passage in passages}
        return {label: found[label] for label in self._labels.values() if label in found}


def shown(
    exhibits: dict[str, Passage], text_of: Callable[[Passage], str] = attrgetter("text")
) -> tuple[str, ...]:
    return tuple(
        f"[{label}] {_heading(each)}{LABEL.sub('', tidy(text_of(each)[:LONGEST_PASSAGE]))}"
        for label, each in exhibits.items()
    )


def places(passages: Iterable[Passage]) -> list[dict[str, str]]:
    """For a result's details."""
    return [
        {"id": each.id, "source": each.source, "locator": each.locator} for each in dict.fromkeys(passages)
    ]


def first(passages: Iterable[Passage], characters: int) -> list[Passage]:
    """As many as it takes to fill that much reading."""
    taken = []
    for passage in passages:
        if characters <= 0:
            break
        taken.append(passage)
        characters -= len(passage.text)
    return taken


def tidy(text: str) -> str:
    return " ".join(LINK_TARGET.sub("", text).split())


def _heading(passage: Passage) -> str:
    title = tidy(passage.title)[:LONGEST_TITLE]
    return f"({title}) " if title and title[:20] not in passage.text[:200] else ""
