"""Writes standard JSON, without Python's NaN and Infinity."""

import json
from typing import Any

from branchwise.search.states import json_of


def strict_json(stored: Any, **layout: Any) -> str:
    """Like `json.dumps`, but non-finite numbers become strings."""
    try:
        return json.dumps(stored, allow_nan=False, **layout)
    except ValueError:  # rare, so the costly conversion is only a fallback
        return json.dumps(json_of(stored), **layout)
