"""Checks that a run is resumed with the problem and sources that it started with."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from branchwise.environment import each_text
from branchwise.errors import InputError
from branchwise.files import PathLike, listed
from branchwise.masking import mask
from branchwise.search.effects import fingerprint
from branchwise.search.problem import UNNAMED, Problem
from branchwise.search.states import json_of

_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


def identity_of(problem: Problem, paths: Iterable[PathLike]) -> dict[str, Any]:
    """Return the fields of the `started` event that identify a problem and its sources.

    The start state counts only for an unnamed problem, since a named one may change the form of its states.
    """
    title, state = "node 0", None
    with suppress(Exception):  # no warning can be journalled before the first event
        title = mask(str(problem.describe(problem.start)))
    with suppress(Exception):
        state = each_text(_stable_text, json_of(problem.start)) if problem.name == UNNAMED else None
    start = fingerprint(_words(title), state)
    return {"command": problem.name, "title": title, "start": start, "sources": list(map(str, paths))}


def require_same(identity: Mapping[str, Any], run: str, started: Mapping[str, Any]) -> None:
    """Raise `InputError` unless `identity` matches the `started` event of `run`."""
    if (command := started.get("command")) != identity["command"]:
        raise InputError(f"Run {run} is a run of {command}, so {identity['command']} cannot resume it.")
    if started.get("start", identity["start"]) != identity["start"]:
        raise InputError(
            f"Run {run} had another start, {str(started.get('title'))[:100]!r}, so this cannot resume it. "
            "`branchwise runs` lists the others."
        )
    # Compare only the last part of each path, so that a folder may have been moved.
    before, now = ({PurePath(path).name for path in each.get("sources", ())} for each in (started, identity))
    if before and now and before != now and not (before | now) & {"", ".."}:
        raise InputError(f"Run {run} searched {listed(sorted(before))}, so other sources cannot resume it.")


def _stable_text(text: str) -> str:
    """Return `text` without what differs between processes: object addresses, and the order of sets."""
    return _words(text) if "{" in text else _ADDRESS.sub("", text)


def _words(text: str) -> str:
    return " ".join(sorted(re.findall(r"\w+", _ADDRESS.sub("", text))))
