"""Web pages, and the formats that are HTML inside. Passages are located by their headings."""

import re
from collections.abc import Iterator

from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert

from branchwise.documents.chunking import Chunk
from branchwise.documents.layout import FRONT_MATTER
from branchwise.documents.passage import Passage
from branchwise.documents.readers.html_tables import with_spans_filled
from branchwise.documents.readers.passages import passages
from branchwise.files import UnreadableError, Warn, decode
from branchwise.files.limits import LARGEST_MARKUP, refuse_over

DEEPEST = 1024
MOST_SELECTORS = 100

_STRUCK = ["s", "del", "strike", '[style*="line-through"]', '[style*="LINE-THROUGH"]']
_STRIKES_OUT = re.compile(r"(?i)<(?:s|del|strike)[\s>]|line-through")
_STYLE_SHEET = re.compile(r"(?is)<style\b[^<>]*+>([^<]*+)")
_PLAIN_SELECTOR = re.compile(r"\w*[.#][A-Za-z_][\w-]*")  # not one that holds only on hover, say
# XHTML may close these at once. Read as HTML, each would stay open and swallow the page.
_CLOSED_AT_ONCE = re.compile(r"(?i)<(?:title|script|style|textarea|iframe)\b[^<>]*+(?<=/)>")
_EXPONENT = re.compile(r"(?i)(?<=\d)(?=<sup>[-\u2212]?\d)")  # or ten cubed would read as 103


def read(data: bytes, source: str, warn: Warn) -> list[Passage]:
    refuse_over(LARGEST_MARKUP, len(data), "its markup is")
    return with_text(list(html_passages(decode(data), source, warn)))


def html_passages(html: str, source: str, warn: Warn, title: str = "", within: str = "") -> Iterator[Passage]:
    def locate(chunk: Chunk) -> str:
        return within + (f"section {chunk.section}" if chunk.section else f"paragraph {chunk.paragraph}")

    text, own_title = html_text(html, lambda note: warn(within + note))
    return passages(text, source, locate, title or own_title)


def html_text(html: str, warn: Warn) -> tuple[str, str]:
    """The text that a page shows, as Markdown without what is struck out, and the page's title."""
    options = ConversionOptions(
        strip_tags=["a", "b", "strong", "i", "em", "u", "mark"],  # A quote should read as the page does.
        exclude_selectors=[*_STRUCK, *_struck_by_style_sheet(html)] if strikes_out(html) else [],
        skip_images=True,
        compact_tables=True,
        max_depth=DEEPEST,
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites put the whole page in one
    )
    page = convert(with_spans_filled(_EXPONENT.sub("^", _CLOSED_AT_ONCE.sub("", html))), options)
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for warning in page.warnings):
        warn(f"markup nested deeper than the limit of {DEEPEST:,} levels was left out")
    text = page.content or ""
    if metadata := FRONT_MATTER.match(text):
        text = text[metadata.end() :]
    return text.strip(), page.metadata.document.title or ""


def strikes_out(html: str) -> bool:
    return _STRIKES_OUT.search(html) is not None


def _struck_by_style_sheet(html: str) -> list[str]:
    """Google Docs, among others, strikes text out by giving it a class."""
    rules = (rule.rpartition("{") for sheet in _STYLE_SHEET.findall(html) for rule in sheet.split("}"))
    selectors = (each for names, _, style in rules if "line-through" in style for each in names.split(","))
    return list(filter(_PLAIN_SELECTOR.fullmatch, map(str.strip, selectors)))[:MOST_SELECTORS]


def with_text(found: list[Passage]) -> list[Passage]:
    """The passages. Raises UnreadableError if there are none, as in a document of pictures alone."""
    if not found:
        raise UnreadableError("it holds no text")
    return found
