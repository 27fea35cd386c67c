"""The failures that a caller can act on, and the checks of arguments that raise them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from branchwise.environment import conceal_all


class BranchwiseError(Exception):
    """Its message is written for the user, and names the cause."""

    def __init__(self, *args: object) -> None:
        super().__init__(*conceal_all(args))


class InputError(BranchwiseError, ValueError):
    """Bad usage or input. The command exits with status 2."""


class RetrieverError(InputError):
    """The user's retriever failed. To a service's caller, that is the service's fault."""


class ModelError(BranchwiseError):
    """The model cannot be used, and asking again would not help. The command exits with status 3."""


class StorageError(BranchwiseError):
    """Runs cannot be stored or read back. The command exits with status 2."""


def missing_extra(user: str, extra: str) -> InputError:
    """Not "branchwise[...]": a package of that name on an index is not this project."""
    return InputError(f'{user} needs an extra. In the checkout of Branchwise, run: pip install ".[{extra}]"')


def require_count(name: str, value: int | None) -> None:
    """For an option that may be left out."""
    if value is not None:
        require_whole(name, value, least=1)


def require_whole(name: str, value: object, *, least: int) -> None:
    if not (isinstance(value, int) and value >= least):
        raise InputError(f"The {name} must be a whole number, {least} or more, not {value!r}.")


def require_amount(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise InputError(f"`{name}` must be a number, 0 or more, not {value!r}.")


def require_function(name: str, value: object, *, optional: bool = False) -> None:
    if not (callable(value) or (optional and value is None)):
        raise InputError(f"`{name}` must be a function, not {value!r}.")


@contextmanager
def blaming_retriever() -> Iterator[None]:
    try:
        yield
    except InputError as error:  # what it returned cannot be used
        raise RetrieverError(str(error)) from error
    except BranchwiseError:
        raise
    except Exception as error:
        raise RetrieverError(f"The retriever raised {type(error).__name__}: {error}") from error
