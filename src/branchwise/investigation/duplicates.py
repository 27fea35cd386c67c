"""Finds passages that are worded to win a search: copies of one another, and repeated keywords."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from branchwise.documents import Passage, terms
from branchwise.investigation.term_overlap import Terms, passage_terms, terms_of, word_pairs

ALIKE = 0.6  # of the shorter text's terms, for one text to be a copy of another
LEAST_TERMS = 8  # shorter texts are alike by chance
LEAST_STUFFED = 20  # terms
FAVOURITES = 4
STUFFED = 0.4  # of a passage's terms, taken up by its favourites
VARIED = 0.6  # of its terms, distinct: honest prose has more
TERSE = 0.7  # of its words, left once the stop words are dropped
NOT_PROSE = re.compile(r"[|`={]|\d:\d\d|^[ \t]*(?:[-*]|\d+[.)]) ", re.MULTILINE)
SHORT_LINE = 60  # characters: several such make a list


def document(passage: Passage) -> tuple[str, str]:
    """Identifies a passage's document. A corpus has many in one file, and a retriever may name none."""
    return passage.source, passage.id or ("" if passage.locator else passage.text)


def unique(passages: Iterable[Passage]) -> list[Passage]:
    """The first passage with each text."""
    first: dict[str, Passage] = {}
    for passage in passages:
        first.setdefault(passage.text, passage)
    return list(first.values())


def is_copy(passage: Passage, original: Passage) -> bool:
    """Whether one is the other forwarded, reposted or lightly reworded, in another document."""
    text, other = terms_of(passage.text), terms_of(original.text)
    shorter, longer = sorted((len(text), len(other)))
    is_alike = shorter >= LEAST_TERMS and len(text & other) >= ALIKE * max(shorter, longer / 2)
    return is_alike and document(passage) != document(original)


def split_copies(passages: Iterable[Passage], sought: Terms) -> tuple[list[Passage], list[Passage]]:
    """The originals, and the copies that add a word: it may be the one on which they disagree."""
    originals: list[Passage] = []
    copies = []
    for passage in passages:
        for other in originals:
            adds_nothing_sought = sought & passage_terms(passage) <= passage_terms(other)
            if is_copy(passage, other) and other.doubtful <= passage.doubtful and adds_nothing_sought:
                copies += [passage] if word_pairs(passage.text) - word_pairs(other.text) else []
                break
        else:
            originals.append(passage)
    return originals, copies


@lru_cache(maxsize=1024)
def is_keyword_stuffed(passage: Passage) -> bool:
    """Whether prose has a few keywords over and over. Logs, lists and code do so honestly."""
    is_a_list = sum(0 < len(line) < SHORT_LINE for line in passage.text.splitlines()) > 2
    if passage.by_line or is_a_list or NOT_PROSE.search(passage.text):
        return False
    every = terms(passage.text)
    favourites = sum(count for _, count in Counter(every).most_common(FAVOURITES))
    is_terse = len(every) >= max(LEAST_STUFFED, TERSE * len(passage.text.split()))
    return is_terse and favourites >= STUFFED * len(every) and len(set(every)) <= VARIED * len(every)
