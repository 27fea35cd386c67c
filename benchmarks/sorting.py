"""Sorting errors of a graph and of a tree that spends at least as many tokens, on lists of random digits.

    python benchmarks/sorting.py                                    # a simulated model, 128 numbers
    python benchmarks/sorting.py --model local --numbers 32 --lists 3 --effort low

The simulated model knows the right answer to any request. It then drops or misplaces each item of its
n-item reply with probability n/500.
"""

import argparse
import json
import math
import os
import random
import re
import tempfile
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean
from typing import Annotated

from pydantic import WithJsonSchema

import branchwise as bw
from branchwise.models import Price, Reply
from branchwise.problems.sort import LONGEST_REPLY, Sublist, errors, propose, sort

TREE_BRANCHES = 5


class SimulatedModel:
    name = "simulated"
    window = 100_000
    price = Price(0, 0)
    thinking_tokens = 0

    def __init__(self, seed):
        self._seed = seed

    async def open(self):
        """There is nothing to load."""

    async def close(self):
        """There is nothing to release."""

    async def complete(self, request):
        chance = random.Random(f"{self._seed} {request.sample} {request.prompt}")
        lists = re.findall(r"^(?:Numbers|A|B): (.+)", request.prompt, re.MULTILINE)
        wanted = request.schema["properties"]["sorted"]["maxItems"]
        right = sorted(number for each in lists for number in json.loads(each))[:wanted]
        said, misplaced = [], []
        for number in right:
            if chance.random() >= len(right) / 500:
                said.append(number)
            elif chance.random() < 0.5:
                misplaced.append(number)
        for number in misplaced:
            said.insert(chance.randint(0, len(said)), number)
        text = json.dumps({"sorted": said})
        return Reply(text, tokens_in(request.prompt), tokens_in(text))


def tokens_in(text):
    return len(re.findall(r"\w+|\S", text))


def tokens_of(result):
    return result.usage.input_tokens + result.usage.output_tokens


def undivided(graph):
    """The paper's tree: sample whole lists, keep the best so far, and ask for improvements on it."""
    return replace(graph, split=lambda piece: [], rounds=10_000)


def papers_graph(problem, graph):
    """Every merge is one reply, however long. It is run to its end, whatever that costs."""
    return problem, {"strategy": replace(graph, split_again=None)}


def tree(problem, graph):
    return problem, {"strategy": undivided(graph)}


def best_of_n(problem, graph):
    """The simulated model gains nothing from feedback, so here the tree does not pay for any."""

    async def afresh(piece, ctx):
        return await propose(problem.start, ctx)

    return replace(problem, propose=afresh), {"strategy": undivided(graph), "branches": TREE_BRANCHES}


def short_steps(problem, graph):
    """A control: a tree whose replies are as short as the graph's. Each adds the next smallest numbers."""
    numbers = problem.start.numbers

    async def extend(piece, ctx):
        done, left = piece.attempt or (), list(numbers)
        for number in done:
            left.remove(number)
        count = min(LONGEST_REPLY, len(left))
        form = bw.record(sorted=exactly(count))
        prompt = f"Give the {count} smallest of these, in ascending order, in JSON.\nNumbers: {left}"
        for _ in range(graph.rounds):
            reply = await ctx.ask(prompt, form, temperature=0.8, max_tokens=100)
            if reply["sorted"] == sorted(left)[:count]:
                break
        return [Sublist(numbers, attempt=(*done, *reply["sorted"]))]

    return replace(problem, propose=extend), {"strategy": bw.Beam(1)}


def exactly(count):

    return Annotated[list[int], WithJsonSchema({"type": "array", "maxItems": count})]


def spending(tokens, problem, **options):
    """Resumes with more calls until it is solved, or has spent at least `tokens`."""
    calls, run = 1, None
    while True:
        result = bw.solve(problem, budget=bw.Budget(calls=calls), resume=run, **options)
        if result.stop != "budget" or tokens_of(result) >= tokens:
            return result
        calls, run = calls + max(math.floor(calls * (tokens / tokens_of(result) - 1) / 2), 1), result.run


def compare(numbers, rivals, **options):
    problem = sort(numbers)
    graph = problem.shapes[options["effort"]].strategy
    results = {"Graph": bw.solve(problem, **options)}
    for label, variant in rivals.items():
        varied, shape = variant(problem, graph)
        run = bw.solve if variant is papers_graph else partial(spending, tokens_of(results["Graph"]))
        results[label] = run(varied, **options | shape)
    return {label: measures(numbers, result) for label, result in results.items()}


def measures(numbers, result):
    """The paper counts neighbours out of order, where `errors` counts every number that must move."""
    found = result.state or []
    by_paper = errors(numbers, sorted(found)) + sum(a > b for a, b in pairwise(found))
    return by_paper, errors(numbers, found), tokens_of(result)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a real model, in place of the simulated one")
    parser.add_argument("--numbers", type=int, default=128)
    parser.add_argument("--lists", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first list")
    parser.add_argument("--effort", choices=["low", "medium", "high"], default="medium")
    arguments = parser.parse_args()

    rivals = {"Tree": tree}
    if not arguments.model:
        rivals |= {
            "Best of N": best_of_n,
            "The paper's graph": papers_graph,
            "Tree of short steps": short_steps,
        }
    trials = []
    for seed in range(arguments.first, arguments.first + arguments.lists):
        numbers = random.Random(seed).choices(range(10), k=arguments.numbers)
        model = arguments.model or SimulatedModel(seed)
        trials.append(compare(numbers, rivals, model=model, effort=arguments.effort, cache=False))
        if arguments.model:
            print(f"List {seed}, errors, strict errors and tokens: {trials[-1]}", flush=True)

    print(f"{arguments.lists} lists of {arguments.numbers} digits. Model: {arguments.model or 'SIMULATED'}")
    print(f"{'':22}{'Errors':>8}{'Of tree':>9}{'Strict':>8}{'Sorted':>8}{'Tokens':>8}")
    of_tree = fmean(trial["Tree"][0] for trial in trials) or math.nan
    for label in trials[0]:
        wrong, strict, tokens = zip(*(trial[label] for trial in trials), strict=True)
        row = f"{fmean(wrong):8.2f}{fmean(wrong) / of_tree:9.1%}{fmean(strict):8.2f}{wrong.count(0):8}"
        print(f"{label:22}{row}{fmean(tokens):8,.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["BRANCHWISE_HOME"] = home
        main()
