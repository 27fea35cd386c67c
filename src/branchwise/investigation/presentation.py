"""Passages as a model is shown them: with their file's name, title and date, and their own layout."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import PurePath

from branchwise.documents import Passage
from branchwise.investigation.citations import holds
from branchwise.investigation.duplicates import document, is_copy
from branchwise.investigation.hypotheses import Observation
from branchwise.llm.profile import Profile
from branchwise.search.citation import Citation

MOST_READING = 6  # times the profile's reading
LABEL = re.compile(r"\[(p\d+)\]")  # within a passage, it would pass for the start of another
LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,500}\)")
LONGEST_TITLE = 100


def within(passages: Iterable[Passage], characters: int) -> list[Passage]:
    """The first passages, as many as it takes to fill that much reading."""
    taken = []
    for passage in passages:
        if characters <= 0:
            break
        taken.append(passage)
        characters -= len(passage.text)
    return taken


def labelled(passages: Sequence[Passage]) -> dict[str, Passage]:
    return {f"p{number}": passage for number, passage in enumerate(passages, 1)}


def in_full(passages: Sequence[Passage]) -> tuple[str, ...]:
    """Each passage under its label and its place, for a model that cites by label. Copies are marked."""
    shown, originals = [], dict[str, Passage]()
    for label, passage in labelled(passages).items():
        copied = next((name for name, other in originals.items() if is_copy(passage, other)), None)
        originals |= {} if copied else {label: passage}
        about = passage.source, passage.locator, passage.title[:LONGEST_TITLE], passage.date
        heading = ", ".join(filter(None, (*about, copied and f"worded much like {copied}")))
        shown.append(f"[{label}] " + LABEL.sub(r"(\1)", f"{heading}\n{passage.text}\n"))
    return tuple(shown)


def for_reading(
    observations: Sequence[Observation],
    new: Sequence[Observation],
    quoted: Sequence[Citation],
    profile: Profile,
) -> tuple[list[Passage], list[str]]:
    """The passages that a model has room for, and the text that shows them after the lookups' notes.

    What was quoted comes first, then what is `new`, and then the rest, since a small window cuts the end off.
    """
    every = [each for _, found in observations for each in found if each.source]
    relied_on = [each for each in every if any(holds(each, quote) for quote in quoted)]
    in_turns = (each for each in chain(*zip_longest(*(found for _, found in new))) if each and each.source)
    room = profile.reading * (MOST_READING if profile.trusted else 1)
    kept = {*within(dict.fromkeys(chain(relied_on, in_turns, reversed(every))), room)}
    in_order = chain(relied_on, *(found for _, found in new), every)  # a file reads from top to bottom
    passages = [each for each in dict.fromkeys(in_order) if each in kept]
    notes = [
        f"({lookup}: {each.text})\n" for lookup, found in observations for each in found if not each.source
    ]
    return passages, [*notes, *in_full(passages)]


def file_stem(passage: Passage) -> str:
    """The name of a passage's file, less its folder and suffix. A record among others in a file has none."""
    return "" if passage.id else PurePath(passage.source).stem


def in_brief(passages: Sequence[Passage]) -> tuple[str, ...]:
    """Each document's excerpts under one short heading, for a model that reads slowly."""
    shown = []
    for name in dict.fromkeys(map(document, passages)):
        first, *_ = excerpts = [each for each in passages if document(each) == name]
        text = LINK_TARGET.sub("", "\n".join(each.text for each in excerpts))
        stem = file_stem(first)
        is_date = first.date and not any(map(str.isalpha, stem))
        about = first.title[:LONGEST_TITLE] or ("" if is_date else stem)
        heading = ", ".join(filter(None, (about, first.date)))
        shown.append(f"# {heading}\n{text}\n" if heading else text)
    return tuple(shown)
