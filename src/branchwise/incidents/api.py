"""Puts a diagnosis together as a problem for the one engine."""

import math
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from branchwise.blocking import blocking
from branchwise.documents import Retriever, Sources
from branchwise.errors import InputError
from branchwise.files import PathLike, SourceFile, Warn, each_path, find_files, with_members
from branchwise.incidents import builds, consulting
from branchwise.incidents.case import Case
from branchwise.incidents.chain import Chain, Explainer, Inputs
from branchwise.incidents.chain_search import ChainSearch
from branchwise.incidents.kubernetes.explainer import explain_cluster
from branchwise.incidents.playbook import Playbook, load_playbook
from branchwise.incidents.snapshot import SnapshotTree
from branchwise.incidents.tree import Branch, CauseTree
from branchwise.llm import Context
from branchwise.masking import mask
from branchwise.running.options import Effort, RunOptions, Shape, choose_models, shaped
from branchwise.running.solve import solve_async
from branchwise.search.budget import Budget, LimitReached
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Conclusion, Result
from branchwise.search.strategies import BestFirst
from branchwise.telemetry.incident import Incident, load_incident
from branchwise.threads import in_thread

Paths = PathLike | Iterable[PathLike]

SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 50, Budget(calls=2, retrievals=20, nodes=500), BestFirst()),
    "medium": Shape(2, 50, Budget(calls=6, retrievals=20, nodes=500), BestFirst()),
    "high": Shape(4, 50, Budget(calls=12, retrievals=20, nodes=500), BestFirst()),
}
# Each returns None unless the files are of its sort. The first that does not is used.
EXPLAINERS: list[Callable[[Inputs], Explainer | None]] = [explain_cluster, builds.explainer]
READING_SHARE = 0.3  # of a deadline; the rest is for weighing what was read
STDIN = "-"


async def diagnose_async(
    symptom: str,
    *paths: Paths,
    at: str | datetime | None = None,
    baseline: Paths = (),
    playbook: PathLike = "service",
    tz: str | None = None,
    choices: Iterable[str] = (),
    retriever: Retriever | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Name the cause of an incident from its logs, metrics and change records, and say why not the others.

    The time comes from `symptom` or `at`. `baseline` holds the same exports for a healthy period, and `tz` is
    the zone of times that name none. A path of "-" is standard input. No model is used unless one is named;
    one that asks for more evidence searches the files and the `retriever`.
    """
    if not symptom.strip():
        raise InputError('Say what went wrong and when, such as "checkout latency spiked at 14:32 UTC".')
    symptom = mask(symptom)
    choices = list(dict.fromkeys(map(mask, [choices] if isinstance(choices, str) else choices)))
    if not all(choice.strip() for choice in choices):
        raise InputError("A choice cannot be empty.")
    options = shaped(options, SHAPES)
    model, answer_model = choose_models(options, default="none")
    options |= {"model": model or "none", "answer_model": answer_model or "none"}
    options |= {"base_url": None, "answer_base_url": None}
    sources = [path for each in paths for path in each_path(each)]
    warnings: list[str] = []
    with TemporaryDirectory() as scratch:
        files = await in_thread(_files, sources, Path(scratch), warnings.append)
        read = partial(
            load_incident,
            symptom,
            files,
            warnings.append,
            baseline=await in_thread(_unpacked, each_path(baseline), warnings.append),
            at=at.isoformat() if isinstance(at, datetime) else at,
            zone=tz,
            choices=choices,
        )
        problem = _Diagnosis(symptom, files, choices, load_playbook(playbook), read, warnings).problem()
        # As a retriever, the files are indexed only if a model asks to search them.
        searched = [Path(scratch) if path == STDIN else path for path in sources]
        searchable = Sources(searched, retriever, gitignore=False)  # Most repositories ignore logs.
        return await solve_async(problem, until="best", retriever=searchable.search, **options)


diagnose = blocking(diagnose_async)


@dataclass
class _Diagnosis:
    """Reads the incident inside the run, where the deadline holds, then hands over to the tree that fits."""

    symptom: str
    files: list[SourceFile]
    choices: Sequence[str]
    playbook: Playbook
    read: Callable[..., Incident]
    warnings: list[str]
    tree: Any = None
    was_cut_short: bool = False

    def problem(self) -> Problem:
        return Problem(
            start=Branch(),
            propose=self._propose,
            score=self._score,
            conclude=self._conclude,
            describe=self._describe,
            name="diagnose",
            prompts={"diagnose": consulting.VERSION},
        )

    def _describe(self, branch: Branch | Chain) -> str:
        if isinstance(branch, Chain):
            return branch.last.component
        return branch.suspect or branch.kind or self.symptom

    async def _propose(self, branch: Branch | Chain, ctx: Context) -> Any:
        if not self.tree:
            seconds = (ctx.budget.seconds or math.inf) * READING_SHARE
            await in_thread(self._examine, time.monotonic() + seconds)
            for warning in self.warnings:
                ctx.warn(warning)
            if self.was_cut_short:
                raise LimitReached(f"Stopped to meet the deadline of {ctx.budget.seconds:g} s.", "deadline")
        if isinstance(self.tree, ChainSearch) and isinstance(branch, Branch):
            branch = Chain()
        return await self.tree.propose(branch, ctx)

    async def _score(self, branch: Branch, ctx: Context) -> Any:
        assert self.tree
        return await self.tree.score(branch, ctx)

    async def _conclude(self, outcome: Outcome, ctx: Context) -> Any:
        if self.tree:
            return await self.tree.conclude(outcome, ctx)
        return Conclusion(details={"why": "The run ended before the files had been weighed."})

    def _examine(self, stop_reading: float) -> None:
        def out_of_time() -> bool:
            self.was_cut_short |= time.monotonic() > stop_reading
            return self.was_cut_short

        read = cache(partial(self.read, out_of_time=out_of_time))
        inputs = Inputs(self.symptom, self.files, self.choices, self.warnings.append, read)
        if explainer := next(filter(None, (make(inputs) for make in EXPLAINERS)), None):
            self.tree = ChainSearch(explainer, self.choices)
            return
        incident = read()
        if not self.was_cut_short and not len(incident.current) and not incident.current.untimed_lines:
            raise InputError(
                "\n".join(["There are no logs, metrics or notes in these files.", *self.warnings])
            )
        if incident.is_snapshot and not self.was_cut_short:
            self.tree = SnapshotTree(self.symptom, self.files, self.choices)
        else:
            case = Case.examine(self.symptom, incident, self.playbook, self.choices)
            self.tree = CauseTree(
                self.symptom, case, list_all=bool(self.choices), is_partial=self.was_cut_short
            )


def _unpacked(paths: Iterable[PathLike], warn: Warn) -> list[SourceFile]:
    return with_members(find_files(paths, warn), warn)


def _files(paths: list[PathLike], scratch: Path, warn: Warn) -> list[SourceFile]:
    if not paths:
        raise InputError("Give the files or folders that hold the logs and metrics, or - for standard input.")
    files = _unpacked((path for path in paths if path != STDIN), warn)
    if STDIN in paths:  # kept for the length of the run, since quotes are read back from it
        with (scratch / "stdin").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        files.append(SourceFile(scratch / "stdin", "stdin"))
    return files
