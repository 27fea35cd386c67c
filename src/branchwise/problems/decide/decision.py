"""A decision to be made, as it is read."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from branchwise.problems.inputs import LARGEST, Input, Name, Sentence, require_distinct

MOST = 12  # options, criteria and gates, each


class _Strict(Input):
    """A key that was passed over could be a gate that was never applied."""

    model_config = ConfigDict(extra="forbid")


class _Named(_Strict):
    name: Name

    @model_validator(mode="before")
    @classmethod
    def _from_name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class Option(_Named):
    facts: dict[Name, float] = Field(default_factory=dict)


class Criterion(_Named):
    question: Sentence | None = None
    weight: Annotated[float, Field(gt=0, le=LARGEST)] = 1


class Requirement(_Named):
    """Either a requirement in words, which the documents settle, or bounds on a fact, which code does."""

    must: Sentence | None = None
    fact: Name | None = None
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        bounded = self.at_least is not None or self.at_most is not None
        if bool(self.must) == bool(self.fact) or bounded != bool(self.fact):
            raise ValueError("a gate has either `must`, or `fact` with `at_least` or `at_most`")
        return self


class Decision(_Strict):
    question: Sentence
    sources: tuple[Annotated[str, Field(min_length=1, max_length=2000)], ...] = ()
    options: Annotated[tuple[Option, ...], Field(max_length=MOST)] = ()  # with none, the model proposes them
    criteria: Annotated[tuple[Criterion, ...], Field(min_length=1, max_length=MOST)]
    gates: Annotated[tuple[Requirement, ...], Field(max_length=MOST)] = ()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        require_distinct("options", (option.name for option in self.options))
        require_distinct("criteria or gates", (each.name for each in (*self.criteria, *self.gates)))
        for gate in self.gates:
            if gate.fact and not any(gate.fact in option.facts for option in self.options):
                raise ValueError(f"the gate {gate.name!r} needs the fact {gate.fact!r}, which no option has")
        return self
