"""Starts llama.cpp in a child process, once for each model.

There it can be stopped in mid-computation, and neither its logs nor its crashes reach the user's process.
"""

import atexit
import json
import os
import secrets
import subprocess
import sys
import threading
import urllib.request
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from branchwise.errors import ModelError
from branchwise.models.embedded.cpus import usable_cores
from branchwise.models.embedded.weights import find_weights

WORKER = Path(__file__).with_name("worker.py")
# By default an OpenMP thread spins for milliseconds as it waits for another. When the cores are
# shared, that takes the core from the very thread it waits for, and decoding collapses.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "1000"}
# Loading copies the weights into fresh memory, which takes half a million page faults in small pages.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class LlamaProcess:
    """A llama.cpp server on a loopback port, with one model loaded. It ends when this process does."""

    def __init__(self, weights: Path) -> None:
        self.key = secrets.token_urlsafe(32)
        self.has_llguidance = True  # until it refuses such a grammar, as a build without Rust does
        self._log: deque[str] = deque(maxlen=4)
        self._child = subprocess.Popen(
            [sys.executable, "-P", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=BRIEF_SPIN | HUGE_PAGES | dict(os.environ),
            # Ctrl-C is for the parent, which may still want the model.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        atexit.register(self._stop, os.getpid())
        self.url = self._start(weights)
        properties = self._properties()
        self.window = int(properties["default_generation_settings"]["n_ctx"])
        self.chat_template = str(properties.get("chat_template"))

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def _start(self, weights: Path) -> str:
        assert self._child.stdout
        # On stdin, because other users can read a command line.
        settings = {"path": str(weights), "key": self.key, "threads": usable_cores()}
        print(json.dumps(settings), file=self._child.stdin, flush=True)
        for line in self._child.stdout:
            if line.startswith("http://"):
                threading.Thread(target=self._log.extend, args=(self._child.stdout,), daemon=True).start()
                return str(line.strip())
            self._log.append(line)
        status = self._child.wait()  # it says nothing if it ran out of memory, or this CPU is too old for it
        raise ModelError(
            f"llama.cpp could not load {weights.resolve()} (exit status {status}). "
            "Check the free memory. A damaged download is fetched again if you delete it.\n"
            f"{''.join(self._log)}".strip()
        )

    def _properties(self) -> Any:
        request = urllib.request.Request(f"{self.url}/props", headers={"authorization": f"Bearer {self.key}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def _stop(self, owner: int) -> None:
        if os.getpid() == owner:  # a fork inherits exit handlers
            self._child.kill()
            self._child.wait()


_running: dict[str, LlamaProcess] = {}
_starting: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def running(source: str) -> LlamaProcess | None:
    process = _running.get(source)
    return process if process and process.alive else None


def start(source: str) -> LlamaProcess:
    """The model's process, started if it has none alive. Blocks until the model is loaded."""
    with _starting[source]:
        _running[source] = running(source) or LlamaProcess(find_weights(source))
        return _running[source]
