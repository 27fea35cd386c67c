"""Citations, and their numbering in an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Citation:
    """A quotation and its place in a source. A result numbers its citations: e1, e2, ..."""

    source: str
    locator: str
    quote: str
    id: str = ""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.source, self.locator)))


class Footnotes:
    """Numbers citations in the order of their first use."""

    def __init__(self) -> None:
        self._numbered: dict[Citation, Citation] = {}

    def add(self, citations: Iterable[Citation]) -> list[str]:
        """Return the ids of `citations`, numbering those that are new."""
        ids = []
        for citation in dict.fromkeys(citations):
            fresh = replace(citation, id=f"e{len(self._numbered) + 1}")
            ids.append(self._numbered.setdefault(citation, fresh).id)
        return ids

    def marks(self, citations: Iterable[Citation]) -> str:
        """Like `add`, but return the ids as they appear in an answer: [e1][e2]."""
        return "".join(f"[{each}]" for each in self.add(citations))

    @property
    def citations(self) -> list[Citation]:
        return list(self._numbered.values())


def numbered(unit: str, first: int, text: str) -> str:
    """The locator of a text whose first line has this number: "line 12" or "lines 12-18"."""
    last = first + text.count("\n")
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"
