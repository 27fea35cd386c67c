"""Remembers what is built from types, which is slow and is asked for again with every request."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")
CACHE_SIZE = 512


def cached_by_type(build: Callable[[Any], T]) -> Callable[[Any], T]:
    # The text is in the key too: unions and literals are equal in any order, but their schemas differ.
    cached = lru_cache(CACHE_SIZE)(lambda kind, _: build(kind))

    def get(kind: Any) -> T:
        try:
            hash(kind)
        except TypeError:
            return build(kind)
        return cached(kind, repr(kind))

    return get
