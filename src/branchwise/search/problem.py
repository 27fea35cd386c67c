"""The definition of a problem, and the parsing of what its functions return."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from branchwise.errors import InputError, require_function
from branchwise.search.citation import Citation
from branchwise.search.states import frozen


class Verdict(Enum):
    """What `check` says of a state: ruled out, still open, or a solution."""

    INVALID = "invalid"
    OPEN = "open"
    SOLVED = "solved"


OPEN = Verdict.OPEN  # for the engine's inner loops: finding a member on its class is slow
UNNAMED = "solve"


@dataclass(frozen=True, slots=True)
class Score:
    """A score with its reason and evidence. `score` may also return a number, or `(number, reason)`."""

    value: float | None  # higher is better; None is unknown
    reason: str = ""
    evidence: tuple[Citation, ...] = ()
    parts: Mapping[str, float | None] = field(default_factory=dict)  # the components of the value, by name
    verdict: Verdict = Verdict.OPEN  # set it only from a check by code, never from a model's opinion
    notes: Any = None  # anything that `propose` should know of this state, which it finds in `ctx.feedback`


@dataclass(frozen=True, slots=True)
class Problem:
    """A start state, and the functions that extend and evaluate states.

    `propose`, `check`, `score`, `key`, `judge` and `conclude` may be async, and may take a context.
    """

    start: Any
    propose: Callable[..., Any]  # state -> next states
    check: Callable[..., Any] | None = None  # state -> Verdict: eliminates and confirms
    score: Callable[..., Any] | None = None  # state -> number: only ranks
    key: Callable[..., Any] = frozen  # states with equal keys are one node
    judge: Callable[..., Any] | None = None  # rival states -> their scores, in place of `score`
    describe: Callable[[Any], str] = str
    conclude: Callable[..., Any] | None = None  # Outcome -> Conclusion: writes the final answer
    name: str = UNNAMED
    prompts: Mapping[str, str] = field(default_factory=dict)  # each prompt's version, for the record
    lazy: bool = False  # skip scoring where there is no choice to make: not for scores that carry verdicts

    def __post_init__(self) -> None:
        if self.score and self.judge:
            raise InputError("Give a problem `score` or `judge`, not both.")
        for role in ("propose", "key", "describe"):
            require_function(role, getattr(self, role))
        for role in ("check", "score", "judge", "conclude"):
            require_function(role, getattr(self, role), optional=True)
        if inspect.iscoroutinefunction(self.describe):
            raise InputError("`describe` must be a plain function, not an async one.")


def read_verdict(returned: Any) -> tuple[Verdict, str]:
    """Return what `check` returned as `(verdict, reason)`. Raises `InputError` if it is malformed."""
    match returned:
        case Verdict():
            return returned, ""
        case (Verdict() as verdict, reason):
            return verdict, str(reason or "")
    raise InputError(f"`check` must return a Verdict or (Verdict, reason), not {returned!r}.")


def read_score(returned: Any) -> Score:
    """Return what `score` returned as a `Score`. Its value is not yet validated."""
    match returned:
        case Score():
            return returned
        case (value, str() | None as reason):
            return Score(value, reason or "")
    return Score(returned)


def read_number(value: Any) -> float | None:
    """Return a score's value as a float, or None for None and NaN. Raises `InputError` for a non-number."""
    if value is None:
        return None
    if not hasattr(value, "__float__"):
        raise InputError(f"A score must be a number, None or (number, reason), not {value!r}.")
    try:
        return None if math.isnan(value) else float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def read_judgement(returned: Any, rivals: int) -> list[Any]:
    """Return what `judge` returned as one score for each rival.

    A list of the wrong length raises `InputError`, since its scores cannot be matched to the rivals.
    """
    if returned is None:
        return [None] * rivals
    if isinstance(returned, Mapping) and returned.keys() <= set(range(rivals)):
        return [returned.get(index) for index in range(rivals)]
    if not isinstance(returned, Mapping) and hasattr(returned, "__len__") and len(returned) == rivals:
        return list(returned)
    raise InputError(f"`judge` must return {rivals} scores, or a dict of them by index, not {returned!r}.")
