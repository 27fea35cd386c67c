"""A reply's JSON schema, in the forms that servers need."""

import json
from collections.abc import Mapping
from typing import Any

from branchwise.models.protocol import Request


def closed(schema: Any) -> Any:
    """The schema with no unlisted keys allowed: strict servers insist, and small models invent keys."""
    if isinstance(schema, list | tuple):
        return [closed(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    if copy.get("type") == "object" and "properties" in copy:
        copy.setdefault("additionalProperties", False)
    return copy


def prompt_with_schema(request: Request) -> str:
    """For a model that cannot be held to a schema, and can only be asked."""
    return f"{request.prompt}\n\nReply with only a JSON object of this schema:\n{json.dumps(request.schema)}"
