"""Puts text on the terminal as text: never as markup, and never as control codes."""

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
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def literal(text: object, style: str = "") -> Text:
    return Text(harmless(text), style)


def harmless(text: object) -> str:
    """With no credential, and nothing that a terminal would obey."""
    return CONTROL.sub("\N{REPLACEMENT CHARACTER}", conceal(str(text)).replace("\r\n", "\n"))


def one_line(text: object, most: int = 10_000) -> str:
    line = " ".join(conceal(str(text)).split())
    return line if len(line) <= most else line[: most - 3].rstrip() + "..."


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def print_json(document: Any) -> None:
    print(json.dumps(conceal_all(document), indent=2), flush=True)


def complain(message: str, label: str = "Error") -> None:
    style = "bold red" if label == "Error" else "yellow"
    console(stderr=True).print(Text.assemble((f"{label}: ", style), literal(message)), soft_wrap=True)
