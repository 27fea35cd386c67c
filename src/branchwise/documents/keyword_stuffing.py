"""Finds passages that repeat keywords in order to win a search."""

import re
from collections import Counter
from functools import lru_cache

from branchwise.documents.passage import Passage
from branchwise.documents.terms import terms

LEAST_STUFFED = 20  # terms
FAVOURITES = 4
STUFFED = 0.4  # of a passage's terms, taken up by its favourites
VARIED = 0.6  # of its terms, distinct: honest prose has more
TERSE = 0.7  # of its words, left once the stop words are dropped
NOT_PROSE = re.compile(r"[|`={]|\d:\d\d|^[ \t]*(?:[-*]|\d+[.)]) ", re.MULTILINE)
SHORT_LINE = 60  # characters: several such make a list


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
