"""The indented "Key: value" text of `kubectl describe`, as a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from branchwise.telemetry.kubernetes import notation, tables
from branchwise.telemetry.kubernetes.blocks import OutputBlock
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.origins import Location

_KEY = re.compile(r"(.*?):(?:\s+|$)")


@dataclass(slots=True)
class Entry:
    """One line and those indented under it. An entry that is not there is false, and reads as empty."""

    block: OutputBlock | None = None
    index: int = 0
    end: int = 0
    text: str = ""
    key: str = ""
    value: str = ""
    children: list["Entry"] = field(default_factory=list)

    def __getitem__(self, key: str) -> "Entry":
        return next((child for child in self.children if child.key == key), _MISSING)

    def __iter__(self) -> Iterator["Entry"]:
        return iter(self.children)

    def __bool__(self) -> bool:
        return self.block is not None

    @property
    def location(self) -> Location | None:
        return self.block.location(self.index, self.end - self.index) if self.block else None

    @property
    def values(self) -> list[str]:
        """Its value, and each line that continues it."""
        lines = self.block.lines[self.index + 1 : self.end] if self.block else []
        return [each for each in (self.value, *map(str.strip, lines)) if each not in notation.NOTHING]

    def holding(self, data: object) -> Field | None:
        """`data` as a field that was read here; None if there is no such entry."""
        return Field.of(data, self.location) if self and data is not None else None

    def scalar(self) -> Field | None:
        return self.holding(" ".join(self.values))

    def labels(self) -> Field | None:
        return self.holding(notation.labels(" ".join(self.values)))

    def pairs(self) -> Field | None:
        return self.holding({child.key: child.scalar() for child in self})

    def match(self, pattern: str) -> Field | None:
        """What the pattern's first group finds in its value."""
        return self.holding(found[1]) if (found := re.search(pattern, self.value)) else None

    def rows(self) -> Iterator[tuple[tables.Row, Location]]:
        """The table under it."""
        if self.block and self.children:
            first = self.children[0].index
            for index, row in tables.rows(self.block.lines[first : self.end]):
                yield row, self.block.location(first + index)


_MISSING = Entry()


def outline(block: OutputBlock) -> Entry:
    root = Entry(block, 0, len(block.lines))
    stack = [(-1, root)]
    for index, line in enumerate(block.lines):
        if not (text := line.lstrip()):
            continue
        key = _KEY.match(text)
        entry = Entry(block, index, index + 1, text, *((key[1], text[key.end() :]) if key else ("", "")))
        indent = len(line) - len(text)
        while stack[-1][0] >= indent:
            stack.pop()
        stack[-1][1].children.append(entry)
        for _, above in stack[1:]:
            above.end = index + 1
        stack.append((indent, entry))
    return root
