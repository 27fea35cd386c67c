"""Terminal output that never interprets users' text as markup or control codes."""

import json
import re
import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from branchwise.environment import conceal, conceal_all

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
PIPE_WIDTH = 100


def console(*, stderr: bool = False) -> Console:
    """Return a Rich console with markup, emoji and highlighting off."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def literal(text: object, style: str = "") -> Text:
    """Return `text` as Rich text that is safe to print."""
    return Text(harmless(text), style)


def harmless(text: object) -> str:
    """Return `text` with credentials concealed and control characters replaced."""
    return CONTROL.sub("\N{REPLACEMENT CHARACTER}", conceal(str(text)).replace("\r\n", "\n"))


def one_line(text: object, most: int = 10_000) -> str:
    """Return `text` on one line of at most `most` characters, with credentials concealed."""
    return shortened(" ".join(conceal(str(text)).split()), most)


def shortened(text: str, most: int) -> str:
    """Return at most `most` characters of `text`, with "..." for any that were cut."""
    return text if len(text) <= most else text[: most - 3].rstrip() + "..."


def counted(number: float, noun: str) -> str:
    """Return a number with its noun, as in "1 call" or "1,200 calls"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def print_json(document: Any) -> None:
    print(json.dumps(conceal_all(document), indent=2), flush=True)


def complain(message: str, label: str = "Error") -> None:
    """Print a labelled error or warning to stderr."""
    style = "bold red" if label == "Error" else "yellow"
    console(stderr=True).print(Text.assemble((f"{label}: ", style), literal(message)), soft_wrap=True)
