"""A channel's messages from a Slack export or from its API, each with its time and author."""

import html
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from branchwise.documents.passage import Passage
from branchwise.documents.readers.passages import numbered_passages

Message = dict[str, Any]

_TIMESTAMP = re.compile(r"\d{9,10}\.\d{6}")
_REFERENCE = re.compile(r"<((?:[@#!]|[a-z]+:)[^<>|]+)(?:\|([^<>]*))?>")  # a mention or a link
_SHOWN_KEYS = {"pretext", "title", "text", "value", "footer"}
_NESTED_KEYS = {"attachments", "blocks", "elements", "fields", "files", "text"}


def messages_in(text: str) -> list[Message]:
    """The messages, or none if this JSON is anything else."""
    if '"ts"' not in text:
        return []
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return []
    found = found.get("messages") if isinstance(found, dict) else found
    return found if isinstance(found, list) and all(map(_is_message, found)) else []


def message_passages(messages: list[Message], source: str) -> Iterator[Passage]:
    names = {str(each.get("user")): name for each in messages if (name := _profile_name(each))}
    return numbered_passages((_shown(each, names) for each in messages), source, "message")


def _is_message(item: object) -> bool:
    if not (isinstance(item, dict) and _TIMESTAMP.fullmatch(str(item.get("ts")))):
        return False
    return item.get("type") == "message" or ("text" in item and bool(item.keys() & {"user", "bot_id"}))


def _profile_name(message: Message) -> str:
    profile = message.get("user_profile") or message.get("bot_profile") or {}
    return str(profile.get("real_name") or profile.get("display_name") or profile.get("name") or "")


def _shown(message: Message, names: dict[str, str]) -> str:
    def resolve(reference: re.Match[str]) -> str:
        target, label = reference.groups()
        if target[0] in "@#!":
            return ("#" if target[0] == "#" else "@") + (label or names.get(target[1:], target[1:])).lstrip(
                "@"
            )
        return f"{label} ({target})" if label and label not in target else target

    user = str(message.get("user") or "")
    author = _profile_name(message) or names.get(user) or message.get("username") or user or "bot"
    thread = str(message.get("thread_ts"))
    if thread != message["ts"] and _TIMESTAMP.fullmatch(thread):
        author = f"{author}, in the thread of {_time(thread)}"
    text = html.unescape(_REFERENCE.sub(resolve, "\n".join(dict.fromkeys(_texts(message)))))
    return f"{_time(message['ts'])} {author}: {text}\n"


def _time(timestamp: str) -> str:
    return f"{datetime.fromtimestamp(float(timestamp), UTC):%Y-%m-%d %H:%M:%S} UTC"


def _texts(part: object) -> Iterator[str]:
    """The words of a message, and of the cards that bots attach. Rich-text blocks only repeat its text."""
    if isinstance(part, list):
        for each in part:
            yield from _texts(each)
    elif isinstance(part, dict) and part.get("type") != "rich_text":
        if part.get("title") and part.get("value"):  # A card's field: its name may say that it is a secret.
            yield f"{part['title']}: {part['value']}"
            return
        for key, value in part.items():
            if key in _SHOWN_KEYS and value and isinstance(value, str):
                yield value
            elif key in _NESTED_KEYS:
                yield from _texts(value)
        if isinstance(part.get("fallback"), str) and not part.get("text"):
            yield part["fallback"]
