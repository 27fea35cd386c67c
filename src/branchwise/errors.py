"""The failures that a caller can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class BranchwiseError(Exception):
    """Its message is written for the user, and names the cause."""


class InputError(BranchwiseError, ValueError):
    """Bad usage or input. The command exits with status 2."""


class ModelError(BranchwiseError):
    """The model cannot be used, and asking again would not help. The command exits with status 3."""


class StorageError(BranchwiseError):
    """Runs cannot be stored or read back. The command exits with status 2."""


def require_count(name: str, value: int | None) -> None:
    if value is not None and not (isinstance(value, int) and value >= 1):
        raise InputError(f"The {name} must be a whole number, 1 or more, not {value!r}.")


@contextmanager
def blaming_retriever() -> Iterator[None]:
    """Reports an error of the user's retriever as bad input."""
    try:
        yield
    except BranchwiseError:
        raise
    except Exception as error:
        raise InputError(f"The retriever raised {type(error).__name__}: {error}") from error
