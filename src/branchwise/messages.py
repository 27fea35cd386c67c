"""Warnings for the user, each with a code that a program can test."""

from collections.abc import Callable
from typing import Self

Warn = Callable[[str], None]

UNCODED = "other"
UNREAD_CODES = frozenset({"source_skipped", "source_partly_read", "source_empty", "source_untimed"})


class CodedWarning(str):
    """A warning's message, usable as any string. Its `code` names the kind, whatever the wording."""

    code: str

    def __new__(cls, message: str, code: str = UNCODED) -> Self:
        warning = super().__new__(cls, message)
        warning.code = code
        return warning


def code_of(warning: str) -> str:
    """The warning's code, or "other" for a plain string."""
    return warning.code if isinstance(warning, CodedWarning) else UNCODED


def skipped(what: str, reason: object) -> CodedWarning:
    return CodedWarning(f"Skipped {what}: {reason}.", "source_skipped")


def partly_read(what: str, reason: object) -> CodedWarning:
    return CodedWarning(f"Read part of {what}: {reason}.", "source_partly_read")


def listed(names: list[str], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
