"""Reasoning via Planning (Hao et al., 2023): MCTS in which a model is the policy, the world and the reward.

    python examples/rap.py [MODEL]

Nothing outside the model checks the plan, so the result needs review. Given a simulator, use it as `check`.
"""

import asyncio
import sys
from dataclasses import dataclass

import branchwise as bw

RULES = (
    "A hand moves one block at a time, and only a block with nothing on it, to the table or a clear block."
)
START = "The red block is on the blue block. The blue block and the green block are on the table."
GOAL = "The blue block is on the green block, and the green block is on the red block."


@dataclass(frozen=True)
class World:
    blocks: str
    goal_reached: bool = False
    plan: tuple[str, ...] = ()

    def __str__(self):
        return f"{RULES}\nNow: {self.blocks}\nGoal: {GOAL}"


@dataclass
class Prediction:
    blocks: str
    goal_reached: bool


policy = bw.list_steps("{state}\nWhich one move should be made next?", count=2)
reward = bw.value("{state}\nHow near are the blocks to the goal?")


async def transition(world, move, ctx):
    prompt = (
        f"{world}\nMove: {move}\nWhat is true after that move? Reply in JSON, with the keys "
        '"blocks" (where each block is) and "goal_reached" (true or false).'
    )
    after = await ctx.ask(prompt, Prediction)
    return after and World(after.blocks, after.goal_reached, (*world.plan, move))


async def imagine(world, ctx):
    moves = [] if world.goal_reached else await policy(world, ctx)
    return list(filter(None, await asyncio.gather(*(transition(world, move, ctx) for move in moves))))


problem = bw.Problem(
    start=World(START),
    propose=imagine,
    score=reward,
    key=lambda world: world.blocks.casefold(),
    describe=lambda world: world.plan[-1] if world.plan else GOAL,
    name="rap",
)

if __name__ == "__main__":
    result = bw.solve(
        problem,
        strategy=bw.MCTS(iterations=4, rollout=2),
        budget=bw.Budget(calls=40, depth=4),
        model=sys.argv[1] if len(sys.argv) > 1 else None,
    )
    print(result.status, *result.steps, sep="\n")
