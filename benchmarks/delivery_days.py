"""Delivery days to measure on: generated ones with their exact optimum, and Solomon's instances."""

import itertools
import json
import math
import random
from pathlib import Path


def generated(seed, count):
    """Days that have a legal plan, in the form of `same-day.jsonl`."""
    draw = random.Random(seed)
    days = (random_day(draw, f"generated-{seed}-{number}") for number in itertools.count())
    cases = ({"scenario": day, "optimum_km": optimum(day)} for day in days)
    return list(itertools.islice((case for case in cases if case["optimum_km"] < math.inf), count))


def random_day(draw, name):
    def stop(number):
        cold = draw.random() < 0.25
        opens = draw.randrange(480, 541 if cold else 721, 15)
        return {
            "id": f"s{number}",
            "at": [round(draw.uniform(-12, 12), 1) for _ in "xy"],
            "window": [opens, opens + draw.choice([60, 90, 120, 180])],
            "service": draw.choice([5, 10, 15]),
            "pallets": draw.choice([1, 1, 1, 2]),
            "cold": cold,
        }

    vans = [{"id": "A", "capacity": 10, "shift": [480, 840]}, {"id": "B", "capacity": 9, "shift": [510, 870]}]
    rules = {"id": name, "depot": [0, 0], "minutes_per_km": 2, "cold_minutes": 100}
    return rules | {"vans": vans, "stops": [stop(number) for number in range(1, 13)]}


def optimum(day):
    """Of a day with two vans: the best way to share the stops, given each van's best tour of every set."""
    first, second = (shortest_tours(day, van) for van in day["vans"])
    everything = 2 ** len(day["stops"]) - 1
    return min(km + second.get(everything ^ served, math.inf) for served, km in first.items())


def shortest_tours(day, van):
    """By the set of stops, as bits. Of the ways to a set and last stop, only the undominated ones go on."""
    (leaves, ends), pace, depot = van["shift"], day["minutes_per_km"], tuple(day["depot"])
    shortest, level = {}, {(0, depot, 0): [(0.0, leaves)]}
    while level:
        following = {}
        for (served, here, load), ways in level.items():
            soonest = math.inf
            for km, now in sorted(ways):
                if now >= soonest or now + (home := math.dist(here, depot)) * pace > ends:
                    continue
                soonest = now
                shortest[served] = min(shortest.get(served, math.inf), km + home)
                for number, stop in enumerate(day["stops"]):
                    if served >> number & 1 or load + stop["pallets"] > van["capacity"]:
                        continue
                    leg = math.dist(here, stop["at"])
                    begins = max(now + leg * pace, stop["window"][0])
                    if begins <= stop["window"][1] and not (
                        stop["cold"] and begins - leaves > day["cold_minutes"]
                    ):
                        key = served | 1 << number, tuple(stop["at"]), load + stop["pallets"]
                        following.setdefault(key, []).append((km + leg, begins + stop["service"]))
        level = following
    return shortest


def solomon(folder: Path):
    """Those with a published optimum, which is for legs cut to one decimal."""
    for known in read_lines(folder / "optima.jsonl"):
        lines = (line.split() for line in (folder / f"{known['id']}.txt").read_text().splitlines())
        (count, capacity), depot, *customers = (
            list(map(int, words)) for words in lines if words and words[0].isdigit()
        )
        stops = [
            {"id": f"c{number}", "at": [x, y], "pallets": demand, "window": [ready, due], "service": service}
            for number, x, y, demand, ready, due, service in customers
        ]
        vans = [{"id": f"v{number}", "capacity": capacity, "shift": depot[4:6]} for number in range(count)]
        day = {"id": known["id"], "depot": depot[1:3], "minutes_per_km": 1, "vans": vans, "stops": stops}
        yield {"scenario": day, "optimum_km": known["optimum"], "decimals": 1}


def read_lines(path: Path):
    return [json.loads(line) for line in path.read_text().splitlines()]
