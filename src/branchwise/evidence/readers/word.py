"""Word documents, by way of HTML."""

import io

import mammoth  # type: ignore[import-untyped]

from branchwise.evidence.files import Warn
from branchwise.evidence.passage import Passage
from branchwise.evidence.readers.html import html_passages, with_text
from branchwise.evidence.readers.limits import checked_archive


def read(data: bytes, source: str, warn: Warn) -> list[Passage]:
    checked_archive(data)
    page = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=lambda image: [],
        include_embedded_style_map=False,
    )
    return with_text(list(html_passages(page.value, source, warn)))
