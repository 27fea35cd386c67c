"""Reads a crossword's ten clues from text or JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from branchwise.errors import InputError
from branchwise.masking import mask
from branchwise.problems.crossword.board import SLOTS

Clues = str | Sequence[str] | Mapping[str, Any]

LABELLED = re.compile(r"([hv]\d+)\b\s*[.:),;-]?\s*(.*)", re.IGNORECASE)
FORM = "A crossword has ten clues, one to a line: h1 to h5 across, then v1 to v5 down."


def read_clues(given: Clues) -> dict[str, str]:
    """Return the clues by slot. Anything else in a JSON object, such as the answers, is dropped."""
    found: Any = _parse(given) if isinstance(given, str) else given
    if isinstance(found, Mapping):
        found = found.get("clues", found)
    if isinstance(found, list | tuple):
        if len(found) != len(SLOTS):
            raise InputError(f"{FORM} This one has {len(found)}.")
        found = dict(zip(SLOTS, found, strict=True))
    if not isinstance(found, Mapping):
        raise InputError(f"{FORM} In JSON, they are a list or an object.")
    clues = {str(slot).lower(): clue for slot, clue in found.items()}
    if missing := [slot for slot in SLOTS if not (isinstance(clues.get(slot), str) and clues[slot].strip())]:
        raise InputError(f"{FORM} There is none for {', '.join(missing)}.")
    return {slot: " ".join(mask(clues[slot]).split()) for slot in SLOTS}


def _parse(text: str) -> Any:
    if re.match(r'\s*(\{|\[\s*["\[\]])', text):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The crossword is not one JSON document: {error}.") from None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    clues: dict[str, str] = {}
    for labelled in filter(None, map(LABELLED.fullmatch, lines)):  # any other line is a title or a heading
        if (slot := labelled[1].lower()) in clues or slot not in SLOTS:
            raise InputError(f"{FORM} This line is one too many: {labelled[0]!r}.")
        clues[slot] = labelled[2]
    # One label alone is more likely a clue, such as "V8 or V12".
    return clues if len(clues) > 1 else lines
