"""Parses and validates a problem's JSON or TOML input. Errors name the field at fault."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import time
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from branchwise.errors import InputError
from branchwise.files import listed, read_text
from branchwise.masking import mask

Given = Path | str | Mapping[str, Any]  # a file, its text, or what that would parse to

TIME_OF_DAY = re.compile(r"\s*(\d\d?):([0-5]\d)(?::00)?\s*")
LARGEST = 1e9


def clock(minutes: float) -> str:
    """Format minutes after midnight as HH:MM."""
    return "{:02}:{:02}".format(*divmod(round(minutes), 60))


def require_distinct(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"two {what} are both called {repeated[0]!r}")


def _minutes(given: Any) -> Any:
    if not isinstance(given, str | time):
        return given
    if not (found := TIME_OF_DAY.fullmatch(str(given))):
        raise ValueError(f'{str(given)[:40]!r} is neither a time such as "14:30" nor minutes without quotes')
    return 60 * int(found[1]) + int(found[2])


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[1] < span[0]:
        raise ValueError(f"it ends at {clock(span[1])}, before it starts at {clock(span[0])}")
    return span


# Both kinds of text are masked, since they may be sent to a model and stored.
Name = Annotated[
    str, Field(min_length=1, max_length=200), AfterValidator(lambda name: " ".join(mask(name).split()))
]
Sentence = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(mask)]
NonNegative = Annotated[float, Field(ge=0, le=LARGEST)]
Coordinate = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Point = tuple[Coordinate, Coordinate]
Minutes = Annotated[NonNegative, BeforeValidator(_minutes)]  # after midnight
Span = Annotated[tuple[Minutes, Minutes], AfterValidator(_in_order)]


class Input(BaseModel):
    """Base class of input schemas. Keys ignore case, and an unknown key is an error only if it is a typo."""

    model_config = ConfigDict(
        extra="allow", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @classmethod
    def read(cls, given: Given | Self) -> Self:
        """Return the validated input from a path, its text or a mapping. Raises `InputError` if it is bad."""
        what = f"The {cls.__name__.lower()}"
        given = read_text(given) if isinstance(given, Path) else given
        try:
            return cls.model_validate(_parse(given, what) if isinstance(given, str) else given)
        except ValidationError as error:
            raise InputError(f"{what} cannot be used: {mask(_explain(error.errors()[0]))}.") from None

    def warn_of_unknown_keys(self, warn: Callable[[str], None]) -> None:
        """Warn of ignored keys, since one may be a constraint that the user expects to hold."""
        if keys := [repr(key[:40]) for key in dict.fromkeys(self._unknown_keys())]:
            warn(f"These keys mean nothing here, and had no effect: {listed(keys, 8)}.")

    def _unknown_keys(self) -> Iterator[str]:
        yield from self.model_extra or ()
        for values in (value for _, value in self if isinstance(value, tuple)):
            for part in (each for each in values if isinstance(each, Input)):
                yield from part._unknown_keys()

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        tidy = {str(key).strip().lower(): value for key, value in given.items() if value is not None}
        absent = cls.model_fields.keys() - tidy.keys()
        for key in sorted(tidy.keys() - cls.model_fields.keys()):
            if meant := get_close_matches(key, absent, 1, cutoff=0.7):
                raise ValueError(f"{key!r} is not a key here; {meant[0]!r} is")
        return tidy


def _parse(text: str, what: str) -> Any:
    if not text.strip():
        raise InputError(f"{what} is empty.")
    is_json = re.match(r"\s*(\{|\[\s*\{)", text)
    try:
        return json.loads(text) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        form = "is not one JSON document" if is_json else "is neither JSON nor TOML"
        raise InputError(f"{what} {form}: {error}.") from None


def _explain(fault: Mapping[str, Any]) -> str:
    place = ", ".join(f"number {step + 1}" if isinstance(step, int) else step for step in fault["loc"])
    if fault["type"] == "missing":
        return f"{place} is missing"
    message = str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"]
    if fault["type"] == "model_type":
        message = "it should be an object with keys"
    return f"{place}: {message}" if place else message
