"""Caches what is built from a type, such as its schema, which is slow and needed for every request."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")
CACHE_SIZE = 512


def cached_by_type(build: Callable[[Any], T]) -> Callable[[Any], T]:
    """Memoise `build(kind)`. An unhashable `kind` is built every time."""
    # The repr is in the key, since unions and literals are equal in any order but their schemas differ.
    cached = lru_cache(CACHE_SIZE)(lambda kind, _: build(kind))

    def get(kind: Any) -> T:
        try:
            hash(kind)
        except TypeError:
            return build(kind)
        return cached(kind, repr(kind))

    return get
