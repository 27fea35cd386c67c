"""Text that objects are read from, held in memory so that any part of it can be cited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from branchwise.masking import mask
from branchwise.search.citation import Citation, numbered
from branchwise.telemetry.origins import LONGEST_QUOTE, MOST_QUOTED_LINES, Location

CONTEXT_LINES = 40  # masked with a quote, since what shows a value to be a credential may stand apart from it
_COLOURS = re.compile(r"\x1b\[[\d;]*[mK]")


@dataclass(slots=True, eq=False)
class OutputBlock:
    """A run of a file's lines: all of them, or one table, one object or one log."""

    name: str
    lines: list[str]
    first_line: int = 1

    @classmethod
    def of(cls, name: str, lines: list[str], first_line: int = 1) -> "OutputBlock":
        """From lines as a terminal or a web page may have left them."""
        return cls(name, [_COLOURS.sub("", line).replace("\xa0", " ").rstrip() for line in lines], first_line)

    def part(self, start: int, end: int) -> "OutputBlock":
        return OutputBlock(self.name, self.lines[start:end], self.first_line + start)

    def location(self, index: int = 0, line_count: int = 1) -> Location:
        """That of `self.lines[index]` and the lines after it."""
        return Location(self, self.first_line + index, line_count)

    def cite(self, locations: set[Location]) -> Iterator[tuple[Location, Citation]]:
        for location in locations:
            start, count = location.line - self.first_line, min(location.line_count, MOST_QUOTED_LINES)
            before = min(start, CONTEXT_LINES)
            masked = mask("\n".join(self.lines[start - before : start + count + CONTEXT_LINES])).split("\n")
            quote = "\n".join(masked[before : before + count])[:LONGEST_QUOTE].rstrip()
            yield location, Citation(self.name, numbered("line", location.line, quote), quote)
