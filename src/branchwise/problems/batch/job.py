"""One call of `ask` or `diagnose`, in a form that means the same on any machine."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, cast

from branchwise.errors import BranchwiseError, InputError
from branchwise.evidence.files import PathLike
from branchwise.models import Model
from branchwise.models.compatible import CompatibleModel
from branchwise.models.embedded.model import EmbeddedModel
from branchwise.models.hosted.model import HostedModel
from branchwise.problems.ask import ask_async
from branchwise.problems.diagnose import diagnose_async
from branchwise.problems.options import RunOptions, choose_models
from branchwise.problems.purse import limits_of
from branchwise.search.budget import Budget
from branchwise.search.result import Result
from branchwise.settings import setting

Command = Literal["ask", "diagnose"]


class ClusterError(InputError):
    """The cluster cannot be used, whatever the question."""


class WorkerLost(BranchwiseError):
    """The worker that had a job died, and took the run with it."""


@dataclass(frozen=True)
class Job:
    command: Command
    question: str
    paths: tuple[PathLike, ...]
    keywords: Mapping[str, Any]

    @property
    def limits(self) -> Budget:
        return limits_of(self.command, self.keywords.get("method"), self._options)

    async def run(self, budget: Budget) -> Result:
        search: Any = diagnose_async if self.command == "diagnose" else ask_async
        result: Result = await search(self.question, *self.paths, **{**self.keywords, "budget": budget})
        return result

    def portable(self) -> Self:
        """A worker has its own working folder and settings, so paths and models are spelled out."""
        if self.keywords.get("resume"):
            raise InputError("A run cannot be resumed on a cluster: its record is in this machine's journal.")
        keywords = {**self.keywords, **self._models(), "on_event": None}
        if baseline := keywords.get("baseline"):
            listed = [baseline] if isinstance(baseline, str | os.PathLike) else baseline
            keywords["baseline"] = list(map(_absolute, listed))
        if (playbook := keywords.get("playbook")) and Path(playbook).expanduser().is_file():
            keywords["playbook"] = _absolute(playbook)
        return replace(self, paths=tuple(map(_absolute, self.paths)), keywords=keywords)

    @property
    def _options(self) -> RunOptions:
        return cast(RunOptions, {name: self.keywords.get(name) for name in RunOptions.__optional_keys__})

    def _models(self) -> dict[str, Any]:
        options = self._options
        model, writer = choose_models(options, "none" if self.command == "diagnose" else "local")
        url = options.get("base_url") or setting("base_url")
        named = {"price": options.get("price") or setting("price"), "answer_base_url": None}
        named["model"], named["base_url"] = _address(model, options.get("model"), url)
        if writer is not model:
            url = options.get("answer_base_url") or setting("answer_base_url") or url
            named["answer_model"], named["answer_base_url"] = _address(
                writer, options.get("answer_model"), url
            )
        return named


def _address(model: Model | None, given: object, url: str | None) -> tuple[Any, str | None]:
    """Its name and server. A model object of the caller's own travels as it is."""
    if isinstance(model, EmbeddedModel | HostedModel):
        return model.name, None
    if isinstance(model, CompatibleModel) and model is not given:
        return model.name, url
    return model or "none", None


def _absolute(path: PathLike) -> str:
    if path in ("", "-"):
        raise InputError(f"A worker cannot read {path!r}: give a file or a folder.")
    return str(Path(path).expanduser().absolute())
