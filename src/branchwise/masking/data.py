"""Loads the TOML files of this package."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


@cache
def load(name: str) -> dict[str, Any]:
    """Return the contents of `name`.toml."""
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern from those files, with each <<fragment>> filled in."""
    fragments = load("harmless") | load("fragments")
    while "<<" in pattern:
        pattern = re.sub(r"<<(\w+)>>", lambda name: f"(?:{fragments[name[1]]})", pattern)
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.VERBOSE)
