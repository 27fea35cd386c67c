"""How a run was started from the command line: enough to start it again, and no credential."""

import functools
import importlib.util
import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any, ParamSpec, TypeVar
from urllib.parse import urlsplit

import branchwise as bw
from branchwise import settings
from branchwise.environment import each_text

P = ParamSpec("P")
T = TypeVar("T")

SERVER_OPTIONS = ("base_url", "answer_base_url")
# Permission holds for one sitting, and the run itself records which models it used.
NOT_KEPT = ("allow_run", "json", "model", "answer_model", *SERVER_OPTIONS)


@dataclass(frozen=True)
class SavedCommand:
    command: str
    arguments: list[str]
    options: dict[str, Any]
    folder: str
    servers: list[str]  # base URLs, less any that could hold a credential
    settings: dict[str, str] = field(default_factory=dict)  # those that it read
    modules: dict[str, str] = field(default_factory=dict)  # where each that the user named was found
    is_whole: bool = True  # false if a credential that the run needs was masked

    def stored(self) -> dict[str, Any]:
        # `ask` and `diagnose` mask their question and choices themselves, so those are no loss.
        needed = self.arguments if self.command == "solve" else self.arguments[1:]
        rest = [needed, self.options | {"choice": None}, self.settings, self.folder, self.modules]
        return dict(_masked(asdict(replace(self, is_whole=_masked(rest) == rest))))


@dataclass(frozen=True)
class Invocation:
    """One go at a run, by one command."""

    saved: SavedCommand | None = None
    resumes: str | None = None
    earlier: SavedCommand | None = None  # the stored launch that this one repeats


_invocation: ContextVar[Invocation | None] = ContextVar("sitting", default=None)


def invocation() -> Invocation:
    return _invocation.get() or Invocation()


def run_as(current: Invocation, work: Callable[[], T]) -> T:
    token = _invocation.set(current)
    try:
        return work()
    finally:
        _invocation.reset(token)


def resumable(command: Callable[P, int]) -> Callable[P, int]:
    """Notes what a command was given, for its run to store."""

    @functools.wraps(command)
    def noting(*arguments: P.args, **keywords: P.kwargs) -> int:
        given = given_options(keywords)
        if price := given.get("price") or setting("price"):
            given["price"] = price
        folder = ""
        with suppress(FileNotFoundError):  # the shell may stand in a folder since deleted
            folder = os.getcwd()  # noqa: PTH109
        saved = SavedCommand(
            command.__name__,
            list(map(str, arguments)),
            {name: value for name, value in given.items() if name not in NOT_KEPT},
            folder,
            [url for url in known_servers(given) if _is_bare(url)],
        )
        return run_as(replace(invocation(), saved=saved), lambda: command(*arguments, **keywords))

    return noting


def given_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Those that were set, by the name of their flag: a group such as `Options` is opened up."""
    given: dict[str, Any] = {}
    for name, value in keywords.items():
        if is_dataclass(value):
            members = ((each, getattr(value, each.name)) for each in fields(value))
            given |= {each.name: chosen for each, chosen in members if chosen != each.default}
        elif value is not None:
            given[name] = value
    return {name: _plain(value) for name, value in given.items()}


def known_servers(given: dict[str, Any]) -> list[str]:
    return [url for name in SERVER_OPTIONS for url in (given.get(name), settings.setting(name)) if url]


def setting(option: str) -> str | None:
    """A repeated launch reads the settings as they were, so that none added since can change its run."""
    now = invocation()
    if option in NOT_KEPT:
        return settings.setting(option)
    text = now.earlier.settings.get(option) if now.earlier else settings.setting(option)
    if now.saved and text is not None:
        now.saved.settings[option] = text
    return text


def check_module_origin(module: str) -> None:
    """Call before importing it. A repeated launch may import only what it did before, from the same place."""
    now, package = invocation(), module.partition(".")[0]
    if not now.saved or module.startswith("branchwise.problems."):
        return
    place = now.saved.modules[module] = _place_of(package)
    if now.earlier and place != (before := now.earlier.modules.get(module)):
        raise bw.InputError(
            f"Run {now.resumes} took {package} from {before or 'nowhere'}, but it is now "
            f"{f'at {place}' if place else 'not to be found'}. {how_to_repeat(now.resumes)}"
        )


def how_to_repeat(run: str | None) -> str:
    return f"To carry on, give its command again: branchwise resume {run} -- COMMAND..."


def _place_of(package: str) -> str:
    """Finding a top-level module runs none of it."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return ""
    return (spec.origin or next(iter(spec.submodule_search_locations or ()), "")) if spec else ""


def _is_bare(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return not ("@" in url or parts.query or parts.fragment) and bw.mask(url) == url


def _plain(value: Any) -> Any:
    return (
        list(value) if isinstance(value, tuple) else str(value) if isinstance(value, os.PathLike) else value
    )


def _masked(value: Any) -> Any:
    return each_text(bw.mask, value)
