"""A tree of values shaped like the API's JSON, in which every value knows where it was read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from branchwise.telemetry.origins import Location

# Maps that one view of an object gives whole, so that another view has nothing to add to them.
_WHOLE = {"labels", "selector", "nodeSelector", "podSelector", "data", "limits", "requests", "state"}
_WHOLE |= {"lastState", "livenessProbe", "readinessProbe", "startupProbe", "env", "volumes"}


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    """A map, a list or a scalar's text. What is absent reads as empty, so a path never raises."""

    value: "dict[str, Field] | list[Field] | str" = ""
    location: Location | None = None

    @classmethod
    def of(cls, data: object, location: Location | None = None) -> "Field":
        """From plain data, all at one location but for the fields already in it. A None is left out."""
        match data:
            case Field():
                return data
            case dict():
                return cls(
                    {key: cls.of(each, location) for key, each in data.items() if each is not None}, location
                )
            case list():
                return cls([cls.of(each, location) for each in data], location)
            case bool():
                return cls(str(data).lower(), location)
        return cls(str(data), location)

    def __getitem__(self, path: str) -> "Field":
        """The field at a dotted path, such as "spec.replicas"."""
        field = self
        for key in path.split("."):
            field = field.entries.get(key, ABSENT)
        return field

    def __iter__(self) -> Iterator["Field"]:
        return iter(self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> int | None:
        return int(self.text) if self.text.isdecimal() and len(self.text) < 19 else None

    @property
    def is_true(self) -> bool:
        return self.text.lower() == "true"

    @property
    def is_given(self) -> bool:
        """Whether the source showed it at all, even as empty."""
        return self is not ABSENT

    @property
    def entries(self) -> Mapping[str, "Field"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def texts(self) -> dict[str, str]:
        """A map of scalars, such as labels."""
        return {key: each.text for key, each in self.entries.items()}

    def find(self, key: str, text: str) -> "Field":
        """The first item of a list whose `key` is `text`."""
        return next((each for each in self if each[key].text == text), ABSENT)

    def filled_from(self, other: "Field") -> "Field":
        """This, with what it does not show taken from another view of the same object."""
        if not self.is_given:
            return other
        if isinstance(self.value, list):
            named = {each["name"].text: each for each in other if each["name"]}
            return Field(
                [each.filled_from(named.get(each["name"].text, ABSENT)) for each in self], self.location
            )
        if not isinstance(self.value, dict) or not other.entries:
            return self
        own = {
            key: each if key in _WHOLE else each.filled_from(other.entries.get(key, ABSENT))
            for key, each in self.value.items()
        }
        return Field({**other.entries, **own}, self.location)


ABSENT = Field()
