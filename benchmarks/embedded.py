"""Times the embedded model's reading and writing, with the installed xllamacpp and other builds of it.

    python benchmarks/embedded.py [--model SOURCE] [FOLDER ...]

Each FOLDER holds another build, from `pip install --target FOLDER`. The builds take turns, on one set of
weights. The exit status is 1 if the best of them does not read twice as fast, or writes more slowly.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx2
import psutil
from targets import report

from branchwise.models.embedded.cpus import usable_cores
from branchwise.models.embedded.process import LlamaProcess
from branchwise.models.embedded.weights import DEFAULT_SOURCE, find_weights

PROMPT = list(range(1000, 1128))  # token ids, so that every model reads as many
WRITTEN = 16
ROUNDS = 3
INSTALLED = "installed"


def start(weights: Path, folder: str) -> LlamaProcess:
    with patch.dict(os.environ, {} if folder == INSTALLED else {"PYTHONPATH": folder}):
        return LlamaProcess(weights)


def cpu_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def rates(llama: LlamaProcess, tokens: int, **request: object) -> tuple[float, float]:
    """Tokens a second and tokens a CPU-second, for one request that handles `tokens` tokens."""
    body = {"prompt": PROMPT, "ignore_eos": True, "temperature": 0} | request
    headers = {"authorization": f"Bearer {llama.key}"}
    with httpx2.Client(headers=headers, timeout=None, trust_env=False) as client:
        wall, cpu = time.perf_counter(), cpu_seconds()
        client.post(f"{llama.url}/completion", json=body).raise_for_status()
        return tokens / (time.perf_counter() - wall), tokens / (cpu_seconds() - cpu)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--model", default=DEFAULT_SOURCE)
    options = parser.parse_args()
    if missing := [folder for folder in options.folders if not Path(folder, "xllamacpp").is_dir()]:
        parser.error(f"{missing[0]} holds no xllamacpp")

    weights = find_weights(options.model)
    builds = {folder: start(weights, folder) for folder in (INSTALLED, *options.folders)}
    rounds = defaultdict(list)
    for _ in range(ROUNDS):
        for name, llama in builds.items():
            reading = rates(llama, len(PROMPT), n_predict=1, cache_prompt=False)
            rounds[name].append((*reading, *rates(llama, WRITTEN, n_predict=WRITTEN, cache_prompt=True)))
    medians = {name: [*map(median, zip(*rows, strict=True))] for name, rows in rounds.items()}

    print(f"{options.model}, {usable_cores()} threads, load average {psutil.getloadavg()[0]:.1f}\n")
    print("| Build | Reads a second | a CPU-second | Writes a second | a CPU-second |\n|---|--:|--:|--:|--:|")
    for name, row in medians.items():
        print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in row)} |")
    if not options.folders:
        return 0
    usual, best = medians[INSTALLED], max((medians[name] for name in options.folders), key=lambda row: row[1])
    return report(
        [
            ("CPU time to read, best other build / installed", usual[1] / best[1], 0.5),
            ("CPU time to write, the same", usual[3] / best[3], 1),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
