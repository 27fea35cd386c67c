"""A state may be any value. These give it a key, a line of text and a JSON form."""

import dataclasses
import math
from collections.abc import Mapping, Set
from enum import Enum
from functools import lru_cache
from typing import Any

BUILT_IN = frozenset({type(None), str, int, float, list, tuple, dict})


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
    content = state if type(state) in BUILT_IN else _unwrapped(state)
    if content is None or isinstance(content, (str, int)):
        return content
    if isinstance(content, float):
        return content if math.isfinite(content) else str(content)
    if isinstance(content, (list, tuple)):
        return list(map(json_of, content))
    if isinstance(content, (dict, Mapping)):
        return {str(name): json_of(value) for name, value in content.items()}
    if isinstance(content, Set):
        return sorted(map(json_of, content), key=str)
    return str(content)


def fields_of(instance: Any) -> dict[str, Any]:
    """`dataclasses.asdict` without its deep copy, which costs ten times as much."""
    return {name: getattr(instance, name) for name in _field_names(instance.__class__)}


@lru_cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(each.name for each in dataclasses.fields(kind))


def _unwrapped(value: Any) -> Any:
    if isinstance(value, type):
        return value
    if dataclasses.is_dataclass(value):
        return fields_of(value)
    if isinstance(value, Enum):
        return value.value
    for method in ("_asdict", "model_dump", "tolist"):  # named tuples, pydantic models, arrays
        if hasattr(value, method):
            return getattr(value, method)()
    return value
