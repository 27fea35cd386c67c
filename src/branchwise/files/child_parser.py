"""Runs a parser in a child process, under caps on memory and time.

PDFium and the workbook parser set no limits of their own, and a file's size does not tell how much they will
unpack. In a child, running out of memory or crashing costs only that file.
"""

import atexit
import errno
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from branchwise.files.limits import MEGABYTE, UnreadableError

T = TypeVar("T")

MOST_MEMORY = 1000 * MEGABYTE
MOST_SECONDS = 120  # of CPU, so that a busy machine refuses nothing
_WATCH_SECONDS = 0.02
_REPLY = b"A reply follows.\n"
_TOO_LARGE, _TOO_SLOW, _KILLED = 3, 4, -9  # the child's exit statuses
_NO_VERDICT = (1, 2, -1, -2, -15)  # Python could not start, or was asked to stop

_child: "subprocess.Popen[bytes] | None" = None
_inherited: list[object] = []  # kept, since closing its pipe could send half a request
_one_at_a_time = threading.Lock()


def parse_in_child(parse: Callable[[bytes], T], data: bytes) -> T:
    """Returns `parse(data)`, computed in the child. `parse` must be picklable.

    Raises UnreadableError if the fault is the file's, and MemoryError or ChildProcessError if it may pass.
    """
    global _child
    with _one_at_a_time:
        if not _child or _child.poll() is not None:
            _stop()
            _child = _start()
        assert _child.stdin
        assert _child.stdout
        try:
            pickle.dump((parse, data, MOST_MEMORY, MOST_SECONDS), _child.stdin)
            _child.stdin.flush()
            for line in _child.stdout:  # Start-up hooks and libraries may print.
                if line == _REPLY:
                    break
            outcome: T | UnreadableError = pickle.load(_child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise _cause_of(_child.wait()) from None
        except BaseException:  # or its reply would be taken for the next file's
            _stop()
            raise
    if isinstance(outcome, UnreadableError):
        raise outcome
    return outcome


def _start() -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C must not make a sound file look damaged
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise ChildProcessError(error.errno, f"its parser could not be started ({error.strerror})") from None


@atexit.register
def _stop() -> None:
    global _child
    if child := _child:
        _child = None
        with suppress(OSError), child:
            child.kill()


def _disown() -> None:
    """A fork cannot share its parent's child, and may be made while another thread holds the lock."""
    global _child, _one_at_a_time
    _inherited.append(_child)
    _child, _one_at_a_time = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def _cause_of(status: int) -> Exception:
    if status == _TOO_LARGE:
        return UnreadableError(f"it needs more than the limit of {MOST_MEMORY // MEGABYTE:,} MB of memory")
    if status == _TOO_SLOW:
        return UnreadableError(f"it takes longer to read than the limit of {MOST_SECONDS} seconds")
    if status == _KILLED:  # by the system, when memory is short: that is no verdict on the file
        return MemoryError()
    if status in _NO_VERDICT:
        return ChildProcessError(errno.ECHILD, f"its parser did not run to its end (exit status {status})")
    return UnreadableError(f"its parser stopped with exit status {status}; it may be damaged")


def _serve() -> None:
    """The child's main loop, which ends when the parent closes the pipe."""
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        _answer(*pickle.load(sys.stdin.buffer))


def _answer(parse: Callable[[bytes], Any], data: bytes, most_memory: int, most_seconds: float) -> None:
    done = threading.Event()
    threading.Thread(target=_watch, args=(done, most_memory, most_seconds), daemon=True).start()
    outcome = _outcome(parse, data)
    done.set()
    sys.stdout.buffer.write(b"\n" + _REPLY)
    pickle.dump(outcome, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _outcome(parse: Callable[[bytes], Any], data: bytes) -> Any:
    try:
        return parse(data)
    except UnreadableError as refusal:
        return refusal.with_traceback(None)  # which would keep the file's parts in memory
    except BaseException as error:  # A Rust panic is no Exception.
        return UnreadableError(f"it is damaged, or not what its name says ({type(error).__name__})")


def _watch(done: threading.Event, most_memory: int, most_seconds: float) -> None:
    """Ends the child at either limit. It polls, since only Linux would enforce an rlimit on memory."""
    import psutil  # type: ignore[import-untyped]

    process, deadline = psutil.Process(), time.process_time() + most_seconds
    while not done.wait(_WATCH_SECONDS):
        if process.memory_info().rss > most_memory:
            os._exit(_TOO_LARGE)
        if time.process_time() > deadline:
            os._exit(_TOO_SLOW)


if __name__ == "__main__":
    _serve()
