"""`vote`: builds a `judge` function in which a model compares rival states and picks the best."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

from branchwise.errors import require_count
from branchwise.llm.context import Context
from branchwise.llm.sampling import (
    UNREADABLE,
    Prompt,
    WithContext,
    gather_known,
    prompt_function,
    record,
    state_text,
)
from branchwise.search.problem import Score

INSTRUCTION = """Reply in JSON, with these keys.
"reason": how the candidates compare, in a sentence or two
"best": the id of the best candidate, one of {ids}"""


def vote(
    prompt: Prompt, *, samples: int = 3, describe: Callable[[Any], str] = state_text, final: bool = False
) -> WithContext[list[Score]]:
    """Return a `judge` function that scores each rival by its share of the model's votes.

    A `prompt` that is a function receives the list of rivals. Models favour certain positions in a list, so
    each ballot starts with a different rival. There are `samples` ballots, or one for each rival if that is
    fewer.
    """
    require_count("number of samples", samples)
    write = prompt_function(prompt)

    async def ballot(rivals: Sequence[Any], first: int, ctx: Context) -> int | None:
        by_id = {f"c{place + 1}": (first + place) % len(rivals) for place in range(len(rivals))}
        listed = [f"Candidate {name}:\n{describe(rivals[index])}" for name, index in by_id.items()]
        text = "\n\n".join([write(rivals), *listed, INSTRUCTION.format(ids=", ".join(by_id))])
        reply = await ctx.ask(text, record(reason=str, best=Literal[tuple(by_id)]), final=final)
        return None if reply is None else by_id[reply["best"]]

    async def judge(rivals: Sequence[Any], ctx: Context) -> list[Score]:
        if len(rivals) < 2:
            return [Score(None, "had no rival") for _ in rivals]
        firsts = {number * len(rivals) // samples for number in range(samples)}
        votes = Counter(await gather_known(ctx, (ballot(rivals, first, ctx) for first in sorted(firsts))))
        if not (cast := votes.total()):
            return [Score(None, UNREADABLE) for _ in rivals]
        return [Score(votes[index] / cast, f"{votes[index]} of {cast} votes") for index in range(len(rivals))]

    return judge
