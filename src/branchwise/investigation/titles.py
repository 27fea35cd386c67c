"""Names in a text, and the documents that bear them as titles."""

import re
from itertools import groupby

from branchwise.documents import Passage
from branchwise.investigation.term_overlap import WORD, Terms, terms_of

QUALIFIER = re.compile(r" ?\([^()]*\)$")  # "Mercury (planet)"
JOINTS = frozenset(("of", "the", "de", "la", "du", "da", "van", "von", "bin", "al"))
PIECE = re.compile(rf"(?<!\w)\w\.(?!\w\w)|{WORD.pattern}|\S")  # an initial, a word or a mark
POSSESSIVE = re.compile(r"['\N{RIGHT SINGLE QUOTATION MARK}]s$")


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, such as "Bank of England"."""

    def is_part(piece: re.Match[str]) -> bool:
        return piece[0][0].isupper() or piece[0] in JOINTS

    found = []
    for in_name, pieces in groupby(PIECE.finditer(text), is_part):
        if in_name and (capitals := [each for each in pieces if each[0] not in JOINTS]):
            found.append(POSSESSIVE.sub("", text[capitals[0].start() : capitals[-1].end()]))
    return [name for name in dict.fromkeys(found) if terms_of(name)]


def name_terms(text: str) -> Terms:
    return terms_of(" ".join(names_in(text)))


def is_name_or_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) or terms_of(text) <= name_terms(text)


def bare_title(passage: Passage) -> str:
    return QUALIFIER.sub("", passage.title)


def mention(passage: Passage, text: str) -> re.Match[str] | None:
    """Where the text calls the passage's document by its title, as a name and not as common words."""
    if not terms_of(title := bare_title(passage)):
        return None
    found = re.finditer(rf"(?<!\w){re.escape(title)}(?!\w)", text, re.IGNORECASE)
    return next((each for each in found if not each[0].islower()), None)


def titled_in(text: str, passages: list[Passage]) -> list[Passage]:
    """The first passage of each title that the text mentions, unless only as part of a longer one."""
    spans: dict[tuple[int, int], Passage] = {}
    for passage in sorted(passages, key=lambda each: each.title.casefold() not in text.casefold()):
        if at := mention(passage, text):
            spans.setdefault(at.span(), passage)
    return [
        passage
        for (start, end), passage in spans.items()
        if sum(other[0] <= start and end <= other[1] for other in spans) == 1
    ]
