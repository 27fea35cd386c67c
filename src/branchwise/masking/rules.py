"""The rules of `rules.toml`, whose opening comment explains each field."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from branchwise.masking.data import load, regex
from branchwise.masking.values import CHECKS

Span = tuple[int, int]

_CONTEXT = 80  # characters that `if_before` and `unless_before` see
_LONGEST_RESCAN = 200  # A rejected match may hold another. Rescanning longer ones would take quadratic time.
_REST_OF_WORD = re.compile(r"\S{0,1000}")


@dataclass(frozen=True, eq=False)
class Rule:
    """One place where a credential can stand."""

    kind: str
    example: str
    pattern: str
    names: Sequence[str] = ()
    keywords: Sequence[str] = ()
    shapes: Sequence[str] = ()
    lines: Sequence[int] = ()
    reach: int = 300
    block: bool = False
    each: str = ""
    check: str = "literal"
    if_before: str = ""
    unless_before: str = ""

    def find(self, text: str, triggers: Sequence[int]) -> Iterator[Span]:
        """Yield the credentials at or near the given positions, which are in ascending order."""
        if self.lines:
            for start, end in self._windows(text, triggers):
                for match in self._regex.finditer(text, start, end):
                    yield from self._secrets(match)
            return
        done = 0
        for position in triggers:
            if position >= done and (found := self._regex.match(text, position)):
                yield from self._secrets(found)
                if (end := self._span(found)[1]) - position > _LONGEST_RESCAN:
                    done = end

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return regex(self.pattern.replace("<<keyword>>", f"(?:{'|'.join(map(re.escape, self.keywords))})"))

    def _windows(self, text: str, triggers: Sequence[int]) -> Iterator[Span]:
        """Yield the stretches of text around the triggers, joined where they overlap."""
        above, below = self.lines
        start = end = 0
        for position in triggers:
            first, last = max(position - self.reach, 0), position + self.reach
            if first > end or position > end:
                before = text[first:position].rsplit("\n", above + 1)
                first += len(before[0]) + 1 if len(before) > above + 1 else 0
                if first > end:
                    if end:
                        yield start, _end_of_word(text, end)
                    start = first
            after = text[position:last].split("\n", below + 1)
            end = min(last, len(text)) - (len(after[-1]) + 1 if len(after) > below + 1 else 0)
        yield start, _end_of_word(text, end)

    def _span(self, match: re.Match[str]) -> Span:
        return _block_below(match.string, match.end()) if self.block else match.span(match.lastgroup or 0)

    def _secrets(self, match: re.Match[str]) -> Iterator[Span]:
        if self.if_before and not _follows(self.if_before, match):
            return
        for value in regex(self.each).finditer(match.string, *self._span(match)) if self.each else [match]:
            group = value.lastgroup or 0
            if CHECKS[self.check](value[group], value) and not (
                self.unless_before and _follows(self.unless_before, value)
            ):
                yield value.span(group)


@cache
def all_rules() -> list[Rule]:
    """Return the rules in the file's order."""
    return [Rule(kind, **rule) for kind, rules in load("rules")["rules"].items() for rule in rules]


def _follows(pattern: str, match: re.Match[str]) -> bool:
    start = match.start()
    return regex(rf"(?:{pattern})\Z").search(match.string, max(start - _CONTEXT, 0), start) is not None


def _end_of_word(text: str, position: int) -> int:
    return rest.end() if (rest := _REST_OF_WORD.match(text, position)) else position


def _block_below(text: str, position: int) -> Span:
    """Return the lines from `position`, a line's end, that are indented further than that line."""
    line = text[max(position - _LONGEST_RESCAN, 0) : position].rpartition("\n")[2]
    indent = len(line) - len(line.lstrip(" -"))
    block = re.compile(rf"(?:(?:\r?\n)++ {{{indent + 1}}}.*)*+").match(text, position)
    return block.span() if block else (position, position)
