"""`routes` against greedy search, OR-Tools and the known optimum.

    python benchmarks/routes.py [--set held-out|tuning|generated|solomon] [--days N] [--only METHOD ...]
    python benchmarks/routes.py --model local --days 3 [--log FILE]

With a model, its proposals are compared with its own one-pass plan. With `--log`, a stopped run carries on.
"""

import argparse
import json
import math
import os
import statistics
import tempfile
import time
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from delivery_days import generated, read_lines, solomon
from pydantic import Field

import branchwise as bw
from branchwise.problems.routes import Day, audit, learn_scorer, routes
from branchwise.problems.routes.ortools_model import RoutingModel

DATA = Path(__file__).parents[2] / "shared" / "data" / "routes"
SETS = {
    "tuning": lambda: read_lines(DATA / "same-day.jsonl")[:100],
    "held-out": lambda: read_lines(DATA / "same-day.jsonl")[100:],
    "generated": lambda: generated(seed=2, count=300),
    "solomon": lambda: list(solomon(DATA / "solomon25")),
}
NARROW = {"strategy": bw.Beam(2), "branches": 3}


def search(day, model="none", problem=routes, **options):
    result = bw.solve(problem(day), model=model, **options)
    return result.state["routes"], result.status == "answered"


def greedy(day):
    """Append whichever legal stop can be served soonest, until none can. Nearest first does worse."""
    plan, waiting = {van.id: [] for van in day.vans}, [stop.id for stop in day.stops]
    while waiting:
        tried = {
            (van, stop): audit(day, plan | {van: [*plan[van], stop]}) for van in plan for stop in waiting
        }
        # Each stop that is left waiting is one fault.
        if not (legal := [move for move, found in tried.items() if len(found.faults) < len(waiting)]):
            break
        van, stop = min(legal, key=lambda move: (tried[move].begins[move[1]], tried[move].km))
        plan[van].append(stop)
        waiting.remove(stop)
    return plan, not waiting


def peer(day, seconds):
    plan = RoutingModel(day).solve(seconds) or {}
    return plan, sum(map(len, plan.values())) == len(day.stops)


@cache
def learned():
    """From this search's own plans for days that no set here contains."""
    days = [Day.read(case) for case in generated(seed=1, count=60)]
    plans = [(day, *search(day)) for day in days]
    scorer = learn_scorer((day, plan) for day, plan, solved in plans if solved)
    print(scorer.weights)
    return partial(routes, score=scorer)


def one_pass(day, model):
    """The reply is held to real stops, as the proposals are, and to a few a van, or it names none."""
    count = len(day.stops)
    tour = Annotated[
        list[Literal[tuple(stop.id for stop in day.stops)]], Field(min_length=count // 3, max_length=count)
    ]
    form = bw.record(**{van.id: tour for van in day.vans})
    prompt = f"{routes(day).task.question} Write it in JSON, as a list under each van's name."
    problem = bw.Problem(
        None, lambda plan, ctx: [ctx.ask(prompt, form, max_tokens=150)] if plan is None else []
    )
    return bw.solve(problem, model=model).state or {}, False


def methods(arguments):
    if model := arguments.model:
        proposals = partial(search, model=model, strategy=bw.Beam(1), branches=2)
        return {"one pass": partial(one_pass, model=model), "proposals": proposals}
    return {
        "greedy": greedy,
        "narrow": partial(search, **NARROW),
        "narrow, learned": lambda day: search(day, problem=learned(), **NARROW),
        "default": search,
        "default, learned": lambda day: search(day, problem=learned()),
        "OR-Tools": partial(peer, seconds=arguments.peer_seconds),
    }


def measure(case, method):
    day = Day.read(case)
    started = time.process_time()
    plan, claimed = method(day)
    seconds = time.process_time() - started
    found = audit(day, plan)
    km = truncated_km(day, plan, case["decimals"]) if "decimals" in case else found.km
    gap = None if found.faults else 100 * (km / case["optimum_km"] - 1)
    return {"gap": gap, "claimed": claimed, "faults": found.faults, "seconds": seconds}


def truncated_km(day, plan, decimals):
    places = {stop.id: stop.at for stop in day.stops}
    legs = (
        leg for stops in plan.values() for leg in pairwise([day.depot, *map(places.get, stops), day.depot])
    )
    return sum(math.floor(math.dist(*leg) * 10**decimals) for leg in legs) / 10**decimals


def summary(rows):
    gaps = [row["gap"] for row in rows if row["gap"] is not None]
    figures = [f"legal {len(gaps)}/{len(rows)}"]
    if gaps:
        figures += [f"gap median {statistics.median(gaps):.2f}% mean {statistics.fmean(gaps):.2f}%"]
        figures += [f"optimal {sum(gap < 0.01 for gap in gaps)}"]
    figures += [f"illegal but claimed {sum(row['claimed'] and row['gap'] is None for row in rows)}"]
    seconds = [row["seconds"] for row in rows]
    return ", ".join([*figures, f"CPU median {statistics.median(seconds):.3f} s, most {max(seconds):.2f} s"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--days", type=int)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--peer-seconds", type=float, default=1)
    parser.add_argument("--model")
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    cases, log = SETS[arguments.set]()[: arguments.days], arguments.log
    done = {tuple(row["key"]): row for row in read_lines(log)} if log and log.exists() else {}
    for name, method in methods(arguments).items():
        if arguments.only and name not in arguments.only:
            continue
        if "learned" in name:
            learned()  # before the clock starts
        keys = [(name, case["scenario"]["id"]) for case in cases]
        for key, case in zip(keys, cases, strict=True):
            if key not in done:
                done[key] = {"key": key, **measure(case, method)}
                if log:
                    with log.open("a") as file:
                        print(json.dumps(done[key]), file=file)
        print(f"{name:17} {summary([done[key] for key in keys])}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("BRANCHWISE_HOME", home)
        main()
