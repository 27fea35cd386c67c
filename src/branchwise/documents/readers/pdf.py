"""PDFs with a text layer, a page at a time."""

from collections.abc import Iterator

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from branchwise.documents.passage import Passage
from branchwise.documents.readers.passages import passages
from branchwise.files import UnreadableError, Warn
from branchwise.files.child_parser import parse_in_child
from branchwise.files.limits import LARGEST_FILE, refuse_over

_SOFT_HYPHENS = {0x02: None, 0xFFFE: None, 0xAD: None}
_DEFAULT_TITLES = ("untitled", "(anonymous)", "microsoft word - ")
_MOST_PAGES_NAMED = 10


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    title, pages = parse_in_child(_title_and_pages, data)
    if not any(text for text, _ in pages):
        raise UnreadableError("it has no text layer; a scan needs OCR first")
    if scans := [str(number) for number, (_, is_scan) in enumerate(pages, 1) if is_scan]:
        named = ", ".join(scans[:_MOST_PAGES_NAMED]) + (" and more" if scans[_MOST_PAGES_NAMED:] else "")
        warn(f"there is no text layer on page{'s' if scans[1:] else ''} {named}; a scan needs OCR first")
    for number, (text, _) in enumerate(pages, 1):
        yield from passages(text, source, f"page {number}", title)


def _title_and_pages(data: bytes) -> tuple[str, list[tuple[str, bool]]]:
    with _opened(data) as document:
        title = document.get_metadata_value("Title")
        return "" if title.lower().startswith(_DEFAULT_TITLES) else title, list(_pages(document))


def _opened(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is encrypted") from error
        raise


def _pages(document: pdfium.PdfDocument) -> Iterator[tuple[str, bool]]:
    size = 0  # Any number of pages can draw one stream.
    for number in range(len(document)):
        text, is_scan = _contents(_as_shown(document, number))
        refuse_over(LARGEST_FILE, size := size + len(text), "its text is")
        yield text, is_scan


def _as_shown(document: pdfium.PdfDocument, number: int) -> pdfium.PdfPage:
    """What was filled into a form, or typed over the page, is no part of its text until it is flattened."""
    page = document[number]
    if not pdfium.raw.FPDFPage_GetAnnotCount(page):
        return page
    pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[number]


def _contents(page: pdfium.PdfPage) -> tuple[str, bool]:
    """The page's text, and whether it has a picture in place of any."""
    try:
        text = page.get_textpage().get_text_range().replace("\r\n", "\n").translate(_SOFT_HYPHENS).strip()
        return text, not text and any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    finally:
        page.close()
