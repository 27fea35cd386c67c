"""Asks the user's permission before an action with side effects. No score or reply can grant it."""

import asyncio
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from branchwise.errors import BranchwiseError, InputError
from branchwise.files import PathLike
from branchwise.llm.subprocesses import Finished, run_command
from branchwise.masking import MASK, mask
from branchwise.search.functions import call_in_thread


@dataclass(frozen=True, slots=True)
class Action:
    """What the user is asked to allow."""

    title: str
    detail: str = ""  # the code, diff or message itself, in full


class NotPermitted(BranchwiseError):
    """An action was refused. If a problem's function does not catch it, only that branch fails."""


@dataclass(frozen=True, slots=True)
class Permission:
    """Runs an approved action, within a time limit."""

    seconds: float
    pass_env: tuple[str, ...]

    async def run(
        self, command: Sequence[str], folder: PathLike, env: Mapping[str, str] | None = None
    ) -> Finished:
        """Run a program with no shell, an empty home, and none of the user's credentials in its variables."""
        passed = {name: os.environ[name] for name in self.pass_env if name in os.environ}
        finished = await run_command(command, folder, {**passed, **(env or {})}, self.seconds)
        output = finished.output
        for name, value in passed.items():  # `mask` cannot recognise a bare password, so replace it by value
            if mask(setting := f"{name}={value}") != setting:
                output = output.replace(value, MASK)
        return Finished(finished.status, output)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a trusted function, and return its result. Raises `TimeoutError` at the time limit."""
        async with asyncio.timeout(self.seconds):
            return await call_in_thread(function, *arguments)


class Gate:
    """Decides whether actions may run.

    `permit` is True to allow all, False to allow none, or a function that returns True for an allowed
    `Action`. `seconds` limits each action, and `pass_env` names the variables that a program may see.
    """

    def __init__(
        self,
        permit: bool | Callable[[Action], Any] = False,
        *,
        seconds: float = 120,
        pass_env: Iterable[str] = (),
    ) -> None:
        if not (isinstance(permit, bool) or callable(permit)):
            raise InputError(f"`permit` must be True, False or a function, not {permit!r}.")
        if not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
            raise InputError(f"The time limit must be a number of seconds, more than 0, not {seconds!r}.")
        self.closed = permit is False
        self._permit = permit
        self._permission = Permission(seconds, (pass_env,) if isinstance(pass_env, str) else tuple(pass_env))
        self._locks: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()  # by event loop

    async def ask(self, action: Action) -> Permission:
        """Return a `Permission`, or raise `NotPermitted` unless `permit` gives exactly True.

        Concurrent requests are put to `permit` one at a time.
        """
        async with self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            answer = await call_in_thread(self._permit, action) if callable(self._permit) else self._permit
        if answer is not True:
            raise NotPermitted(f"Not permitted: {action.title}")
        return self._permission
