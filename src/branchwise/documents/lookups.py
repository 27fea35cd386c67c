"""The ways to look something up in the sources. Each reads only the masked index, and is bounded in size."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Literal, get_args
from urllib.parse import unquote

from branchwise.documents.passage import Passage
from branchwise.documents.sources import Sources
from branchwise.errors import InputError
from branchwise.files import listed, split_suffix

Action = Literal["search", "match", "regex", "read", "follow", "list"]

SEARCHED = 6  # passages
MATCHED = 20  # passages
MOST_NAMES = 200
WHOLE_FILE = 24_000  # characters
AROUND = 6_000  # characters
LONGEST_TARGET = 2_000  # characters
LINES = re.compile(r"\b(?:line|row|page|slide)s? (\d+)(?:-(\d+))?")


@dataclass(frozen=True, slots=True)
class Lookup:
    """One thing to look up.

    | action | target | source |
    | search | words | one file to keep to, or all |
    | match, regex | an exact string or a regular expression, in any case | the same |
    | read | nothing for the start, or the line number or exact text to read around | the file |
    | follow | a link's target | the file that holds the link |
    | list | a part of the files' names or a glob pattern, or nothing for all | |
    """

    action: Action
    target: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        if self.action not in get_args(Action):
            raise InputError(f"The action must be one of {', '.join(get_args(Action))}, not {self.action!r}.")

    @classmethod
    def around(cls, passage: Passage) -> "Lookup":
        """Reads the passage's file around it or, if its place has no number, from the start."""
        return cls("read", place[1] if (place := LINES.search(passage.locator)) else "", passage.source)

    def __str__(self) -> str:
        target = f'"{self.target}"' if self.target else ""
        return " ".join(filter(None, (self.action, target, target and self.source and "in", self.source)))


def note(text: str) -> Passage:
    """A lookup's own remark, such as a count or why it failed. It has no source, and cannot be cited."""
    return Passage(text, source="")


async def perform(lookup: Lookup, sources: Sources) -> list[Passage]:
    """The passages that the lookup finds, after any note. One that cannot be made gives a note alone."""
    target = lookup.target[:LONGEST_TARGET]
    try:
        if lookup.action == "search" and not lookup.source:
            return await sources.search(target, SEARCHED)
        if not (names := await sources.names()):
            raise InputError("These sources have no files: they can only be searched.")
        if lookup.action == "list":
            return [_listing(names, target)]
        if lookup.action == "follow":
            path, _, anchor = unquote(target).partition("#")
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(lookup.source), path))
            name = _named(names, beside, path.lstrip("./")) if path else _named(names, lookup.source)
            return _read(await sources.passages(name), anchor.replace("-", " "), may_miss=True)
        if lookup.action == "read":
            return _read(await sources.passages(_named(names, lookup.source or names[0])), target)
        source = _named(names, lookup.source) if lookup.source else None
        if lookup.action == "search":
            return await sources.search(target, SEARCHED, source=source)
        return await _matches(sources, target, lookup.action == "regex", source)
    except InputError as error:
        return [note(str(error))]


async def everything(sources: Sources, characters: int) -> list[Passage]:
    """Every passage of every file, or none if there is a retriever too or more than that many characters."""
    passages: list[Passage] = []
    for name in [] if sources.retriever else await sources.names():
        passages += await sources.passages(name)
        if _length(passages) > characters:
            return []
    return passages


def _named(names: list[str], *spellings: str) -> str:
    """The one file that a spelling names: in full, by the end of its path, or without its suffix."""
    for wanted in filter(None, spellings):
        stem = split_suffix(wanted)[0]
        for fitting in (
            [name for name in names if name == wanted],
            [name for name in names if f"/{wanted}".endswith(f"/{name}") or name.endswith(f"/{wanted}")],
            [name for name in names if f"/{split_suffix(name)[0]}".endswith(f"/{stem}")],
        ):
            if len(fitting) > 1:
                raise InputError(f"{wanted} could be {listed(fitting, 10)}.")
            if fitting:
                return fitting[0]
    raise InputError(f"No file among the sources is named {spellings[-1]!r}.")


def _listing(names: list[str], pattern: str) -> Passage:
    fitting = [name for name in names if fnmatch(name.casefold(), f"*{pattern.casefold()}*")]
    return note(f"{len(fitting)} files: {listed(fitting, MOST_NAMES)}")


async def _matches(sources: Sources, pattern: str, regex: bool, source: str | None) -> list[Passage]:
    found = await sources.grep(pattern, 50 * MATCHED, regex=regex, source=source)
    by_file: dict[str, list[Passage]] = {}
    for passage in found.passages:
        by_file.setdefault(passage.source, []).append(passage)
    # Every file's first match comes before any file's second, so that one file cannot fill the list.
    in_turns = sorted(
        (turn, place, each) for place, some in enumerate(by_file.values()) for turn, each in enumerate(some)
    )
    shown = [passage for *_, passage in in_turns[:MATCHED]]
    counts = listed([f"{name} ({count})" for name, count in found.files.items()], MOST_NAMES)
    total = f"{'' if found.complete else 'At least '}{found.count} matches in {len(found.files)} files"
    return [
        note(f"{total}. {len(shown)} of their {found.passage_count} passages are shown. {counts}"),
        *shown,
    ]


def _read(passages: list[Passage], place: str, *, may_miss: bool = False) -> list[Passage]:
    """The passages around a line or a text, or else those from the start of the file."""
    centre = next((at for at, each in enumerate(passages) if place and _holds(each, place)), None)
    if centre is None and place and not may_miss:
        raise InputError(f"{place!r} is not in that file.")
    first = last = centre or 0
    room = WHOLE_FILE if centre is None else AROUND
    while _length(passages[first : last + 1]) < room and (first or last + 1 < len(passages)):
        first, last = max(first - 1, 0), min(last + 1, len(passages) - 1)
    shown = passages[first : last + 1]
    if len(shown) == len(passages):
        return shown
    extent = f"This is from {shown[0].locator} to {shown[-1].locator}."
    return [note(f"{extent} The file ends at {passages[-1].locator}."), *shown]


def _holds(passage: Passage, place: str) -> bool:
    if place.isdecimal() and (span := LINES.search(passage.locator)):
        return int(place) <= int(span[2] or span[1])  # the first such passage is the nearest
    return " ".join(place.casefold().split()) in " ".join(passage.text.casefold().split())


def _length(passages: list[Passage]) -> int:
    return sum(len(each.text) for each in passages)
