"""The shipped Game of 24 on GPT-4's recorded replies: how much it solves, and what it is billed.

    python benchmarks/game24_recorded.py --json --seeds 0 1 2 [--max-samples 10]

`recorded24` is imported from PYTHONPATH, or else from `../shared` beside the checkout.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import fmean

import branchwise as bw
from branchwise.models import Price, Reply
from branchwise.problems.game24 import game24
from branchwise.problems.game24.cost_aware_search import CostAwareSearch

sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
try:
    import recorded24
except ModuleNotFoundError:
    sys.exit("Cannot import recorded24. Put its folder on PYTHONPATH.")


class RecordedModel:
    """Passes each request on as one sample, and the recorded words back with their mistakes."""

    name = "gpt-4 (recorded)"
    window = 8192
    price = Price(0, 0)
    thinking_tokens = 0

    def __init__(self, recording):
        self._recording = recording

    async def open(self):
        """There is nothing to load."""

    async def close(self):
        """There is nothing to release."""

    async def complete(self, request):
        numbers = [Fraction(word) for word in re.search(r"^Numbers: (.+)", request.prompt, re.M)[1].split()]
        if request.schema:
            said = json.dumps({"reason": "", "verdict": await self._recording.value(numbers)})
        else:
            said = "\n".join(await self._recording.propose(numbers))
        return Reply(said, None, None)


def shipped(problem):
    return problem, None


def without_values(problem):
    return replace(problem, score=None), None


def without_prior(problem):
    return problem, CostAwareSearch(prior=lambda hand: 1)


async def play(variant, puzzle, seed, max_samples):
    recording = recorded24.RecordedGPT4(puzzle, seed)
    problem, strategy = variant(game24(puzzle.numbers))
    budget = bw.Budget(calls=max_samples)
    result = await bw.solve_async(
        problem, model=RecordedModel(recording), strategy=strategy, budget=budget, cache=False
    )
    solved = result.status == "answered" and problem.task.check(result.choice)[0] is bw.Verdict.SOLVED
    bill = recording.bill
    assert bill.samples == result.usage.calls <= (max_samples or bill.samples)
    return {"solved": solved, "samples": bill.samples, "tokens": bill.tokens, "rounds": bill.rounds}


async def measure(variant, seeds, max_samples):
    """One game at a time, so that no game's delay is counted as another's round."""
    games = [await play(variant, each, seed, max_samples) for seed in seeds for each in recorded24.puzzles()]
    return {name: round(fmean(game[name] for game in games), 4) for name in games[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--max-samples", type=int, help="for each puzzle")
    parser.add_argument("--json", action="store_true", help="end with the shipped search's figures as JSON")
    parser.add_argument("--no-prior", action="store_true", help="add a control that likes all numbers alike")
    arguments = parser.parse_args()
    if arguments.max_samples is not None and arguments.max_samples < 1:
        parser.error("--max-samples must be 1 or more")

    print(f"{'':22}{'Solved':>8}{'Samples':>9}{'Tokens':>8}{'Rounds':>8}")
    extra = {"Control: no prior": without_prior} if arguments.no_prior else {}
    variants = {"Control: no values": without_values, **extra, "Shipped": shipped}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["BRANCHWISE_HOME"] = home
        for label, variant in variants.items():
            figures = asyncio.run(measure(variant, arguments.seeds, arguments.max_samples))
            row = "{solved:8.1%}{samples:9.1f}{tokens:8,.0f}{rounds:8.1f}".format(**figures)
            print(f"{label:22}{row}", flush=True)
    if arguments.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
