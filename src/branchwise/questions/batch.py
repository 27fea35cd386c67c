"""`ask_batch`: many questions under one total budget."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from branchwise.blocking import blocking
from branchwise.errors import InputError
from branchwise.files import PathLike
from branchwise.questions.api import ask_async, shapes_of
from branchwise.running.batch.pool import open_pool
from branchwise.running.batch.results import Batch, OnResult
from branchwise.running.batch.work import portable_options, portable_path
from branchwise.running.options import RunOptions, limits_of
from branchwise.running.shared_budget import SharedBudget
from branchwise.search.budget import Budget
from branchwise.search.result import Result

Question = str | Mapping[str, Any]

ASK_KEYWORDS = {
    name for name, each in inspect.signature(ask_async).parameters.items() if each.kind is each.KEYWORD_ONLY
}


async def ask_batch_async(
    questions: Iterable[Question],
    *paths: PathLike,
    scheduler: str | None = None,
    total: Budget | None = None,
    at_once: int | None = None,
    on_result: OnResult | None = None,
    **options: Any,
) -> list[Result]:
    """Ask each question, here or on the Dask cluster at `scheduler`, and give a result for each, in order.

    `options` are those of `ask`, so `budget` limits each question; `total` limits them all together.
    A question with options of its own is a dict: {"question": ..., "choices": [...]}. `on_result` hears each
    one's place and result as it ends. One that fails or cannot be paid for gets a result that says why.
    """
    if isinstance(questions, str | Mapping):
        raise InputError("`questions` must be a list of questions, not one question.")
    jobs = [_job(question, paths, options) for question in questions]
    async with open_pool(scheduler, SharedBudget(total or Budget(), len(jobs)), at_once) as pool:
        return await Batch(pool, on_result).complete(jobs)


ask_batch = blocking(ask_batch_async)


@dataclass(frozen=True)
class Job:
    question: str
    paths: tuple[PathLike, ...]
    keywords: Mapping[str, Any]  # those that only `ask` takes
    options: RunOptions

    @property
    def limits(self) -> Budget:
        return limits_of(self.options, shapes_of(self.keywords.get("method")))

    async def run(self, budget: Budget) -> Result:
        given: dict[str, Any] = {**self.keywords, **self.options, "budget": budget}
        return await ask_async(self.question, *self.paths, **given)

    def portable(self) -> Self:
        paths = tuple(map(portable_path, self.paths))
        return replace(self, paths=paths, options=portable_options(self.options, "local"))


def _job(question: Question, paths: tuple[PathLike, ...], options: Mapping[str, Any]) -> Job:
    own = dict(question) if isinstance(question, Mapping) else {"question": question}
    if not isinstance(text := own.pop("question", None), str):
        raise InputError(f'A question must be text, or a dict with a "question", not {question!r}.')
    keywords = {**options, **own}
    shared = {name: keywords.pop(name) for name in RunOptions.__optional_keys__ & keywords.keys()}
    if unknown := keywords.keys() - ASK_KEYWORDS:  # now, or it would end the batch after others were paid for
        raise InputError(f"{min(map(repr, unknown))} is not an option of `ask`.")
    return Job(text, paths, keywords, cast(RunOptions, shared))
