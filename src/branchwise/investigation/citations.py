"""Checks a model's quotes and figures against the sources, and writes claims out with their citations."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, permutations

from branchwise.documents import Passage
from branchwise.investigation.hypotheses import Claim
from branchwise.search.citation import Citation, Footnotes

MOST_QUOTED_WORDS = 200
LARGEST_COUNT = 12  # sources often write these out in words, or list so many things
WORD_OR_HAN = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
ELLIPSIS = re.compile(r"\.\.\.|\N{HORIZONTAL ELLIPSIS}")
FIGURE = re.compile(r"(\d{1,2}):(\d\d)(?::\d\d)?|\d{1,3}(?:,\d{3})+(?!\d)|\d{1,18}(?:\.\d{1,9})?")
MOST_OPERANDS = 12  # among more figures, nearly any small number is the difference of some two
OWN_MARKS = re.compile(r"\s*[\[(][ep]\d+(?:, ?[ep]\d+)*[\])]")  # they would pass for ours
ENDINGS = (".", "!", "?", '"', "\N{IDEOGRAPHIC FULL STOP}")


def tidy(text: str) -> str:
    """A model's text on one line, without marks that look like citations."""
    return " ".join(OWN_MARKS.sub("", text).split())


def holds(passage: Passage, quote: Citation) -> bool:
    """Whether the quote was taken from this passage."""
    return passage.source == quote.source and quote.quote in passage.text


def find_quote(quote: str, passages: Iterable[Passage]) -> Citation | None:
    """Cite the first passage that has the quote's words in order, whatever their case and punctuation."""
    patterns = [_pattern(words) for piece in ELLIPSIS.split(quote) if (words := WORD_OR_HAN.findall(piece))]
    for passage in passages if patterns else ():
        found: list[re.Match[str]] = []
        for pattern in patterns:
            if match := pattern.search(passage.text, found[-1].end() if found else 0):
                found.append(match)
        if len(found) == len(patterns):
            return _whole_sentences(passage, found[0].start(), found[-1].end())
    return None


def _pattern(words: list[str]) -> re.Pattern[str]:
    between = r"(?:\]\([^()\s]*\))?[\W_]*"  # a reader leaves a link's target out
    body = between.join(map(re.escape, words[:MOST_QUOTED_WORDS]))
    # Whole words only. Scripts without spaces have no such bounds.
    start, end = (
        bound * word.isascii() for bound, word in (("(?<![a-z0-9])", words[0]), ("(?![a-z0-9])", words[-1]))
    )
    return re.compile(start + body + end, re.IGNORECASE)


def _whole_sentences(passage: Passage, start: int, end: int) -> Citation:
    """Half a sentence can say the opposite of the whole."""
    touched = [span for span in passage.sentences() if span[0] < end and start < span[1]]
    return passage.cite(min(chain([start], *touched)), max(chain([end], *touched)))


def figures_in(text: str) -> set[float]:
    """The numbers in a text. A time of day counts as its minutes since midnight, and as its two parts."""
    found: set[float] = set()
    for match in FIGURE.finditer(text):
        if match[1]:
            found |= {int(match[1]) * 60 + int(match[2]), int(match[1]), int(match[2])}
        else:
            found.add(float(match[0].replace(",", "")))
    return found


def figures_of(passages: Iterable[Passage]) -> set[float]:
    """The numbers in some passages, their titles and their files' names."""
    return figures_in(" ".join(f"{each.source} {each.title} {each.date} {each.text}" for each in passages))


def are_counts(figures: set[float]) -> bool:
    """Whether the figures are all small whole numbers, which code cannot find among the sources' digits."""
    return figures <= set(range(LARGEST_COUNT + 1))


def follow_from(figures: set[float], quotes: Sequence[Citation]) -> bool:
    """Whether each figure is the sum or the difference of two that are quoted."""
    quoted = figures_in(" ".join(each.quote for each in quotes))
    pairs = permutations(quoted, 2) if len(quoted) <= MOST_OPERANDS else ()
    return figures <= {round(result, 9) for one, other in pairs for result in (one + other, one - other)}


def cited(claims: Iterable[Claim], notes: Footnotes) -> str:
    """The claims as prose, each followed by the marks of its quotes."""

    def sentence(claim: Claim) -> str:
        text = claim.text if claim.text.endswith(ENDINGS) else f"{claim.text}."
        return " ".join(filter(None, (text, "(inferred)" * claim.inferred, notes.marks(claim.quotes))))

    return " ".join(map(sentence, claims))
