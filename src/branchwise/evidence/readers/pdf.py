"""PDFs with a text layer, a page at a time."""

import threading
from collections.abc import Iterator

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from branchwise.evidence.files import UnreadableError, Warn
from branchwise.evidence.passage import Passage
from branchwise.evidence.readers.limits import LARGEST_FILE, refuse_over
from branchwise.evidence.readers.pdf_streams import refuse_oversized
from branchwise.evidence.readers.text import passages

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe across threads, even for different documents.
_SOFT_HYPHENS = {0x02: None, 0xFFFE: None, 0xAD: None}
_DEFAULT_TITLES = ("untitled", "(anonymous)", "microsoft word - ")
_MOST_PAGES_NAMED = 10


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    refuse_oversized(data)
    with _ONE_AT_A_TIME, _opened(data) as document:
        title = document.get_metadata_value("Title")
        title = "" if title.lower().startswith(_DEFAULT_TITLES) else title
        pages = list(_pages(document))
    if not any(text for text, _ in pages):
        raise UnreadableError("it has no text layer; a scan needs OCR first")
    if scans := [str(number) for number, (_, is_scan) in enumerate(pages, 1) if is_scan]:
        named = ", ".join(scans[:_MOST_PAGES_NAMED]) + (" and more" if scans[_MOST_PAGES_NAMED:] else "")
        warn(f"there is no text layer on page{'s' if scans[1:] else ''} {named}; a scan needs OCR first")
    for number, (text, _) in enumerate(pages, 1):
        yield from passages(text, source, f"page {number}", title)


def _opened(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is encrypted") from error
        raise


def _pages(document: pdfium.PdfDocument) -> Iterator[tuple[str, bool]]:
    size = 0  # Any number of pages can draw one stream.
    for text, is_scan in map(_contents, document):
        refuse_over(LARGEST_FILE, size := size + len(text), "its text is")
        yield text, is_scan


def _contents(page: pdfium.PdfPage) -> tuple[str, bool]:
    """The page's text, and whether it has a picture in place of any."""
    try:
        text = page.get_textpage().get_text_range().replace("\r\n", "\n").translate(_SOFT_HYPHENS).strip()
        return text, not text and any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    finally:
        page.close()
