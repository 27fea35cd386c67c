"""Applies a model's search-and-replace edit. It tolerates misquoted text, but refuses an ambiguous match."""

import re
import textwrap
from difflib import SequenceMatcher
from typing import NamedTuple

FUNCTION = re.compile(r"([ \t]*)(?:async )?def (?P<name>\w+)\(.*(?:\n(?:[ \t]*\n)*+\1[ \t)].*)+")


class Edit(NamedTuple):
    file: str
    old: str
    new: str


class EditRefused(Exception):
    """An edit cannot be applied. The message is shown to the user and to the model."""


def apply(edit: Edit, text: str) -> str:
    """Return `text` with the edit made, keeping its line endings. Raises `EditRefused` if it cannot be."""
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return apply(edit, text.replace("\r\n", "\n")).replace("\n", "\r\n")
    old, new = (each.replace("\r\n", "\n").encode(errors="replace").decode() for each in (edit.old, edit.new))
    if not old.strip():
        raise EditRefused("the text to replace is empty")
    if _places(old, text):
        return _replace(old, new, text)
    if old.split() == new.split() and (
        place := _same_named_function(new, text)
    ):  # `old` repeats the correction
        return _replace(place, new.strip("\n").rstrip(), text)
    return _replace_changed_lines(old, new, text)


def _same_named_function(new: str, text: str) -> str | None:
    """If `new` is one Python function, return the only function of that name in `text`, or else None."""
    if not (function := FUNCTION.fullmatch(new.strip("\n").rstrip())):
        return None
    starts = re.finditer(rf"^[ \t]*(?:async )?def {function['name']}\(", text, re.MULTILINE)
    found = [FUNCTION.match(text, start.start()) for start in starts]
    return found[0][0] if len(found) == 1 and found[0] else None


def _replace_changed_lines(old: str, new: str, text: str) -> str:
    """Apply only the lines that differ between `old` and `new`, for when their context was misquoted."""
    olds, news = old.strip("\n").split("\n"), new.strip("\n").split("\n")
    for kind, start, end, new_start, new_end in SequenceMatcher(None, olds, news, False).get_opcodes():
        if kind == "insert":  # it goes before the next line, or else after the last
            before, after = (0, 1) if end < len(olds) else (1, 0)
            start, end, new_start, new_end = start - before, end + after, new_start - before, new_end + after
        if kind != "equal" and (lines := "\n".join(olds[start:end])).strip():
            text = _replace(lines, "\n".join(news[new_start:new_end]), text)
    return text


def _replace(old: str, new: str, text: str) -> str:
    """Replace the one occurrence of `old`, ignoring white space and re-indenting `new` if need be."""
    if text.count(old) == 1:
        indent = _before(text, text.index(old))
        if not indent or indent.strip() or (not old[0].isspace() and _fits_after(indent, new)):
            return text.replace(old, new + "\n" * (old.endswith("\n") and new[-1:] not in "\n"))
    if len(places := _places(old, text)) != 1:
        raise EditRefused(f"{old.strip()[:80]!r} is in the file {len(places)} times, and must be there once")
    start, end = places[0].span()
    if (indent := _before(text, start)).strip():
        return text[:start] + new.strip() + text[end:]
    return (
        text[: start - len(indent)] + textwrap.indent(textwrap.dedent(new).strip("\n"), indent) + text[end:]
    )


def _before(text: str, position: int) -> str:
    """Return the text between the start of the line and `position`."""
    return text[text.rfind("\n", 0, position) + 1 : position]


def _fits_after(indent: str, new: str) -> bool:
    """Return whether the later lines of `new` are already indented for a first line at `indent`."""
    first, second, *_ = [*new.split("\n"), ""]
    least = len(indent) + first.endswith((":", "{"))
    return first == first.lstrip() and (not second or len(second) - len(second.lstrip()) >= least)


def _places(old: str, text: str) -> list[re.Match[str]]:
    """Return the matches of `old` in `text`, ignoring differences in white space."""
    return list(re.finditer(r"\s+".join(map(re.escape, old.split())), text))
