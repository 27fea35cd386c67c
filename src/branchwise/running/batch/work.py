"""What a pool can run, and how its options are made to mean the same on any machine."""

from pathlib import Path
from typing import Any, Protocol, Self

from branchwise.errors import BranchwiseError, InputError
from branchwise.files import PathLike
from branchwise.models import Model
from branchwise.models.compatible import CompatibleModel
from branchwise.models.embedded.model import EmbeddedModel
from branchwise.models.hosted.model import HostedModel
from branchwise.running.options import RunOptions, choose_models
from branchwise.search.budget import Budget
from branchwise.search.result import Result
from branchwise.settings import setting


class Work(Protocol):
    """One run."""

    @property
    def options(self) -> RunOptions: ...

    @property
    def limits(self) -> Budget:
        """The most that it would spend."""

    async def run(self, budget: Budget) -> Result: ...

    def portable(self) -> Self:
        """The same, for a worker with a working folder and settings of its own."""


class ClusterError(InputError):
    """The cluster cannot be used, whatever the question."""


class WorkerLost(BranchwiseError):
    """A worker died, and took its run with it."""


def portable_options(options: RunOptions, default_model: str) -> RunOptions:
    """With the models spelled out, as this machine's settings give them."""
    if options.get("resume"):
        raise InputError("A run cannot be resumed on a cluster: its record is in this machine's journal.")
    model, writer = choose_models(options, default_model)
    url = options.get("base_url") or setting("base_url")
    named = RunOptions(price=options.get("price") or setting("price"), answer_base_url=None, on_event=None)
    named["model"], named["base_url"] = _address(model, options.get("model"), url)
    if writer is not model:
        url = options.get("answer_base_url") or setting("answer_base_url") or url
        named["answer_model"], named["answer_base_url"] = _address(writer, options.get("answer_model"), url)
    return options | named


def portable_path(path: PathLike) -> Path:
    if path in ("", "-"):
        raise InputError(f"A worker cannot read {path!r}: give a file or a folder.")
    return Path(path).expanduser().absolute()


def _address(model: Model | None, given: object, url: str | None) -> tuple[Any, str | None]:
    """Its name and server. A model object of the caller's own travels as it is."""
    if isinstance(model, EmbeddedModel | HostedModel):
        return model.name, None
    if isinstance(model, CompatibleModel) and model is not given:
        return model.name, url
    return model or "none", None
