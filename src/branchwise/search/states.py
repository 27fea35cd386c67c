"""Hashable keys and JSON forms for states, which may be any Python value."""

import dataclasses
import math
from collections.abc import Mapping, Sequence, Set
from enum import Enum
from functools import lru_cache
from typing import Any

BUILT_IN = frozenset({type(None), str, int, float, list, tuple, dict})
DEEPEST_KEY = 100  # levels of nesting: comparing much deeper keys would overflow the stack


def frozen(state: Any) -> Any:
    """Return a hashable key that is equal for equal states, or a unique one if they cannot be compared."""
    try:
        return _frozen(state, DEEPEST_KEY)
    except RecursionError:  # it contains itself, or a long chain of its ancestors
        return object()


def _frozen(state: Any, room: int) -> Any:
    try:
        hash(state)
    except TypeError:
        if not room:
            raise RecursionError from None
    else:
        return state
    content = _compared(state)
    if isinstance(content, Mapping):
        return type(state), frozenset((name, _frozen(value, room - 1)) for name, value in content.items())
    if isinstance(content, Set):
        return frozenset(content)
    if isinstance(content, Sequence):
        return type(state), tuple([_frozen(item, room - 1) for item in content])
    return object()


def _compared(state: Any) -> Any:
    """Return the content that an unhashable state's `==` compares."""
    if type(state) in BUILT_IN:
        return state
    if dataclasses.is_dataclass(state):
        return [getattr(state, each.name) for each in dataclasses.fields(state) if each.compare]
    content = _unwrapped(state)
    if isinstance(content, Mapping | Set | Sequence):
        return content
    return object.__getstate__(state)  # its attributes and slots, or None


def json_of(state: Any) -> Any:
    """Return a JSON-compatible copy of `state`, for display. What JSON cannot hold becomes a string."""
    try:
        return _json_of(state)
    except RecursionError:  # it contains itself
        return str(state)


def _json_of(state: Any) -> Any:
    content = state if type(state) in BUILT_IN else _unwrapped(state)
    if content is None or isinstance(content, (str, int)):
        return content
    if isinstance(content, float):
        return content if math.isfinite(content) else str(content)
    if isinstance(content, (list, tuple)):
        return list(map(_json_of, content))
    if isinstance(content, (dict, Mapping)):
        return {str(name): _json_of(value) for name, value in content.items()}
    if isinstance(content, Set):
        return sorted(map(_json_of, content), key=str)
    return str(content)


def fields_of(instance: Any) -> dict[str, Any]:
    """Return a dataclass's fields as a shallow dict. `dataclasses.asdict` is ten times slower."""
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
