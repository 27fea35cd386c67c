"""Runs an untrusted program with a time limit and no credentials in its environment. It is no sandbox."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from branchwise.errors import InputError
from branchwise.files import PathLike
from branchwise.masking import mask

# An allow-list, because a credential may have any name.
INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT")
HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP")
MOST_OUTPUT_BYTES = 20_000_000
KEPT_OUTPUT_BYTES = 100_000
POLL_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Finished:
    """The exit status and output of a program."""

    status: int | None  # None if it was killed, in which case the output ends with the reason
    output: str  # the end of both streams, with credentials masked


async def run_command(
    command: Sequence[str], folder: PathLike, env: Mapping[str, str], seconds: float
) -> Finished:
    """Run `command` in `folder` with an empty home, and kill it after `seconds` or too much output.

    Its environment is `env` and `INHERITED_VARIABLES`. Raises `InputError` if it cannot be started.
    """
    if isinstance(command, str) or not command:
        raise InputError(f"A command is a list of words, not {command!r}.")
    inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    # Output goes to a file, since a pipe stays open for as long as any child lingers.
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, TemporaryFile() as log:
        process = _start(command, folder, {**inherited, **dict.fromkeys(HOME_VARIABLES, home), **env}, log)
        try:
            stopped = await _watch(process, log, seconds)
        finally:
            _end(process)
        log.seek(max(_size(log) - KEPT_OUTPUT_BYTES, 0))
        output = mask(log.read(KEPT_OUTPUT_BYTES).decode(errors="replace"))
    return Finished(None, f"{output}\n{stopped}") if stopped else Finished(process.returncode, output)


def _start(
    command: Sequence[str], folder: PathLike, env: Mapping[str, str], log: IO[bytes]
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from None


async def _watch(process: subprocess.Popen[bytes], log: IO[bytes], seconds: float) -> str | None:
    """Wait for the process. Return None if it exits, or else the reason why it must be killed."""
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        if time.monotonic() > deadline:
            return f"Stopped at the time limit of {seconds:g} s."
        if _size(log) > MOST_OUTPUT_BYTES:
            return f"Stopped for printing over {MOST_OUTPUT_BYTES // 10**6} MB."
        await asyncio.sleep(POLL_SECONDS)
    return None


def _end(process: subprocess.Popen[bytes]) -> None:
    """Kill the process and, where there are process groups, its children."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _size(log: IO[bytes]) -> int:
    return os.fstat(log.fileno()).st_size
