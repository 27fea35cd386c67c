"""A reader turns one format's bytes into masked passages. Each is imported when its format first turns up."""

import errno
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from branchwise.documents.passage import Passage
from branchwise.files import SourceFile, UnreadableError, Warn, listed, split_suffix
from branchwise.messages import skipped

Reader = Callable[[bytes, str, Warn], Iterable[Passage]]

# A file with any other suffix is read line by line, as logs and source code are.
_SUFFIXES = {
    "text.read_prose": ".md .markdown .mdx .qmd .rmd .txt .text .rst .adoc .org .tex",
    "records.read": ".jsonl .ndjson",
    "tables.read_delimited": ".csv .tsv",
    "workbook.read": ".xlsx .xlsm",
    "html.read": ".html .htm .xhtml",
    "pdf.read": ".pdf",
    "word.read": ".docx .docm .dotx",
    "slides.read": ".pptx .pptm",
    "epub.read": ".epub",
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_PROSE_NAMES = {"readme", "license", "licence", "notice", "changelog", "changes", "contributing", "notes"}
_SAVE_AS = {".doc": "DOCX", ".rtf": "DOCX", ".odt": "DOCX", ".xls": "XLSX", ".ods": "XLSX", ".ppt": "PPTX"}
_SAVE_AS |= dict.fromkeys((".ppsx", ".potx", ".odp"), "PPTX")
_MEDIA_AND_PROGRAMS = """
    .png .jpg .jpeg .gif .webp .bmp .ico .svg .tif .tiff .heic .mp3 .wav .ogg .flac .mp4 .mov .avi .mkv .webm
    .woff .woff2 .ttf .otf .eot .pyc .so .o .a .dll .dylib .exe .class .jar .wasm .whl
"""
_NOT_DOCUMENTS = frozenset(_MEDIA_AND_PROGRAMS.split())
_MOST_NAMED = 5


def documents_among(files: list[SourceFile], warn: Warn) -> list[SourceFile]:
    """Pictures and programs share one warning, so that they do not bury the others."""
    documents, others = [], []
    for file in files:
        if split_suffix(file.name)[1] in _NOT_DOCUMENTS:
            others.append(file.name)
        else:
            documents.append(file)
    if others:
        warn(skipped(listed(others, _MOST_NAMED), "media and programs are not read"))
    return documents


def read(file: SourceFile, warn: Warn) -> list[Passage]:
    """Raises UnreadableError for what is wrong with the contents, and OSError if they cannot be had."""
    data = file.read_bytes()
    stem, suffix = split_suffix(file.plain_name)
    try:
        if data.startswith(b"%PDF-"):  # A download often has no suffix.
            suffix = ".pdf"
        elif not suffix and stem.lower() in _PROSE_NAMES:
            suffix = ".txt"
        return list(_reader(suffix)(data, file.name, warn))
    except (UnreadableError, ChildProcessError, ImportError, KeyboardInterrupt):
        raise
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    except MemoryError:
        raise OSError(errno.ENOMEM, "there is not enough memory to read it") from None
    except BaseException as error:  # Each parser fails in its own way, and a Rust panic is no Exception.
        raise UnreadableError(f"it is damaged, or not what its name says ({type(error).__name__})") from error


@cache
def _reader(suffix: str) -> Reader:
    if suffix in _SAVE_AS:
        raise UnreadableError(f"{suffix} files are not read; save it as {_SAVE_AS[suffix]}")
    module, function = _READERS.get(suffix, "text.read_lines").split(".")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), function)
    return reader
