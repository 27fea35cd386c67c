"""`value` and `dimensions`: build a `score` function, from 0 to 1, in which a model rates one state."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple

from branchwise.errors import InputError, require_count
from branchwise.llm.context import Context
from branchwise.llm.sampling import (
    JUDGEMENT_TEMPERATURE,
    UNREADABLE,
    Prompt,
    WithContext,
    gather_known,
    itemised,
    prompt_function,
    record,
    weighted_mean,
)
from branchwise.search.citation import Citation
from branchwise.search.problem import Score

TOP_MARK = 10


class Level(NamedTuple):
    """One level of a rubric. An `example` helps separate judgements to use the level consistently."""

    name: str
    value: float
    meaning: str
    example: str = ""


class Dimension(NamedTuple):
    """One question that `dimensions` asks about a state, and its weight in the score."""

    question: str  # answered from 0 to 10
    weight: float = 1.0  # below 0 for what counts against a state


LIKELIHOOD = (
    Level("sure", 1.0, "you can see how it reaches the goal"),
    Level("likely", 0.5, "it may reach the goal, but you cannot see how"),
    Level("impossible", 0.0, "it cannot reach the goal"),
)
DIMENSIONS = {
    "evidence": Dimension("How well does what is known support it?"),
    "benefit": Dimension("How much is gained if it is right?"),
    "risk": Dimension("How much harm is done by acting on it if it is wrong?", -1),
    "cost": Dimension("How much work is it to check?", -1),
}


def value(
    prompt: Prompt,
    rubric: Sequence[Level] | None = None,
    *,
    samples: int = 1,
    query: Prompt | None = None,
    final: bool = False,
) -> WithContext[Score]:
    """Return a `score` function that asks for a mark out of 10, or a level of `rubric`.

    The score is the mean of `samples` replies. With `query`, the model reads the passages that it retrieves,
    and the score cites them. `final` uses the answer model.
    """
    worth = {level.name: level.value for level in rubric or ()}
    if rubric is None:
        kind, scale = _mark(), f"a whole number from 0 (worst) to {TOP_MARK} (best)"
    elif len(worth) == len(rubric) > 1:
        kind, scale = Literal[tuple(worth)], "one of these:\n" + "\n".join(map(_rubric_line, rubric))
    else:
        raise InputError("A rubric needs two levels or more, each with a name of its own.")
    assessor = _Assessor(prompt, {"verdict": (kind, scale)}, samples, query, final)

    async def score(state: Any, ctx: Context) -> Score:
        replies, evidence = await assessor.assess(state, ctx)
        if not replies:
            return Score(None, UNREADABLE, evidence)
        verdicts = [reply["verdict"] for reply in replies]
        usual = Counter(verdicts).most_common(1)[0][0]
        mean = fmean(worth[each] if rubric else each / TOP_MARK for each in verdicts)
        said = ", ".join(each if rubric else f"{each}/{TOP_MARK}" for each in verdicts)
        return Score(mean, f"{said}: {replies[verdicts.index(usual)]['reason']}".rstrip(": "), evidence)

    return score


def dimensions(
    prompt: Prompt,
    asked: Mapping[str, Dimension] = DIMENSIONS,
    *,
    samples: int = 1,
    query: Prompt | None = None,
    final: bool = False,
) -> WithContext[Score]:
    """Return a `score` function: the weighted mean of several marks, asked for in one request.

    Each mark is kept in the score's `parts` and reason. Test feasibility in the problem's `check` and not
    here, where a high benefit could outweigh it.
    """
    if "reason" in asked or not any(each.weight for each in asked.values()):
        raise InputError('Give at least one dimension with a weight, and none that is named "reason".')
    scale = f"A whole number from 0 (least) to {TOP_MARK} (most)."
    fields = {name: (_mark(), f"{each.question} {scale}") for name, each in asked.items()}
    assessor = _Assessor(prompt, fields, samples, query, final)
    weights = {name: abs(each.weight) for name, each in asked.items()}

    async def score(state: Any, ctx: Context) -> Score:
        replies, evidence = await assessor.assess(state, ctx)
        if not replies:
            return Score(None, UNREADABLE, evidence, dict.fromkeys(asked))
        parts = {name: fmean(reply[name] for reply in replies) / TOP_MARK for name in asked}
        merits = {name: 1 - part if asked[name].weight < 0 else part for name, part in parts.items()}
        reason = f"{itemised(parts)}: {replies[0]['reason']}"
        return Score(weighted_mean(merits, weights), reason, evidence, parts)

    return score


class _Assessor:
    """Asks a model about a state. `fields` maps each key of the reply to its type and description."""

    def __init__(
        self,
        prompt: Prompt,
        fields: Mapping[str, tuple[Any, str]],
        samples: int,
        query: Prompt | None,
        final: bool,
    ) -> None:
        require_count("number of samples", samples)
        # The reason comes first, so that the marks can follow from it.
        fields = {"reason": (str, "your reasoning, in a sentence or two"), **fields}
        keys = (f'"{name}": {description}' for name, (_, description) in fields.items())
        self._instruction = "\n".join(["Reply in JSON, with these keys.", *keys])
        self._form = record(**{name: kind for name, (kind, _) in fields.items()})
        self._write = prompt_function(prompt)
        self._query = None if query is None else prompt_function(query)
        self._samples = samples
        self._ask_options: dict[str, Any] = {
            "temperature": JUDGEMENT_TEMPERATURE if samples > 1 else 0.0,
            "final": final,
        }

    async def assess(self, state: Any, ctx: Context) -> tuple[list[dict[str, Any]], tuple[Citation, ...]]:
        """Return the usable replies, and citations of the passages that the model was shown."""
        text = f"{self._write(state)}\n\n{self._instruction}"
        passages = await ctx.retrieve(self._query(state)) if self._query else []
        requests = (
            ctx.ask(text, self._form, evidence=passages, **self._ask_options) for _ in range(self._samples)
        )
        return await gather_known(ctx, requests), tuple(passage.cite() for passage in passages)


def _mark() -> Any:
    from pydantic import Field  # slow to import

    return Annotated[int, Field(ge=0, le=TOP_MARK)]


def _rubric_line(level: Level) -> str:
    return f"- {level.name}: {level.meaning}" + (f". For example: {level.example}" if level.example else "")
