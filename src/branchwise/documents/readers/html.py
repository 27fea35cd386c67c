"""Web pages, and the formats that are HTML inside. Their lines mean nothing to a reader; headings do."""

import re
from collections.abc import Iterator

from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert

from branchwise.documents.chunking import Piece
from branchwise.documents.layout import FRONT_MATTER
from branchwise.documents.passage import Passage
from branchwise.documents.readers.text import passages
from branchwise.files import UnreadableError, Warn, decode
from branchwise.files.limits import LARGEST_MARKUP, refuse_over

DEEPEST = 1024

# A quote should read as the page does, without link targets or marks for emphasis.
_OPTIONS = ConversionOptions(
    strip_tags=["a", "b", "strong", "i", "em", "u", "mark"],
    skip_images=True,
    compact_tables=True,
    max_depth=DEEPEST,
    preprocessing=PreprocessingOptions(remove_forms=False),  # some sites put the whole page in one
)
# XHTML may close these at once. Read as HTML, each would stay open and swallow the page.
_CLOSED_AT_ONCE = re.compile(r"(?i)<(?:title|script|style|textarea|iframe)\b[^<>]*+(?<=/)>")
_EXPONENT = re.compile(r"(?i)(?<=\d)(?=<sup>[-\u2212]?\d)")  # or ten cubed would read as 103


def read(data: bytes, source: str, warn: Warn) -> list[Passage]:
    refuse_over(LARGEST_MARKUP, len(data), "its markup is")
    return with_text(list(html_passages(decode(data), source, warn)))


def html_passages(html: str, source: str, warn: Warn, title: str = "", within: str = "") -> Iterator[Passage]:
    def locate(piece: Piece) -> str:
        return within + (f"section {piece.section}" if piece.section else f"paragraph {piece.paragraph}")

    page = convert(_EXPONENT.sub("^", _CLOSED_AT_ONCE.sub("", html)), _OPTIONS)
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for warning in page.warnings):
        warn(f"{within}markup nested deeper than the limit of {DEEPEST:,} levels was left out")
    text = page.content or ""
    if metadata := FRONT_MATTER.match(text):
        text = text[metadata.end() :]
    return passages(text.strip(), source, locate, title or page.metadata.document.title or "")


def with_text(found: list[Passage]) -> list[Passage]:
    """A document of pictures alone must not pass for one that was read."""
    if not found:
        raise UnreadableError("it holds no text")
    return found
