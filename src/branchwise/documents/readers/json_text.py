"""JSON with its strings decoded where they stand, so that each key stays beside its value.

No document is parsed whole, so comments, trailing commas and a cut-off end do no harm.
"""

import json
import re
from collections.abc import Iterable, Iterator

from branchwise.documents.passage import Passage
from branchwise.documents.readers.passages import numbered_passages
from branchwise.masking.tables import names_credentials

DEEPEST = 4  # JSON within a string within JSON

OPENING = re.compile(r'\s*(?:\[\s*)*\{\s*"|\s*\[\s*"')
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)("?)(\s*:)?')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')
# A log line that is a JSON object, or has one after its time.
_LOG_RECORD = re.compile(r'(?:(?:\[?\d|[A-Z][a-z]{2} [ \d]\d )[^{]*+)?(?=\{\s*")')


def json_passages(lines: Iterable[str], source: str) -> Iterator[Passage]:
    return numbered_passages(map(_decoded, lines), source, "line", by_line=True)


def log_passages(lines: Iterable[str], source: str) -> Iterator[Passage]:
    """Only lines that are JSON records are decoded. In any other, such as code, a backslash is meant."""
    return numbered_passages(map(_decoded_if_record, lines), source, "line", by_line=True)


def _decoded_if_record(line: str) -> str:
    if "\\" in line and (prefix := _LOG_RECORD.match(line)):
        return prefix[0] + _decoded(line[prefix.end() :])
    return line


def _decoded(line: str, depth: int = 1) -> str:
    key = ""

    def decode_string(string: re.Match[str]) -> str:
        nonlocal key
        body, closing_quote, colon = string.groups("")
        own_key, key = key, body if colon else ""
        if "\\" not in body:
            return string[0]
        text = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), body)
        if names_credentials(own_key) or not re.search(r"[\s:=]", text):
            text = text.replace('"', r"\"")  # Masking would take a quote for the end of a secret.
        elif depth < DEEPEST and OPENING.match(text):
            text = _decoded(text, depth + 1)
        text = text.replace("\r\n", "\n").rstrip("\n")
        return f'"{text}{closing_quote}{colon}'

    return _STRING.sub(decode_string, line) if "\\" in line else line
