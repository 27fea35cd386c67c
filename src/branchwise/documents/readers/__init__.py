"""A reader turns one format's bytes into masked passages. Each is imported when its format first turns up."""

import errno
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from branchwise.documents.passage import Passage
from branchwise.files import SourceFile, UnreadableError, Warn, listed, split_suffix
from branchwise.messages import skipped

Reader = Callable[[bytes, str, Warn], Iterable[Passage]]

# A file with any other suffix is read line by line, as logs and source code are.
SUFFIXES = {
    "passages.read_prose": ".md .markdown .mdx .qmd .rmd .txt .text .rst .adoc .org .tex",
    "plain.read_json": ".json .jsonc .json5 .har",
    "notebook.read": ".ipynb",
    "mail.read": ".eml .mbox .mbx .mht .mhtml",
    "records.read": ".jsonl .ndjson",
    "tables.read_delimited": ".csv .tsv",
    "workbook.read": ".xlsx .xlsm",
    "html.read": ".html .htm .xhtml",
    "pdf.read": ".pdf",
    "word.read": ".docx .docm .dotx",
    "slides.read": ".pptx .pptm",
    "epub.read": ".epub",
}
_READERS = {suffix: reader for reader, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
_PROSE_NAMES = {"readme", "license", "licence", "notice", "changelog", "changes", "contributing", "notes"}
_SAVE_AS = {".doc": "DOCX", ".rtf": "DOCX", ".odt": "DOCX", ".xls": "XLSX", ".ods": "XLSX", ".ppt": "PPTX"}
_SAVE_AS |= dict.fromkeys((".ppsx", ".potx", ".odp"), "PPTX") | dict.fromkeys((".msg", ".pst"), "EML")
_MEDIA_AND_PROGRAMS = """
    .png .jpg .jpeg .gif .webp .bmp .ico .svg .tif .tiff .heic .mp3 .wav .ogg .flac .mp4 .mov .avi .mkv .webm
    .woff .woff2 .ttf .otf .eot .pyc .so .o .a .dll .dylib .exe .class .jar .wasm .whl
"""
_NOT_DOCUMENTS = frozenset(_MEDIA_AND_PROGRAMS.split())
_MOST_NAMED = 5
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*+\{\s*"')
# Maildir and Thunderbird give their files no suffix of a format.
_MAIL = re.compile(
    rb"(?:Return-Path|Delivered-To|Received): |From (?![0-9a-f]{40} )\S+ \w{3} \w{3} .*\n[\w-]+:"
)


def is_document(file: SourceFile) -> bool:
    """False for pictures, other media and programs."""
    return file.suffix not in _NOT_DOCUMENTS


def documents_among(files: list[SourceFile], warn: Warn) -> list[SourceFile]:
    """The files that may hold text. The others are named in a single warning."""
    documents, others = [], []
    for file in files:
        if is_document(file):
            documents.append(file)
        else:
            others.append(file.name)
    if others:
        warn(skipped(listed(others, _MOST_NAMED), "media and programs are not read"))
    return documents


def read(file: SourceFile, warn: Warn) -> list[Passage]:
    """The file's masked passages. `warn` hears of each part that was left out.

    Raises UnreadableError for what is wrong with the contents, and OSError if they cannot be had.
    """
    data = file.read_bytes()
    try:
        return list(reader_of(file, data)(data, file.name, warn))
    except (UnreadableError, ChildProcessError, ImportError, KeyboardInterrupt):
        raise
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    except MemoryError:
        raise OSError(errno.ENOMEM, "there is not enough memory to read it") from None
    except BaseException as error:  # Each parser fails in its own way, and a Rust panic is no Exception.
        raise UnreadableError(f"it is damaged, or not what its name says ({type(error).__name__})") from error


def reader_of(file: SourceFile, data: bytes) -> Reader:
    """The reader for the file's format. Raises UnreadableError for a known format that has none."""
    stem, suffix = split_suffix(file.plain_name)
    if data.startswith(b"%PDF-"):  # A download often has no suffix.
        suffix = ".pdf"
    elif not suffix and stem.lower() in _PROSE_NAMES:
        suffix = ".txt"
    elif suffix == ".txt" and _JSON.match(data):
        suffix = ".json"
    elif (suffix == ".txt" or suffix not in _READERS) and _MAIL.match(data):
        suffix = ".eml"
    elif suffix in _SAVE_AS:
        raise UnreadableError(f"{suffix} files are not read; save it as {_SAVE_AS[suffix]}")
    return _imported(_READERS.get(suffix, "plain.read"))


@cache
def _imported(name: str) -> Reader:
    module, function = name.split(".")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), function)
    return reader
