"""Kills runs with SIGKILL at random points, resumes each, and counts what was lost or paid for twice.

    python benchmarks/kills.py [--kills 200] [--seed 0]

The model is a fake on a loopback server, whose reply depends on the request alone. A resumed run passes if it
ends as one that was never killed does, sends just the requests that its journal lacked, and asks for no reply
that the killed process had used. Victims are forked from one warm process. The exit status is 1 on any fault.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import branchwise as bw
from branchwise.cli import main as command
from branchwise.runs.journal import read_events

HERE = Path(__file__).parent.resolve()
sys.path.append(str(HERE.parent / "tests"))

from scripted import Asked, ScriptedServer, filled  # noqa: E402

SLOWEST_REPLY = 0.01  # seconds
EXAMPLES = HERE.parent / "examples"
STRATEGIES = {"beam": bw.Beam(2), "dfs": bw.DepthFirst(2), "best-first": bw.BestFirst(2), "mcts": bw.MCTS()}
DEPTH, CALLS = 3, 30  # some strategies finish within the cap, and some are stopped by it

forks = multiprocessing.get_context("forkserver")


def reply(asked: Asked) -> Any:
    time.sleep(random.uniform(0, SLOWEST_REPLY))  # so that replies overtake each other
    return filled(asked.schema or {}, zlib.crc32(json.dumps(asked.body).encode()) % 1000)


async def use(prompt: str, ctx: bw.Context) -> int:
    """Asks, and then leaves proof that the reply had arrived, apart from the journal."""
    text = await ctx.ask(prompt)
    with Path(os.environ["BRANCHWISE_HOME"], "used").open("a") as used:  # noqa: ASYNC230
        used.write(f"{prompt}\n")
    return int(text.split()[-1])


async def propose(path: tuple[int, ...], ctx: bw.Context) -> list[tuple[int, ...]]:
    first = await use(f"What follows {path}?", ctx)
    return [(*path, first + step) for step in range(3)]


async def score(path: tuple[int, ...], ctx: bw.Context) -> float:
    return await use(f"How good is {path}?", ctx) / 1000


problem = bw.Problem((), propose, score=score)


def by_command(words: list[Any], url: str, resuming: bool) -> None:
    model = ["--model", "fake", "--base-url", url]
    command(["resume", "last", "--json"] if resuming else [*map(str, words), *model, "--json"])


def in_python(strategy: Any, url: str, resuming: bool) -> None:
    options = {"model": "fake", "base_url": url, "budget": bw.Budget(calls=CALLS, depth=DEPTH)}
    result = bw.solve(problem, strategy=strategy, resume="last" if resuming else None, **options)
    print(json.dumps(result.to_json()))


def solving(strategy: str) -> list[Any]:
    shape = ["--strategy", strategy, *([] if strategy == "mcts" else ["--width", 2])]
    return ["solve", "kills:problem", *shape, "--depth", DEPTH, "--max-calls", CALLS]


Job = Callable[[str, bool], None]
JOBS: dict[str, Job] = {
    **{f"{name}, command": partial(by_command, solving(name)) for name in STRATEGIES},
    **{f"{name}, Python": partial(in_python, strategy) for name, strategy in STRATEGIES.items()},
    "graph (solve sort)": partial(by_command, ["solve", "sort", EXAMPLES / "puzzles/numbers.txt"]),
    "ask": partial(by_command, ["ask", "Why did checkout fail?", EXAMPLES / "outage", "--method", "tree"]),
    "diagnose": partial(
        by_command, ["diagnose", "checkout latency spiked at 14:32 UTC", EXAMPLES / "incidents/checkout"]
    ),
}


def sit(job: str, home: Path, url: str, resuming: bool) -> None:
    """The whole life of a child."""
    os.environ["BRANCHWISE_HOME"] = str(home)
    with (
        chdir(HERE),
        (home / "out").open("w") as out,
        (home / "err").open("w") as err,
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        JOBS[job](url, resuming)


class Server(ScriptedServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), json.JSONDecodeError):  # a victim can die in mid-request
            super().handle_error(request, client_address)


class Whole(NamedTuple):
    """A run that nobody killed."""

    result: dict[str, Any]
    requests: int
    seconds_to_first_request: float


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arrivals = threading.Semaphore(0)
        self.server = Server(lambda asked: self.arrivals.release() or reply(asked))
        self.whole = cache(self._whole)

    def kill_and_resume(self, job: str, chance: random.Random) -> Counter[str]:
        """Tries until a kill lands on a process that has stored its run."""
        whole, home = self.whole(job), self._new_home()
        while True:
            victim = self._start(job, home)
            due = chance.randint(0, whole.requests)
            while due and victim.is_alive():
                due -= self.arrivals.acquire(timeout=0.1)
            longest = 2 * SLOWEST_REPLY if self.server.asked else whole.seconds_to_first_request
            time.sleep(chance.uniform(0, longest))
            victim.kill()
            before = self._finish(victim)
            if victim.exitcode == 0:  # too late
                home = self._new_home()
            elif before or _has_run(home):  # or else too early, and the next victim gets what it left
                return self._resume(job, home, before)

    def _resume(self, job: str, home: Path, before: list[str]) -> Counter[str]:
        whole = self.whole(job)
        used = set((home / "used").read_text().splitlines()) if (home / "used").exists() else set()
        after = self._finish(self._start(job, home, resuming=True))
        recorded = _calls_of_first_sitting(home)
        counts = {
            "kills": 1,
            "same result": _result(home) == whole.result,
            "sent before": len(before),
            "in flight": len(before) - recorded,
            "sent twice": len(before) + len(after) - whole.requests,
            "used, yet sent again": len(used.intersection(after)),
        }
        is_thrifty = counts["sent twice"] == counts["in flight"] and not counts["used, yet sent again"]
        if is_faulty := not (counts["same result"] and is_thrifty):
            print(job, counts, (home / "err").read_text(), file=sys.stderr)
        return Counter(counts | {"faults": is_faulty})

    def _whole(self, job: str) -> Whole:
        child, began = self._start(job, home := self._new_home()), time.monotonic()
        assert self.arrivals.acquire(timeout=120), (home / "err").read_text()
        seconds = time.monotonic() - began
        requests = self._finish(child)
        result = _result(home)
        assert result, (home / "err").read_text()
        return Whole(result, len(requests), seconds)

    def _new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _start(self, job: str, home: Path, resuming: bool = False) -> Any:
        self.server.asked.clear()
        self.arrivals = threading.Semaphore(0)
        child = forks.Process(target=sit, args=(job, home, self.server.url, resuming), daemon=True)
        child.start()
        return child

    def _finish(self, child: Any) -> list[str]:
        """The prompts that it sent. Connections are taken in order, so one more flushes out its own."""
        child.join()
        last = HTTPConnection(*self.server.server_address)
        last.request("GET", "/")
        last.getresponse().close()
        for thread in threading.enumerate():
            if "process_request" in thread.name:
                thread.join()
        return [asked.prompt for asked in self.server.asked]


def _has_run(home: Path) -> bool:
    os.environ["BRANCHWISE_HOME"] = str(home)
    return (home / "runs.sqlite").exists() and bool(bw.list_runs())


def _calls_of_first_sitting(home: Path) -> int:
    calls = 0
    for event in read_events(bw.list_runs()[0]["run"])[1:] if _has_run(home) else ():
        if event.kind == "started":
            break
        calls += event.data["usage"]["calls"] if event.kind == "effect" else 0
    return calls


def _result(home: Path) -> dict[str, Any] | None:
    if not (printed := (home / "out").read_text()):
        return None
    result = json.loads(printed)
    return result | {"run": None, "usage": result["usage"] | {"seconds": None}}


def warm_up(jobs: list[str], bench: Bench) -> None:
    """Runs each job here once, to learn which modules the warm process should import."""
    for job in jobs:
        sit(job, Path(tempfile.mkdtemp(dir=bench.folder)), bench.server.url, resuming=False)
    modules = [name for name in sys.modules if not name.endswith(("__main__", "__mp_main__"))]
    forks.set_forkserver_preload([*modules, "branchwise.cli.resume"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("BRANCHWISE_")]:
        del os.environ[name]
    chance, tallies = random.Random(arguments.seed), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        warm_up(list(JOBS)[: arguments.kills], bench)
        for job in islice(cycle(JOBS), arguments.kills):
            tallies[job].update(bench.kill_and_resume(job, chance))
        bench.server.stop()
    total = tallies["All"] = sum(tallies.values(), Counter())
    columns = [
        "kills",
        "same result",
        "sent before",
        "in flight",
        "sent twice",
        "used, yet sent again",
        "faults",
    ]
    print("| Job |", " | ".join(map(str.capitalize, columns)), "|\n|---" + "|---" * len(columns) + "|")
    for job, tally in tallies.items():
        print(f"| {job} |", " | ".join(str(int(tally[name])) for name in columns), "|")
    return int(total["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
