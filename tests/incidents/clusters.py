"""A simulated cluster that exports only pod metrics, a sample a minute, and a bare call graph."""

import random
from dataclasses import dataclass
from pathlib import Path

from incidents.scenes import ONSET, iso, write_csv

CALLS = {
    "portal": ["rooms", "rates", "offers", "profile", "booking", "reviews", "courier"],
    "booking": ["rooms", "rates", "profile", "courier", "billing", "letters"],
    "reviews": ["rooms"],
    "profile": ["cache"],
}
SERVICES = list(dict.fromkeys(name for caller in CALLS for name in (caller, *CALLS[caller])))
PERCENTILES = {"p90": 1.0, "p95": 1.3, "p99": 2.2}
HEADINGS = [
    "time", "pod", "cpu_millicores", "cpu_percent", "memory_percent", "network_bytes", "requests",
    *(f"{side}_latency_{name}" for side in ("client", "server") for name in PERCENTILES),
    "node_cpu_percent",
]  # fmt: skip


@dataclass
class Cluster:
    """A "hog" fills a pod's CPU, "burn" takes part of it, and "delay" holds up all that the pod sends."""

    fault: str | None
    seed: int = 0
    before: int = 5
    after: int = 3
    delay: float = 0.3  # seconds

    def __post_init__(self):
        self.random = chance = random.Random(f"{self.fault}{self.seed}")
        self.cause = chance.choice(SERVICES[:-1])
        others = [name for name in SERVICES if name != self.cause]
        self.idle = chance.sample(others, 3)
        self._cpu = {name: chance.uniform(5, 55) for name in SERVICES} | dict.fromkeys(self.idle, 0.8)
        self._cpu[chance.choice([name for name in others if name not in self.idle])] = 93  # always so
        self._own = {name: chance.uniform(0.002, 0.03) for name in SERVICES}
        self._rate = {name: chance.uniform(2, 40) for name in SERVICES}
        self._share = {(a, b): chance.choice([0.03, 0.3, 1, 1]) for a in CALLS for b in CALLS[a]}
        self._phase = chance.uniform(0, 60)

    @property
    def symptom(self):
        return f"The hotel site began to misbehave at about {iso(ONSET)}."

    def save(self, folder: Path):
        pods = {name: f"{name}-{self._hash(10)}-{self._hash(5)}" for name in SERVICES}
        rows = [
            (iso(round(ONSET + second)), pods[name], *map(self._cell, self._sample(name, second)))
            for second in (self._phase + 60 * step for step in range(-self.before, self.after))
            for name in SERVICES
            if second > 0 or self.random.random() > 0.03
        ]
        write_csv(folder / "pods.csv", [HEADINGS, *rows])
        write_csv(folder / "calls.csv", [("caller", "callee"), *self._share])
        return folder

    def _hash(self, length):
        return "".join(self.random.choices("bcdfghjklmnpqrstvwxz2456789", k=length))

    def _cell(self, value):
        return "" if self.random.random() < 0.02 else f"{value:.4g}"

    def _noisy(self, level, share):
        return level * self.random.lognormvariate(0, share)

    def _served(self, name, struck):
        slower = {"hog": 8, "burn": 1.3}.get(self.fault, 1) if struck and name == self.cause else 1
        return self._own[name] * slower + sum(self._waits(name, struck))

    def _waits(self, name, struck):
        """A rare call counts for little in its caller's percentiles."""
        for callee in CALLS.get(name, ()):
            lost = self.delay * (struck and self.fault == "delay" and self.cause in (name, callee))
            yield (self._served(callee, struck) + lost + 0.001) * self._share[name, callee]

    def _sample(self, name, second):
        struck = second > 5 and self.fault is not None
        cpu = self._noisy(self._cpu[name], 0.7 if name in self.idle else 0.12)
        if struck and name == self.cause and self.fault != "delay":
            full = 100 if self.fault == "hog" else self._cpu[name] + 35
            cpu += (self._noisy(full, 0.03) - cpu) * min(1, second / 60)  # a minute's average
        cpu = min(cpu, 100)
        waited, served = max(self._waits(name, struck), default=0), self._served(name, struck)
        latencies = []
        for level in (waited, served):
            level = self._noisy(level, 0.5 if name in self.idle else 0.2)
            latencies += [self._noisy(level * times, 0.4 * (times - 1)) for times in PERCENTILES.values()]
        rate = self._noisy(self._rate[name], 0.1) * (0.7 if struck and self.fault != "burn" else 1)
        node = self._noisy(20, 0.2) + 15 * (struck and self.fault != "delay" and len(name) == len(self.cause))
        memory = self._noisy(20 + len(name) * 5, 0.01)
        return cpu * 4, cpu, memory, self._noisy(rate * 900, 0.3), rate, *latencies, node
