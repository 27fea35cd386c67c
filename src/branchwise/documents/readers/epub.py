"""EPUB books: a zip of HTML chapters, and a package file that puts them in order."""

import posixpath
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from branchwise.documents.passage import Passage
from branchwise.documents.readers.html import html_passages, with_text
from branchwise.documents.readers.passages import passages
from branchwise.files import UnreadableError, Warn, decode
from branchwise.files.limits import LARGEST_MARKUP, checked_archive, refuse_over

_ENCRYPTION = "META-INF/encryption.xml"


def read(data: bytes, source: str, warn: Warn) -> list[Passage]:
    book = checked_archive(data)
    container = fromstring(book.read("META-INF/container.xml"))
    package_path = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = fromstring(book.read(package_path))
    title = package.findtext(".//{*}title", "")
    about = [
        entry.text or "" for tag in ("creator", "description") for entry in package.findall(f".//{{*}}{tag}")
    ]
    found = list(passages("\n\n".join(about), source, "description", title))
    links = {item.get("id"): unquote(item.attrib["href"]) for item in package.findall(".//{*}item")}
    encrypted = _encrypted_parts(book)
    order = dict.fromkeys(links.get(entry.get("idref"), "") for entry in package.findall(".//{*}itemref"))
    for number, link in enumerate(order, 1):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(package_path), link))
        if path in encrypted:
            raise UnreadableError("it is encrypted")
        try:
            chapter = book.read(path)
            refuse_over(LARGEST_MARKUP, len(chapter), "it is")  # A chapter may go by any suffix.
            found += html_passages(decode(chapter), source, warn, title, within=f"part {number}, ")
        except (KeyError, UnreadableError) as error:
            warn(f"part {number} was left out: {'it is missing' if isinstance(error, KeyError) else error}")
    return with_text(found)


def _encrypted_parts(book: ZipFile) -> set[str]:
    """Books with no copy protection list their fonts here too."""
    if _ENCRYPTION not in book.namelist():
        return set()
    references = fromstring(book.read(_ENCRYPTION)).findall(".//{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}
