"""Converts a Python type to a JSON Schema for the model, and parses the reply into that type."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from branchwise.llm.type_cache import cached_by_type

WRAPPER = "value"  # a schema's root must be an object, so any other type goes under this key
TUPLE_KEY = "tuple_item_{}"  # strict servers have no arrays of mixed types, so such a tuple goes as an object
START_OF_THINKING = re.compile(r"<(?:think|thinking|thought)>|\[THINK]")
END_OF_THINKING = re.compile(r"</(?:think|thinking|thought)>|\[/THINK]|<\|channel\|>final<\|message\|>")


class ReplyParser:
    """The schema and the parser for replies of type `kind`. For `str`, `schema` is None."""

    def __init__(self, kind: Any) -> None:
        self.schema: dict[str, Any] | None = None
        self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
        if kind is str:
            return
        schema = self._adapter.json_schema()
        definitions = schema.pop("$defs", {})
        self.schema = _plain(schema, definitions)
        self._wrapped = "properties" not in self.schema
        if self._wrapped:
            self.schema = {"type": "object", "properties": {WRAPPER: self.schema}, "required": [WRAPPER]}
        if '"$ref"' in json.dumps(self.schema):  # a type that contains itself
            self.schema["$defs"] = {name: _plain(each, {}) for name, each in definitions.items()}

    def read(self, text: str) -> Any:
        """Return the last valid value in `text`, after any thinking. Raises `ValueError` if there is none."""
        said = (text if _is_json(text) else END_OF_THINKING.split(text)[-1]).strip()
        if not said or START_OF_THINKING.match(said):
            raise ValueError("was empty")
        if self.schema is None:
            return said
        for value in reversed(list(_json_in(said))):
            if self._wrapped and isinstance(value, dict):
                value = value.get(WRAPPER, value)
            try:
                return self._adapter.validate_python(value)
            except ValidationError:
                continue
        raise ValueError("did not have the form asked for")


parser_for = cached_by_type(ReplyParser)


def _json_in(text: str) -> Iterator[Any]:
    """Yield each outermost JSON object or array in `text`, or the bare value that is all of it."""
    decoder = json.JSONDecoder(
        strict=False, object_hook=_as_tuple, parse_float=_finite, parse_constant=_finite
    )
    position = 0
    while position < len(text):
        if text[position] in "{[" or position == 0:
            try:
                value, end = decoder.raw_decode(text, position)
            except RecursionError:  # a model that is stuck on one bracket
                return
            except ValueError:
                pass
            else:
                if isinstance(value, dict | list) or end == len(text):
                    yield value
                position = end - 1
        position += 1


def _is_json(text: str) -> bool:
    """Return whether all of `text` is a JSON object, in which a `</think>` tag is only quoted."""
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _finite(number: str) -> float | None:
    """Parse a float, with None for NaN and infinity, which would break comparisons of scores."""
    return value if math.isfinite(value := float(number)) else None


def _as_tuple(fields: dict[str, Any]) -> Any:
    """Turn an object whose keys are `TUPLE_KEY`s back into a list."""
    places = _tuple_keys(len(fields))
    return [fields[place] for place in places] if fields and fields.keys() == set(places) else fields


def _tuple_keys(count: int) -> list[str]:
    return [TUPLE_KEY.format(number) for number in range(1, count + 1)]


def _plain(schema: Any, definitions: dict[str, Any]) -> Any:
    """Rewrite a schema in the subset that all providers accept: references inlined, all fields required."""
    if isinstance(schema, list):
        return [_plain(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if (name := schema.get("$ref", "").rpartition("/")[2]) in definitions:
        others = {other: each for other, each in definitions.items() if other != name}
        return _plain(definitions[name], others)
    plain: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties":
            plain[key] = {field: _plain(each, definitions) for field, each in value.items()}
        elif key == "const":
            plain["enum"] = [value]
        elif key not in ("title", "default", "uniqueItems", "discriminator"):
            plain["anyOf" if key == "oneOf" else key] = _plain(value, definitions)
    if items := plain.pop("prefixItems", None):
        if all(item == items[0] for item in items):
            return plain | {"items": items[0]}
        plain = {"type": "object", "properties": dict(zip(_tuple_keys(len(items)), items, strict=True))}
    return plain | {"required": list(plain["properties"])} if "properties" in plain else plain
