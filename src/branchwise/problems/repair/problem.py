"""The search for `repair`: causes first, then patches. `check` is static, and `score` runs the tests."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import branchwise as bw
from branchwise.problems.repair.edits import Edit
from branchwise.problems.repair.excerpts import Excerpts, shortened
from branchwise.problems.repair.patches import Patch, make_patch
from branchwise.problems.repair.project import Project
from branchwise.problems.repair.suite_runner import SuiteRun, SuiteRunner, last_line, score_patch

PROMPTS = {"causes": "1", "patch": "1"}
CAUSES = """These tests fail because of a bug in the code. The tests themselves are right.
Name {count} different possible causes, likeliest first, each in under 15 words. \
Reply in JSON, with the keys: {keys}."""
PATCH = """Fix the bug in the code, so that the tests pass. Suspected cause: {cause}
Edit the files as they are shown: no earlier attempt has been kept. Reply in JSON, with these keys.
"file": the file to change
"old": the faulty lines, copied exactly from that file
"new": the corrected lines
"more": a list of any further edits, with the same three keys"""
MOST_FILES_LISTED = 100
MOST_PATCH_TOKENS = 1000
MOST_FURTHER_EDITS = 2  # from a small model
# How Python and pytest say that the command itself is wrong.
MISTYPED = re.compile(
    r"\A.*(: No module named |: can't open file ).*|^ERROR: file or directory not found.*"
    r"|^.*(pytest|unittest|__main__\.py): error: unrecognized arguments.*",
    re.MULTILINE,
)
NO_PERMISSION = (
    "Repair runs code that a model has written, and has no permission to. Give --allow-run, or run it in a "
    "terminal to be shown each patch first. In Python, pass a `gate`."
)
SHAPES: dict[bw.Effort, bw.Shape] = {
    "low": bw.Shape(2, 2, bw.Budget(calls=12, depth=3, nodes=1000), bw.DepthFirst()),
    "medium": bw.Shape(3, 3, bw.Budget(calls=30, depth=3, nodes=1000), bw.DepthFirst()),
    "high": bw.Shape(4, 4, bw.Budget(calls=100, depth=5, nodes=1000), bw.DepthFirst()),
}


@dataclass(frozen=True, slots=True)
class Fix:
    """A suspected cause, with a patch for it once one is proposed."""

    cause: str = ""
    patch: Patch | None = None

    @property
    def key(self) -> tuple[str, str]:
        """The merge key. Patches with the same diff are one node, whichever causes led to them."""
        if self.patch:
            return "patch", self.patch.diff or self.patch.fault
        return "cause", " ".join(self.cause.casefold().split()).rstrip(".")


def repair(
    project: str | os.PathLike[str],
    test: str | Sequence[str],
    gate: bw.Gate | None = None,
    *,
    protect: Iterable[str] = (),
) -> bw.TunedProblem:
    """Return the problem of making the command `test` pass in `project`.

    `gate` must permit running the model's code. `protect` has patterns for further files that a patch must
    not change.
    """
    files = Project(project, test, protect)
    if not isinstance(gate, bw.Gate) or gate.closed:
        raise bw.InputError(NO_PERMISSION)
    steps = _RepairSteps(files, gate)
    return bw.TunedProblem(
        start=Fix(),
        propose=steps.propose,
        check=steps.check,
        score=steps.score,
        key=lambda attempt: attempt.key,
        describe=lambda attempt: bw.mask(
            attempt.patch.summary if attempt.patch else attempt.cause or f"Repair {files.root.name}"
        ),
        conclude=conclude,
        name="repair",
        prompts=PROMPTS,
        shapes=SHAPES,
    )


class _RepairSteps:
    def __init__(self, project: Project, gate: bw.Gate) -> None:
        self._project = project
        self._runner = SuiteRunner(project, gate)
        self._excerpts = Excerpts(project)
        self._locks: WeakKeyDictionary[bw.Context, asyncio.Lock] = WeakKeyDictionary()
        self._solved: WeakSet[bw.Context] = WeakSet()

    async def check(self, attempt: Fix, ctx: bw.Context) -> tuple[bw.Verdict, str]:
        if not attempt.cause:
            await self._require_failure(ctx)
        fault = attempt.patch.fault if attempt.patch else ""
        return bw.Verdict.INVALID if fault else bw.Verdict.OPEN, bw.mask(fault)

    async def score(self, attempt: Fix, ctx: bw.Context) -> bw.Score:
        """Run the tests on a patch, unless another has passed.

        Runs are serial, since tests may share a port or a database.
        """
        async with self._locks.setdefault(ctx, asyncio.Lock()):
            if not attempt.patch or ctx in self._solved:
                return bw.Score(None)
            try:
                score = score_patch(await self._unpatched_run(ctx), await self._runner.of(attempt.patch, ctx))
            except bw.NotPermitted:
                return bw.Score(None, "running it was not permitted", verdict=bw.Verdict.INVALID)
            if score.verdict is bw.Verdict.SOLVED:
                self._solved.add(ctx)
            return score

    async def propose(self, attempt: Fix, ctx: bw.Context) -> AsyncIterator[Fix]:
        failure = (await self._unpatched_run(ctx)).output
        if not attempt.cause:
            for cause in await self._causes(failure, ctx):
                yield Fix(cause)
            return
        notes = []
        if attempt.patch:
            if ctx in self._solved or (suite_run := await self._runner.of(attempt.patch, ctx)).passed:
                return
            notes.append(
                f"This attempt failed:\n{attempt.patch.diff}It printed:\n{shortened(suite_run.output)}\n"
            )
        # A cause branches. A failed patch gets one successor, and a second try if that cannot be run.
        for _ in range(2 if attempt.patch else ctx.branches or 1):
            evidence = self._excerpts.about(failure, attempt.cause, bw.mask("".join(notes)))
            if patch := await self._patch(attempt.cause, evidence, ctx, is_first=not notes):
                yield replace(attempt, patch=patch)
                if attempt.patch and not patch.fault:
                    return
                remark = f"was refused: {patch.fault}" if patch.fault else "is already made. Make another"
                notes.append(f"An attempt ({patch.summary}) {remark}.\n")

    async def _unpatched_run(self, ctx: bw.Context) -> SuiteRun:
        return await self._runner.of(Patch(), ctx)

    async def _require_failure(self, ctx: bw.Context) -> None:
        """Raise `InputError` unless there is a model, and the unpatched tests run and fail."""
        if ctx.model is None:
            raise bw.InputError("Repair needs a model to write patches, and the model is `none`.")
        try:
            suite_run = await self._unpatched_run(ctx)
        except bw.NotPermitted as refusal:
            raise bw.InputError(f"{refusal}. Nothing was done.") from None
        found_none = suite_run.tally and not (suite_run.tally.ran or suite_run.tally.failed)
        if (complaint := MISTYPED.search(suite_run.output)) and not (suite_run.tally and suite_run.tally.ran):
            raise bw.InputError(f"The command ran no tests: {last_line(complaint[0])}")
        if found_none or suite_run.status in (126, 127):
            raise bw.InputError(f"The command ran no tests: {last_line(suite_run.output)}")
        if suite_run.passed:
            raise bw.InputError("The tests already pass in a clean copy, so there is nothing to repair.")

    async def _causes(self, failure: str, ctx: bw.Context) -> list[str]:
        keys = [f"cause_{number + 1}" for number in range(ctx.branches or 1)]
        prompt = CAUSES.format(count=len(keys), keys=", ".join(keys))
        reply = await ctx.ask(
            prompt, bw.record(**dict.fromkeys(keys, str)), evidence=self._excerpts.about(failure)
        )
        return [cause.strip() for cause in (reply or {}).values() if cause.strip()] or ["not known"]

    async def _patch(
        self, cause: str, evidence: list[str], ctx: bw.Context, *, is_first: bool
    ) -> Patch | None:
        files = self._project.editable
        file = bw.hinted(str, enum=files) if len(files) <= MOST_FILES_LISTED else str
        edit = {"file": file, "old": str, "new": str}
        further: Any = bw.record(**edit)
        more, most_tokens = list[further], MOST_PATCH_TOKENS
        if not ctx.trusts_model:  # a small one may loop up to any limit, and a patch is as short as its code
            more = bw.hinted(more, maxItems=MOST_FURTHER_EDITS)
            most_tokens = min(100 + sum(map(len, evidence)) // 3, MOST_PATCH_TOKENS)
        reply = await ctx.ask(
            PATCH.format(cause=cause),
            bw.record(**edit, more=more),
            evidence=evidence,
            temperature=0.0 if is_first else 0.8,
            max_tokens=most_tokens,
        )
        if reply is None:
            return None
        edits = (Edit(each["file"], each["old"], each["new"]) for each in (reply, *reply["more"]))
        return make_patch(self._project, edits)


def conclude(outcome: bw.Outcome) -> bw.Conclusion:
    """Return the best diff that passes more tests than before, or no answer."""
    draft, best = outcome.draft, outcome.best
    candidates = [_with_reason(candidate, outcome) for candidate in draft.candidates]
    if not (best and (best.score or 0) > 0):
        why = "No patch made more of the tests pass."
        return bw.Conclusion(candidates=candidates, details={"why": why})
    cause, patch = bw.mask(best.state.cause), best.state.patch
    state = {"cause": cause, "diff": patch.diff, "files": list(patch.files)}
    details = {"tests": best.reason}
    return replace(
        draft, answer=patch.diff, choice=cause, state=state, candidates=candidates, details=details
    )


def _with_reason(candidate: bw.Candidate, outcome: bw.Outcome) -> bw.Candidate:
    """Give a cause whose patches were tried the reason that none of them passed."""
    tried = {bw.mask(node.state.cause) for node in outcome.tree.root.children or () if node.children}
    return replace(candidate, reason="no patch for it passed") if candidate.thought in tried else candidate
