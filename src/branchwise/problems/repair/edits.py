"""Finds the place of an edit. Models misquote, so it is sought in ever looser ways, but never guessed."""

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
    """Its message is for the user, and for the model's next attempt."""


def apply(edit: Edit, text: str) -> str:
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return apply(edit, text.replace("\r\n", "\n")).replace("\n", "\r\n")
    old, new = (each.replace("\r\n", "\n").encode(errors="replace").decode() for each in (edit.old, edit.new))
    if not old.strip():
        raise EditRefused("the text to replace is empty")
    if _places(old, text):
        return _replace(old, new, text)
    if old.split() == new.split() and (
        place := _same_named_function(new, text)
    ):  # it has quoted its own correction
        return _replace(place, new.strip("\n").rstrip(), text)
    return _replace_changed_lines(old, new, text)


def _same_named_function(new: str, text: str) -> str | None:
    """If `new` is one Python function, the one of that name in `text`."""
    if not (function := FUNCTION.fullmatch(new.strip("\n").rstrip())):
        return None
    starts = re.finditer(rf"^[ \t]*(?:async )?def {function['name']}\(", text, re.MULTILINE)
    found = [FUNCTION.match(text, start.start()) for start in starts]
    return found[0][0] if len(found) == 1 and found[0] else None


def _replace_changed_lines(old: str, new: str, text: str) -> str:
    """The lines around them were misquoted, so they have to be found alone."""
    olds, news = old.strip("\n").split("\n"), new.strip("\n").split("\n")
    for kind, start, end, new_start, new_end in SequenceMatcher(None, olds, news, False).get_opcodes():
        if kind == "insert":  # it goes before the next line, or else after the last
            before, after = (0, 1) if end < len(olds) else (1, 0)
            start, end, new_start, new_end = start - before, end + after, new_start - before, new_end + after
        if kind != "equal" and (lines := "\n".join(olds[start:end])).strip():
            text = _replace(lines, "\n".join(news[new_start:new_end]), text)
    return text


def _replace(old: str, new: str, text: str) -> str:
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
    """On its line."""
    return text[text.rfind("\n", 0, position) + 1 : position]


def _fits_after(indent: str, new: str) -> bool:
    """Whether it was written for the indentation that the file has, rather than from the margin."""
    first, second, *_ = [*new.split("\n"), ""]
    least = len(indent) + first.endswith((":", "{"))
    return first == first.lstrip() and (not second or len(second) - len(second.lstrip()) >= least)


def _places(old: str, text: str) -> list[re.Match[str]]:
    """Whatever the white space."""
    return list(re.finditer(r"\s+".join(map(re.escape, old.split())), text))
