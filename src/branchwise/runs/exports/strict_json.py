"""JSON that any parser accepts, which Python's NaN and Infinity are not."""

import json
from typing import Any

from branchwise.search.states import json_of


def strict_json(stored: Any, **layout: Any) -> str:
    try:
        return json.dumps(stored, allow_nan=False, **layout)
    except ValueError:  # rare, and the cure costs more than the writing
        return json.dumps(json_of(stored), **layout)
