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
    """Not with a mapping whose keys are free, which strict servers reject and their SDKs empty in silence."""
    if isinstance(schema, list | tuple):
        return all(map(can_be_strict, schema))
    if not isinstance(schema, Mapping):
        return True
    is_mapping = schema.get("type") == "object" and "properties" not in schema
    return not is_mapping and all(map(can_be_strict, schema.values()))


def with_schema_in_prompt(request: Request) -> Request:
    """For a model that cannot be held to a schema, and can only be asked."""
    wish = f"Reply with only a JSON object of this schema:\n{json.dumps(request.schema)}"
    return replace(request, prompt=f"{request.prompt}\n\n{wish}")
