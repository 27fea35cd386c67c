"""Runs the rules of `places/`, which has one file for each kind of place where credentials stand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from branchwise.masking.data import FOLDER, load, regex
from branchwise.masking.values import CHECKS

Span = tuple[int, int]

_CONTEXT = 80  # characters that `if_before` and `unless_before` see
_LONGEST_RESCAN = 200  # A rejected match may hold another. Rescanning longer ones would take quadratic time.
_REST_OF_WORD = re.compile(r"\S{0,1000}")


@dataclass(frozen=True, eq=False)
class MaskingRule:
    """One place where a credential can stand: a trigger, a pattern, and a check of what it finds.

    Attributes:
        example: A text with its credential in «». The tests run it.
        pattern: A verbose regular expression that ignores case. The credential is the last named group to
            match, or else all of it. `<<name>>` is from `fragments.toml` or `harmless.toml`. Bound each
            repeat that a failure can follow.
        names: Triggers, as classes of `names.toml`. The pattern is matched at the end of the name.
        keywords: Triggers, as text in any case. The pattern is matched at their start, and may call them
            `<<keyword>>`.
        shapes: Triggers in which A is any capital, a any small letter, 0 any digit and ! any of !#$@^. The
            marks .:- stand for themselves, and a blank for anything else. The pattern is searched
            for in the word that has the shape.
        lines: Search this many lines above and below the trigger, instead of matching at it.
        reach: The most characters that `lines` covers on either side.
        block: Take the lines indented below the match, instead of the match.
        each: Hide only this pattern's matches in what was found.
        check: The function of `values.py` that the credential must pass, or "none".
        if_before: A pattern that must end where the match starts.
        unless_before: A pattern that must not.
    """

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
        if self.lines or self.shapes:
            for start, end in self._windows(text, triggers) if self.lines else _words(text, triggers):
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
def all_rules() -> list[MaskingRule]:
    """Return the rules of every file in `places/`."""
    kinds = sorted(path.stem for path in FOLDER.glob("places/*.toml"))
    return [MaskingRule(**rule) for kind in kinds for rule in load(f"places/{kind}")["rule"]]


def _follows(pattern: str, match: re.Match[str]) -> bool:
    start = match.start()
    return regex(rf"(?:{pattern})\Z").search(match.string, max(start - _CONTEXT, 0), start) is not None


def _words(text: str, positions: Sequence[int]) -> Iterator[Span]:
    """Yield the stretch between blanks that holds each position, once."""
    end = 0
    for position in positions:
        if position >= end:
            earliest = max(position - _CONTEXT, end)
            end = _end_of_word(text, position)
            yield max(text.rfind(" ", earliest, position), earliest), end


def _end_of_word(text: str, position: int) -> int:
    return rest.end() if (rest := _REST_OF_WORD.match(text, position)) else position


def _block_below(text: str, position: int) -> Span:
    """Return the lines from `position`, a line's end, that are indented further than that line."""
    line = text[max(position - _LONGEST_RESCAN, 0) : position].rpartition("\n")[2]
    indent = len(line) - len(line.lstrip(" -"))
    block = re.compile(rf"(?:(?:\r?\n)++ {{{indent + 1}}}.*)*+").match(text, position)
    return block.span() if block else (position, position)
