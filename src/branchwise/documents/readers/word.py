"""Word documents, by way of HTML: the body, then its notes, comments, and page headers and footers."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

import mammoth  # type: ignore[import-untyped]

from branchwise.documents.passage import Passage
from branchwise.documents.readers.html import html_passages, with_text
from branchwise.documents.readers.text import passages
from branchwise.files import Warn
from branchwise.files.limits import checked_archive

_STYLES = "p[style-name='Title'] => h1:fresh\ncomment-reference => sup"
# Mammoth drops a simple field, such as a date or a figure's number, but reads what a smart tag holds.
_SIMPLE_FIELD = re.compile(rb"(</?w:)fldSimple\b")
_LINK_BACK = re.compile(r' ?<a href="#(?:footnote|endnote|comment)-ref-[^"]*">↑</a>')
_NOTES = re.compile(r'(?=<ol><li id="(?:foot|end)note-)')
_COMMENTS = re.compile(r'(?=<dl><dt id="comment-)')


def read(data: bytes, source: str, warn: Warn) -> list[Passage]:
    archive = checked_archive(data)
    page = mammoth.convert_to_html(
        _with_fields_kept(archive),
        style_map=_STYLES,
        convert_image=lambda image: [],
        include_embedded_style_map=False,
    )
    rest, *comments = _COMMENTS.split(_LINK_BACK.sub("", page.value), 1)
    body, *notes = _NOTES.split(rest, 1)
    found = with_text(list(html_passages(body, source, warn)))
    for name, lists in (("notes", notes), ("comments", comments)):
        for html in lists:
            found += html_passages(html, source, warn, within=f"{name}, ")
    for margin in ("header", "footer"):
        found += passages("\n\n".join(dict.fromkeys(_paragraphs(archive, margin))), source, f"page {margin}")
    return found


def _with_fields_kept(archive: ZipFile) -> io.BytesIO:
    with ZipFile(copy := io.BytesIO(), "w") as parts:
        for name in dict.fromkeys(archive.namelist()):
            if name.lower().endswith((".xml", ".rels")):
                parts.writestr(name, _SIMPLE_FIELD.sub(rb"\1smartTag", archive.read(name)))
    return copy


def _paragraphs(archive: ZipFile, margin: str) -> Iterator[str]:
    """Each section, and its first and even pages, can have its own."""
    for name in archive.namelist():
        if re.fullmatch(rf"word/{margin}\d*\.xml", name):
            for paragraph in fromstring(archive.read(name)).iterfind(".//{*}p"):
                if paragraph.find(".//{*}p") is None:  # not the one that anchors a text box
                    yield "".join(map(_shown, paragraph.iterfind(".//{*}r/*"))).strip()


def _shown(part: Element) -> str:
    return {"t": part.text or "", "tab": " ", "ptab": " ", "br": " "}.get(part.tag.rpartition("}")[2], "")
