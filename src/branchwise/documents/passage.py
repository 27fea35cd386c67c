"""A stretch of a source, and how to quote from it."""

import re
from dataclasses import dataclass

from branchwise.documents import layout
from branchwise.search.citation import Citation, numbered

_RANGE = re.compile(r"(?P<prefix>(?:.*, )?)(?P<unit>line|row)s (?P<first>\d+)-(?P<last>\d+)")


@dataclass(frozen=True, slots=True)
class Passage:
    """What a search returns. A retriever of your own needs to fill in only `text`."""

    text: str
    source: str = "retriever"
    locator: str = ""
    title: str = ""
    id: str = ""  # A corpus record's own id.
    by_line: bool = False  # Logs, code and tables are read a line at a time, not as prose.
    doubtful: bool = False  # It deserves less trust than the other sources.
    date: str = ""  # Of its file, as its name or its opening gives it.

    def cite(self, start: int = 0, end: int | None = None) -> Citation:
        """Quotes `text[start:end]`, with the locator's lines or rows narrowed to it."""
        start, end, _ = slice(start, end).indices(len(self.text))
        start, end = layout.trimmed(self.text, start, end)
        if self.by_line and "\n" in self.text[start:end]:  # or its first line would stand out of line
            start = layout.indented(self.text, start)
        quote, locator = self.text[start:end], self.locator
        whole = _RANGE.fullmatch(locator)
        if quote and whole and int(whole["last"]) - int(whole["first"]) == self.text.count("\n"):
            first = int(whole["first"]) + self.text.count("\n", 0, start)
            locator = whole["prefix"] + numbered(whole["unit"], first, quote)
        return Citation(self.source, locator, quote)

    def sentences(self) -> list[tuple[int, int]]:
        """The spans worth quoting: sentences, list items, rows and log lines, but not headings."""
        return list(layout.sentences(self.text, self.by_line))
