"""Files whose suffix names no format: source code, logs, settings, and JSON by any name."""

from collections.abc import Iterator

from branchwise.documents.passage import Passage
from branchwise.documents.readers import json_text, slack
from branchwise.files import Warn, decode


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    text = decode(data)
    return (
        _json(text, source)
        if json_text.OPENING.match(text)
        else json_text.log_passages(text.split("\n"), source)
    )


def read_json(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    return _json(decode(data), source)


def _json(text: str, source: str) -> Iterator[Passage]:
    if messages := slack.messages_in(text):
        return slack.message_passages(messages, source)
    return json_text.json_passages(text.split("\n"), source)
