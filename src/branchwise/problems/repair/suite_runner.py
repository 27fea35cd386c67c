"""Runs the project's tests in a temporary copy, and scores a patch by the results."""

import asyncio
import os
import re
import shlex
import shutil
import site
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import branchwise as bw
from branchwise.problems.repair import import_hook
from branchwise.problems.repair.canary_tests import canary_files
from branchwise.problems.repair.patches import Patch
from branchwise.problems.repair.project import Project
from branchwise.problems.repair.suite_counts import SuiteCounts, read_counts

COLOURS = re.compile(r"\x1b\[[\d;]*m")


class SuiteRun(NamedTuple):
    """The result of running the test command once."""

    status: int | None
    output: str
    tally: SuiteCounts | None
    altered: list[str]  # protected files that the run itself changed
    tripped: bool | None = None  # whether the canary tests failed, as they should; None if unknown

    @property
    def passed(self) -> bool:
        return self.status == 0 and not (self.tally and self.tally.failed)


class SuiteRunner:
    """Runs the tests on patches, with the gate's permission."""

    def __init__(self, project: Project, gate: bw.Gate) -> None:
        self._project = project
        self._gate = gate

    async def of(self, patch: Patch, ctx: bw.Context) -> SuiteRun:
        """Return the test results for `patch`. Each patch is run once, even if the search is resumed."""

        async def attempt() -> dict[str, Any]:
            return (await self._attempt(patch))._asdict()

        stored = await ctx.once(["tests", self._project.version, patch.digest], attempt)
        return SuiteRun(**stored | {"tally": stored["tally"] and SuiteCounts(*stored["tally"])})

    async def _attempt(self, patch: Patch) -> SuiteRun:
        """Ask permission and run the tests. If a patch passes, run the canary tests too."""
        project = self._project
        change = "with this model-written change" if patch.diff else "unchanged"
        title = f"Run `{bw.mask(shlex.join(project.command))}` in a copy of {project.root}, {change}"
        permission = await self._gate.ask(bw.Action(title, patch.diff))
        suite_run = await self._run(permission, patch.files)
        runner = suite_run.tally.runner if suite_run.tally else None
        if patch.diff and suite_run.passed and (tests := canary_files(project, runner)):
            tripped = not (await self._run(permission, {**patch.files, **tests})).passed
            are_its_tests = (runner or project.named) and not project.runs_doctests
            return suite_run._replace(tripped=tripped if tripped or are_its_tests else None)
        return suite_run

    async def _run(self, permission: bw.Permission, changed: Mapping[str, str]) -> SuiteRun:
        project = self._project
        with TemporaryDirectory(prefix="branchwise-", ignore_cleanup_errors=True) as temporary:
            scratch = await asyncio.to_thread(Path(temporary).resolve)
            copy, report = scratch / "copy" / (project.root.name or "root"), scratch / "report.xml"
            try:
                await asyncio.to_thread(project.copy_to, copy, changed)
            except OSError as error:
                raise bw.InputError(f"Cannot copy the project: {error}.") from None
            finished = await permission.run(project.command_in(copy), copy, self._variables(copy, report))
            output = COLOURS.sub("", finished.output).replace(f"{copy}{os.sep}", "")
            protected = sorted(project.sources.keys() - project.editable)
            altered = [name for name in protected if not _holds(copy / name, project.sources[name])]
            return SuiteRun(finished.status, output, read_counts(output, report), altered)

    def _variables(self, copy: Path, report: Path) -> dict[str, str]:
        shutil.copy(import_hook.__file__, hook := report.with_name("sitecustomize.py"))
        own_path = self._project.relocated(os.environ.get("PYTHONPATH", ""), copy)
        return {
            "BRANCHWISE_ORIGINAL": str(self._project.root),
            "BRANCHWISE_COPY": str(copy),
            "PYTHONPATH": os.pathsep.join(filter(None, (str(hook.parent), own_path))),
            "PYTHONUSERBASE": site.getuserbase(),  # which the empty home would hide
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={report}"),
        }


def score_patch(before: SuiteRun, after: SuiteRun) -> bw.Score:
    """Score a patch from the test runs before and after it.

    SOLVED needs evidence that the tests really ran, beyond an exit status of 0.
    """
    was, now = before.tally, after.tally
    if altered := [name for name in after.altered if name not in before.altered]:
        return _ruled_out(f"running it rewrote {altered[0]}")
    if not after.passed:
        failing = f"{now.failed} of {now.ran} tests fail" if now and now.failed else last_line(after.output)
        return bw.Score(_progress(was, now), failing)
    if (was and not (now and now.runner == was.runner)) or (now and not now.ran):
        return _ruled_out("the command exits with 0, but the tests did not run")
    if was and now and now.ran < was.ran:
        return _ruled_out(f"only {now.ran} of the {was.ran} tests ran")
    if after.tripped is False:
        return _ruled_out("the command exits with 0 even when the tests are made to fail")
    if was and now and now.skipped > was.skipped:
        return bw.Score(1.0, f"no test fails, but {now.skipped - was.skipped} more are skipped")
    if not (now or after.tripped):
        return bw.Score(1.0, "the command exits with 0, but nothing shows that the tests ran")
    passed = f"{now.ran} of {now.ran} tests pass" if now else "the test script runs to its end"
    return bw.Score(1.0, passed, verdict=bw.Verdict.SOLVED)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:300] or "the command fails, and prints nothing"


def _progress(was: SuiteCounts | None, now: SuiteCounts | None) -> float:
    """Return the gain in passing tests as a share of all: above 0 if the patch helps, and below 1."""
    if not (was and now and now.failed):
        return 0.0
    return (max(now.ran - now.failed, 0) - max(was.ran - was.failed, 0)) / max(was.ran, now.ran, 1)


def _ruled_out(reason: str) -> bw.Score:
    return bw.Score(None, reason, verdict=bw.Verdict.INVALID)


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
