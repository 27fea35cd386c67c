"""Finds passages that are copies of one another, so that they count once."""

from collections.abc import Iterable

from branchwise.documents import Passage
from branchwise.investigation.term_overlap import Terms, passage_terms, terms_of, word_pairs

ALIKE = 0.6  # of the shorter text's terms, for one text to be a copy of another
LEAST_TERMS = 8  # shorter texts are alike by chance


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
