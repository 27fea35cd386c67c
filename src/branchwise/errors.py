"""The library's exceptions, and the argument checks that raise them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from branchwise.environment import conceal_all


class BranchwiseError(Exception):
    """Base class of the library's errors. The message is for the user, with credentials removed."""

    def __init__(self, *args: object) -> None:
        super().__init__(*conceal_all(args))


class InputError(BranchwiseError, ValueError):
    """Bad usage or input. The command exits with status 2."""


class RetrieverError(InputError):
    """The user's retriever failed. The HTTP service reports this as a server error, not as bad input."""


class ModelError(BranchwiseError):
    """The model cannot be used, and asking again would not help. The command exits with status 3."""


class StorageError(BranchwiseError):
    """Runs cannot be stored or read back. The command exits with status 2."""


def missing_extra(user: str, extra: str) -> InputError:
    """Return the error that says `user` needs an optional extra, and how to install it.

    The advice installs from the checkout, since a package of this name on an index is another project.
    """
    return InputError(f'{user} needs an extra. In the checkout of Branchwise, run: pip install ".[{extra}]"')


def require_count(name: str, value: int | None) -> None:
    """Raise `InputError` unless `value` is None or a whole number, 1 or more."""
    if value is not None:
        require_whole(name, value, least=1)


def require_whole(name: str, value: object, *, least: int) -> None:
    """Raise `InputError` unless `value` is a whole number, `least` or more."""
    if not (isinstance(value, int) and value >= least):
        raise InputError(f"The {name} must be a whole number, {least} or more, not {value!r}.")


def require_amount(name: str, value: object) -> None:
    """Raise `InputError` unless `value` is None or a finite number, 0 or more."""
    if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise InputError(f"`{name}` must be a number, 0 or more, not {value!r}.")


def require_function(name: str, value: object, *, optional: bool = False) -> None:
    """Raise `InputError` unless `value` is callable, or is None and `optional`."""
    if not (callable(value) or (optional and value is None)):
        raise InputError(f"`{name}` must be a function, not {value!r}.")


@contextmanager
def blaming_retriever() -> Iterator[None]:
    """Turn an `InputError`, or an exception from outside the library, into a `RetrieverError`."""
    try:
        yield
    except InputError as error:  # what it returned cannot be used
        raise RetrieverError(str(error)) from error
    except BranchwiseError:
        raise
    except Exception as error:
        raise RetrieverError(f"The retriever raised {type(error).__name__}: {error}") from error
