"""Combines several evaluators into one, and wraps a user's own scoring model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from branchwise.errors import InputError
from branchwise.llm.context import Context
from branchwise.llm.sampling import WithContext, gather_known, itemised, weighted_mean
from branchwise.search.functions import JudgeFunction, UserFunction, call_in_thread, resolved
from branchwise.search.problem import Score, Verdict, read_judgement, read_number, read_score

Members = Mapping[str, Callable[..., Any]]


def ensemble(scorers: Members, weights: Mapping[str, float] | None = None) -> WithContext[Score]:
    """Return a `score` function: the weighted mean of `scorers`, leaving out unknown scores.

    The scorers must share one scale.
    """
    weights = _checked(scorers, weights or {})

    async def score(state: Any, ctx: Context) -> Score:
        opinions = await _call_members(UserFunction, scorers, state, ctx)
        return _combine({name: opinions.get(name) for name in scorers}, weights)

    return score


def panel(judges: Members, weights: Mapping[str, float] | None = None) -> WithContext[list[Score]]:
    """Return a `judge` function: the weighted mean of `judges`, leaving out unknown scores."""
    weights = _checked(judges, weights or {})

    async def judge(rivals: Sequence[Any], ctx: Context) -> list[Score]:
        opinions = await _call_members(JudgeFunction, judges, rivals, ctx)
        columns = [read_judgement(opinions.get(name), len(rivals)) for name in judges]
        return [_combine(dict(zip(judges, row, strict=True)), weights) for row in zip(*columns, strict=True)]

    return judge


def own_scorer(name: str, function: Callable[[Any], Any]) -> WithContext[Score]:
    """Wrap a slow `state -> number` function, such as a process reward model, as a `score` function.

    It runs on a thread, and its results are journalled, so a resumed run does not compute them again.
    """

    async def score(state: Any, ctx: Context) -> Score:
        async def compute() -> tuple[float | None, str]:
            found = read_score(await call_in_thread(function, state))
            return read_number(found.value), found.reason

        return Score(*await ctx.once(("score", name, state), compute))

    return score


def _checked(members: Members, weights: Mapping[str, float]) -> Mapping[str, float]:
    if not (isinstance(members, Mapping) and members and all(map(callable, members.values()))):
        raise InputError(f"An ensemble is a dict of functions by name, not {members!r}.")
    for name, weight in weights.items():
        if name not in members:
            raise InputError(f"There is a weight for {name!r}, which is none of {', '.join(members)}.")
        if not 0 <= weight < math.inf:
            raise InputError(f"The weight of {name!r} must be 0 or more, not {weight!r}.")
    return weights


async def _call_members(
    kind: type[UserFunction], members: Members, subject: Any, ctx: Context
) -> dict[str, Any]:
    """Call every member on `subject` concurrently, and return their results by name."""

    async def opinion(name: str) -> tuple[str, Any]:
        return name, await resolved(kind(name, members[name], ctx)(subject))

    return dict(await gather_known(ctx, map(opinion, members)))


def _combine(opinions: Mapping[str, Any], weights: Mapping[str, float]) -> Score:
    scores = {name: read_score(opinion) for name, opinion in opinions.items()}
    parts = {name: read_number(score.value) for name, score in scores.items()}
    evidence = tuple(dict.fromkeys(cited for score in scores.values() for cited in score.evidence))
    combined = Score(weighted_mean(parts, weights), itemised(parts), evidence, parts)
    for verdict in (Verdict.INVALID, Verdict.SOLVED):  # any member's verdict overrides the mean
        if settled := [score for score in scores.values() if score.verdict is verdict]:
            return replace(combined, verdict=verdict, reason=settled[0].reason)
    return combined
