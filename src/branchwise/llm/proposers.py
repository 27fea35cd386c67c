"""`sample_steps` and `list_steps`: build a `propose` function from a prompt and a reply type."""

import re
from collections.abc import Callable, Hashable
from typing import Any

from branchwise.errors import require_count, require_whole
from branchwise.llm.context import Context
from branchwise.llm.sampling import (
    PROPOSAL_TEMPERATURE,
    Prompt,
    WithContext,
    gather_known,
    prompt_function,
    record,
)
from branchwise.search.budget import LimitReached
from branchwise.search.states import frozen, json_of

Then = Callable[[Any, Any], Any]  # (state, step) -> the next state, or None for a step that is not allowed

BULLET = re.compile(r"^\s*(\d+[.)]|[-*\N{BULLET}])\s+")


def replace_state(state: Any, step: Any) -> Any:
    """The default `then`: the step itself becomes the next state."""
    return step


def sample_steps(
    prompt: Prompt,
    kind: Any = str,
    *,
    count: int = 3,
    then: Then = replace_state,
    temperature: float = PROPOSAL_TEMPERATURE,
    max_tokens: int = 512,
) -> WithContext[list[Any]]:
    """Return a `propose` function that makes `count` requests, one for each step.

    It suits long steps, such as paragraphs, which seldom repeat. `then(state, step)` returns the next state,
    or None to reject the step.
    """
    require_count("count", count)
    write = prompt_function(prompt)

    async def propose(state: Any, ctx: Context) -> list[Any]:
        text = "\n\n".join(filter(None, (write(state), _feedback(ctx))))
        requests = (
            ctx.ask(text, kind, temperature=temperature, max_tokens=max_tokens)
            for _ in range(ctx.branches or count)
        )
        states = (then(state, step) for step in await gather_known(ctx, requests))
        return [each for each in states if each is not None]

    return propose


def list_steps(
    prompt: Prompt,
    kind: Any = str,
    *,
    count: int | None = 3,
    then: Then = replace_state,
    key: Callable[[Any], Hashable] = frozen,
    retries: int = 1,
    temperature: float = PROPOSAL_TEMPERATURE,
    max_tokens: int = 512,
) -> WithContext[list[Any]]:
    """Return a `propose` function that asks for `count` different steps in one request.

    It suits short steps, which separate samples would repeat. A `count` of None takes as many as the model
    gives. If too few lead to states with different `key`s, the model is shown its earlier steps and asked for
    more, up to `retries` times.
    """
    require_count("count", count)
    require_whole("number of retries", retries, least=0)
    write = prompt_function(prompt)

    async def propose(state: Any, ctx: Context) -> list[Any]:
        wanted = ctx.branches or count
        found: dict[Hashable, Any] = {}
        said: list[Any] = []
        for _ in range(1 + retries):
            form, instruction = _form(kind, wanted and wanted - len(found))
            text = "\n\n".join(filter(None, (write(state), _feedback(ctx), _exclusion(said), instruction)))
            try:
                reply = await ctx.ask(text, form, temperature=temperature, max_tokens=max_tokens)
            except LimitReached as limit:
                if not found:
                    raise
                ctx.warn(str(limit))
                break
            if reply is None:  # `ask` has already tried twice
                break
            steps = _steps_in(reply, named=bool(wanted))
            said += steps
            for following in (then(state, step) for step in steps if step != ""):
                if following is not None:
                    found.setdefault(key(following), following)
            if len(found) >= (wanted or 1):
                break
        return list(found.values())

    return propose


def _form(kind: Any, count: int | None) -> tuple[Any, str]:
    """Return the reply type and the instruction that ask for `count` steps of type `kind`."""
    if count is None and kind is str:  # small models close a JSON array as soon as they have opened it
        return str, "Give one to a line, and nothing else."
    if count is None:
        return record(steps=list[kind]), 'Reply in JSON, with a list of them under the key "steps".'
    # Small models fill an array with one item many times over, but give each named key its own.
    keys = [f"option_{number}" for number in range(1, count + 1)]
    wish = "one option" if count == 1 else f"{count} options that differ from each other"
    instruction = f"Give {wish}. Reply in JSON, with the keys: {', '.join(keys)}."
    return record(**dict.fromkeys(keys, kind)), instruction


def _steps_in(reply: Any, *, named: bool) -> list[Any]:
    if isinstance(reply, str):
        lines = (BULLET.sub("", line).strip() for line in reply.splitlines())
        return [line for line in lines if line and not line.endswith(":") and not line.startswith("```")]
    return list(reply.values() if named else reply["steps"])


def _feedback(ctx: Context) -> str:
    """Return the reasons that `check` gave, for this state and against its siblings."""
    feedback = ctx.feedback
    lines = [f"A check of this state says: {feedback.reason}"] if feedback.reason else []
    lines += [f"A check rejected {json_of(state)}: {reason}" for state, reason in feedback.rejected]
    return "\n".join(lines)


def _exclusion(said: list[Any]) -> str:
    """Return the instruction not to repeat the steps in `said`, or "" if there are none."""
    lines = dict.fromkeys(f"- {json_of(step)}" for step in said)
    return "\n".join(["You have given these already. Give others:", *lines]) if said else ""
