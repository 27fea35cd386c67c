"""A reply's JSON schema, in the forms that servers need."""

import json
from collections.abc import Mapping
from dataclasses import replace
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


def can_be_strict(schema: Any) -> bool:
    """Whether the schema has no mapping with free keys, which strict mode rejects or silently empties."""
    if isinstance(schema, list | tuple):
        return all(map(can_be_strict, schema))
    if not isinstance(schema, Mapping):
        return True
    is_mapping = schema.get("type") == "object" and "properties" not in schema
    return not is_mapping and all(map(can_be_strict, schema.values()))


def with_schema_in_prompt(request: Request) -> Request:
    """The request with its schema written into the prompt, for a server that cannot enforce one."""
    instruction = f"Reply with only a JSON object of this schema:\n{json.dumps(request.schema)}"
    return replace(request, prompt=f"{request.prompt}\n\n{instruction}")
