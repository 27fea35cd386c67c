"""Splits a text into statements: its sentences, tables and code blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import branchwise as bw

SAME = 0.75  # the share of a statement's terms that another must have in order to say the same
FEWEST_TERMS = 3  # a shorter statement, such as "None.", means something else under each heading
FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
DENIAL = re.compile(r"\b(?:no|not|never|nor|cannot|without)\b|n['\u2019]t\b")
CODE_OR_TABLE = re.compile(r"^ *(```|~~~)[^`\n]*\n(?s:.*?)^ *\1[`~]* *$|^\|.*(?:\n\|.*)*", re.MULTILINE)
FENCE = re.compile(r"^ *(?:```|~~~)[^`\n]*$", re.MULTILINE)
FRONT_MATTER = re.compile(r"\A---\n((?:.+\n)+?)---$", re.MULTILINE)
HEADING = re.compile(r"^#{1,6} +[\d. ]*(.*)", re.MULTILINE)  # without its number
EMPTY_ITEM = r"^ *(?:[-*+]|\d+[.)]) +\n"
BLANK_LINES = r" *\n{3,}"


@dataclass(frozen=True, slots=True)
class SourceStatement:
    """One sentence, table or code block, with the features by which it is compared."""

    quote: str
    source: str
    start: int
    heading: str  # the last before it, if any
    wording: str  # for prose, normalised in case, spacing and closing punctuation
    terms: frozenset[str]
    figures: frozenset[str]
    denies: bool

    @property
    def stands_alone(self) -> bool:
        """Whether it is long enough to mean the same under any heading."""
        return len(self.terms) >= FEWEST_TERMS

    def resembles(self, other: "SourceStatement") -> bool:
        """Return whether `other` has most of this statement's terms."""
        return len(self.terms & other.terms) >= SAME * len(self.terms)

    def is_said_by(self, other: "SourceStatement") -> bool:
        """Return whether `other` has most of its terms, all of its figures, and the same polarity."""
        return self.resembles(other) and self.figures <= other.figures and self.denies == other.denies


def statements(text: str, source: str = "") -> list[SourceStatement]:
    prose = CODE_OR_TABLE.sub(lambda block: "\n" * len(block[0]), text)  # every position stays the same
    blocks = [block.span() for block in CODE_OR_TABLE.finditer(text)]
    headings = [(0, ""), *((each.start(), each[1].strip()) for each in HEADING.finditer(prose))]
    found = []
    for start, end in sorted(blocks + bw.Passage(prose).sentences()):
        quote, heading = text[start:end], [words for at, words in headings if at <= start][-1]
        wording = quote.strip() if (start, end) in blocks else " ".join(quote.casefold().split()).rstrip(".;")
        terms = frozenset(bw.terms(FIGURE.sub(" ", wording)) or [wording])
        figures, denies = frozenset(FIGURE.findall(wording)), bool(DENIAL.search(wording))
        found.append(SourceStatement(quote, source, start, heading, wording, terms, figures, denies))
    return found


def union(texts: Sequence[str]) -> str:
    """Concatenate `texts`, dropping the statements that an earlier one has."""
    seen: set[str] = set()
    kept = []
    for text in texts:
        found = statements(text)
        for each in reversed(found):
            if each.wording in seen and each.stands_alone:
                text = text[: each.start] + text[each.start + len(each.quote) :].lstrip(" ")
        seen.update(each.wording for each in found)
        kept.append(_replace_in_prose(EMPTY_ITEM, "", text + "\n"))
    return _replace_in_prose(BLANK_LINES, "\n\n", "\n".join(kept)).strip()


def _replace_in_prose(pattern: str, replacement: str, text: str) -> str:
    either = re.compile(f"{CODE_OR_TABLE.pattern}|(?P<prose>{pattern})", re.MULTILINE)
    return either.sub(lambda found: replacement if found["prose"] else found[0], text)


def text_of(passages: Sequence[bw.Passage]) -> str:
    """Join a document's passages into one text, and close any code fence that it leaves open."""
    text = passages[0].text + "".join(_gap(*pair) + pair[1].text for pair in pairwise(passages))
    text = FRONT_MATTER.sub(r"\1", text)  # in the middle of a document it is mere text
    unclosed = FENCE.search(CODE_OR_TABLE.sub("", text))
    return f"{text}\n{unclosed[0].strip()[:3]}" if unclosed else text


def _gap(first: bw.Passage, second: bw.Passage) -> str:
    if first.locator.startswith("line") and second.locator.startswith("line"):
        ends, starts = (re.findall(r"\d+", each.locator) for each in (first, second))
        return "\n" * min(int(starts[0]) - int(ends[-1]), 2) or " "
    return "\n" if second.by_line or second.text.startswith("|") else "\n\n"
