"""What runs in a small process of its own: the fake model, and the command.

The model's CPU is then not counted. A child's peak memory starts from its parent's, so that must stay low.
"""

import os
import subprocess
import sys
import time
import zlib
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "tests"))

from scripted import ScriptedServer, filled  # noqa: E402


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def start_model() -> str:
    """Its reply depends on the request alone, so that each interface does the same work."""
    return ScriptedServer(lambda asked: filled(asked.schema or {}, zlib.crc32(asked.prompt.encode()))).url


def run_command(words: list[str], environment: dict[str, str]) -> Cost:
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    began, line = time.perf_counter(), [sys.executable, "-m", "branchwise", *words]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, cwd=HERE, env=environment, text=True, **streams) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback" in complaints:
        raise RuntimeError(f"`branchwise {words[0]}` failed: {complaints}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024)
