"""A state may be any value. These give it a key, a line of text and a JSON form."""

import dataclasses
import math
from collections.abc import Mapping, Set
from enum import Enum
from typing import Any


def frozen(state: Any) -> Any:
    """A key that is equal for equal states. A state that cannot be compared merges with no other."""
    try:
        hash(state)
    except TypeError:
        pass
    else:
        return state
    content = _unwrapped(state)
    if isinstance(content, Mapping):
        return type(state), frozenset((name, frozen(value)) for name, value in content.items())
    if isinstance(content, Set):
        return frozenset(content)
    if isinstance(content, list | tuple):
        return type(state), tuple(map(frozen, content))
    return object()


def text_of(state: Any) -> str:
    return str(state)


def json_of(state: Any) -> Any:
    """For display: what JSON cannot hold becomes its text."""
    if state is None or type(state) in (str, int):
        return state
    content = _unwrapped(state)
    if content is None or isinstance(content, str | int):
        return content
    if isinstance(content, float):
        return content if math.isfinite(content) else str(content)
    if isinstance(content, Mapping):
        return {str(name): json_of(value) for name, value in content.items()}
    if isinstance(content, Set):
        return sorted(map(json_of, content), key=str)
    if isinstance(content, list | tuple):
        return list(map(json_of, content))
    return str(content)


def fields_of(instance: Any) -> dict[str, Any]:
    """`dataclasses.asdict` without its deep copy, which costs ten times as much."""
    return {each.name: getattr(instance, each.name) for each in dataclasses.fields(instance)}


def _unwrapped(value: Any) -> Any:
    if isinstance(value, type) or type(value) in (float, list, tuple, dict):
        return value
    if dataclasses.is_dataclass(value):
        return fields_of(value)
    if isinstance(value, Enum):
        return value.value
    for method in ("_asdict", "model_dump", "tolist"):  # named tuples, pydantic models, arrays
        if hasattr(value, method):
            return getattr(value, method)()
    return value
