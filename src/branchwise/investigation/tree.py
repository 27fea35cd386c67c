"""An investigation as a problem for the engine.

A node is a hypothesis with what was looked up for it. Each level is judged in one assessment, which a node's
score hands on to the step that grows it. So nothing is kept beside the tree.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from branchwise.documents.lookups import Lookup
from branchwise.investigation.conclusion import conclusion_of
from branchwise.investigation.hypotheses import LINE_OF_INQUIRY, Assessment, Hypothesis, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges import PROMPTS, Judge, judge_for
from branchwise.investigation.judges.no_model import NoModelJudge
from branchwise.investigation.recall import with_recalled
from branchwise.llm import Context
from branchwise.llm.profile import Profile, profile_of
from branchwise.search.budget import LimitReached
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem, Score, Verdict
from branchwise.search.result import Conclusion


@dataclass(frozen=True, slots=True)
class Branch:
    hypothesis: Hypothesis
    assessment: Assessment  # that put it forward
    observations: tuple[Observation, ...] = ()  # from its own lookups

    def __str__(self) -> str:
        checks = "; ".join(str(lookup) for lookup, _ in self.observations)
        if label := self.hypothesis.label:
            return f"{label} (check: {checks})" if checks else label
        return f"Look further: {checks}" if checks else "No answer was found"


class NextStep(NamedTuple):
    """What the judge of a level leaves with each node."""

    assessment: Assessment
    children: list[Hypothesis]


@dataclass(frozen=True)
class Investigation:
    inquire: Callable[[Context], Inquiry]
    start: Assessment  # any hypotheses and observations that are known beforehand
    depth: int  # the most levels of lookups after the first reading
    profile: Profile | None = None  # in place of the model's own
    findings: tuple[Observation, ...] = ()  # to read first, in place of the judge's own first look

    def problem(self, name: str, question: str) -> Problem:
        return Problem(
            question,
            self.propose,
            key=key_of,
            judge=self.judge,
            conclude=self.conclude,
            name=name,
            prompts=PROMPTS,
        )

    async def propose(self, state: str | Branch, ctx: Context) -> list[Branch]:
        """At the root, read the first evidence. Elsewhere, make the lookups that the judge asked for."""
        inquiry = self.inquire(ctx)
        if isinstance(state, str):
            judge = judge_for(inquiry, profile=self.profile)
            assessment = await self._advance(judge, self.start, await self._first_look(judge), self.depth)
            if not assessment:
                return []
            children = list(assessment.hypotheses) or [LINE_OF_INQUIRY]
        elif step := ctx.feedback.notes:
            assessment, children = step
        else:
            return []
        return [
            Branch(each, assessment, tuple([await inquiry.look_up(lookup) for lookup in each.lookups]))
            for each in children
        ]

    async def judge(self, branches: list[Branch], ctx: Context) -> list[Score]:
        """Assess the level in the light of its lookups. With none, the last assessment stands."""
        known = max((each.assessment for each in branches), key=lambda each: each.level)
        latest = known
        if new := _unread(branches, known):
            judge = judge_for(self.inquire(ctx), profile=self.profile)
            latest = await self._advance(judge, known, new, self.depth - known.level) or known
        return _scores(branches, known, latest)

    async def conclude(self, outcome: Outcome, ctx: Context) -> Conclusion:
        known, judge = await self.last_assessment(outcome, ctx)
        return conclusion_of(known, judge.inquiry, judge.profile, outcome.stop)

    async def last_assessment(self, outcome: Outcome, ctx: Context) -> tuple[Assessment, Judge]:
        """The deepest assessment, and its judge. The call that was held back finishes an open one."""
        inquiry = self.inquire(ctx)
        nodes = [node for node in outcome.tree.nodes if isinstance(node.state, Branch)]
        branches: list[Branch] = [node.state for node in nodes]
        assessments = chain(
            (each.assessment for each in branches), (node.notes.assessment for node in nodes if node.notes)
        )
        known = max(assessments, key=lambda each: each.level, default=self.start)
        if ctx.answer_model and ctx.answer_model is not ctx.model:
            judge = judge_for(inquiry, final=True)
            # It reads everything afresh. Only a model that reasons can make use of another's hypotheses.
            hypotheses = (known if judge.profile.trusted and ctx.model else self.start).hypotheses
            afresh = replace(self.start, hypotheses=hypotheses, withheld=known.withheld, level=known.level)
            known = await self._finish(judge, afresh, [*known.observations, *_unread(branches, known)], known)
        else:
            judge = judge_for(inquiry, profile=self.profile)
            if known.progress == "look further" and not known.choice:
                known = await self._finish(judge, known, _unread(branches, known), known)
        if outcome.stop == "collapsed" and any(each.standing != "ruled out" for each in known.hypotheses):
            known = replace(known, progress="not in the sources")  # the user's own threshold pruned them
        return known, judge

    async def _first_look(self, judge: Judge) -> Sequence[Observation]:
        return self.findings or await with_recalled(judge.inquiry, await judge.first_look())

    async def _finish(
        self, judge: Judge, known: Assessment, new: list[Observation], so_far: Assessment
    ) -> Assessment:
        """One last reading. Failing that, the result `so_far`, or else what best fits the question."""
        inquiry = judge.inquiry
        with suppress(LimitReached):
            unread = new if known.level else await self._first_look(judge)
            if last := await self._advance(judge, known, unread, 0):
                return last
        if self.findings or so_far.choice or any(each.quotes for each in so_far.hypotheses):
            return so_far
        with suppress(LimitReached):
            found = Observation(Lookup("search", inquiry.question), tuple(await inquiry.first_search()))
            by_wording = NoModelJudge(inquiry, profile_of(None))
            return await self._advance(by_wording, self.start, [found], 0) or so_far
        return so_far

    async def _advance(
        self, judge: Judge, known: Assessment, new: Sequence[Observation], levels_left: int
    ) -> Assessment | None:
        """Have the judge read the trusted passages, and the doubtful ones only if those do not tell."""
        trusted = [Observation(lookup, tuple(p for p in found if not p.doubtful)) for lookup, found in new]
        every = chain(known.withheld, *(found for _, found in new))
        withheld = tuple(dict.fromkeys(each for each in every if each.doubtful))
        latest = await _read(judge, replace(known, withheld=withheld), trusted, levels_left)
        if latest and withheld and not latest.choice and not latest.has_lookups:
            doubtful = Observation(Lookup("search", judge.inquiry.question), withheld)
            return await _read(judge, replace(latest, withheld=()), [doubtful], 0) or latest
        return latest


def key_of(state: str | Branch) -> object:
    return state if isinstance(state, str) else (state.hypothesis.id, str(state), state.assessment.level)


async def _read(
    judge: Judge, known: Assessment, new: Sequence[Observation], levels_left: int
) -> Assessment | None:
    grown = replace(
        known,
        observations=(*known.observations, *new),
        level=known.level + 1,
        progress="look further",
        earlier=known if known.observations else None,
    )
    return await judge.assess(grown, new, max(levels_left, 0))


def _unread(branches: Sequence[Branch], known: Assessment) -> list[Observation]:
    every = chain.from_iterable(each.observations for each in branches)
    return [each for each in dict.fromkeys(every) if not known.has_tried(each.lookup)]


def _scores(branches: Sequence[Branch], known: Assessment, latest: Assessment) -> list[Score]:
    """Each node's score, with the children that it is to have.

    A rival's child is its own hypothesis as revised. The best node takes on all the rest, so that the beam
    cannot lose a hypothesis that was added or revived, or another part of the question.
    """
    by_id = {each.id: each for each in latest.hypotheses}
    places = {name: place for place, name in enumerate(by_id)}
    leader = next(iter(latest.hypotheses), LINE_OF_INQUIRY)
    best = min(branches, key=lambda each: places.get(each.hypothesis.id, len(places)))
    parents = {
        each.hypothesis.id: each
        for each in branches
        if each.hypothesis.answer and each.hypothesis.part == leader.part
    }
    growing = _growing(branches, known, latest) if latest is not known else []

    def score(branch: Branch) -> Score:
        now = by_id.get(branch.hypothesis.id, LINE_OF_INQUIRY)
        children = [each for each in growing if parents.get(each.id, best) is branch]
        verdict = Verdict.OPEN
        if not children and (now.standing == "ruled out" or latest.progress == "not in the sources"):
            verdict = Verdict.INVALID
        elif not children and now is leader and latest.progress == "settled":
            verdict = Verdict.SOLVED
        value = (leader if children and branch is best else now).probability
        return Score(value, now.reason, now.quotes, now.measures, verdict, NextStep(latest, children))

    return list(map(score, branches))


def _growing(branches: Sequence[Branch], known: Assessment, latest: Assessment) -> list[Hypothesis]:
    """The hypotheses that need a new node: those with lookups, those that changed, and a leader with none."""
    leader = next(iter(latest.hypotheses), LINE_OF_INQUIRY)
    has_node = (leader.id, leader.answer) in {(b.hypothesis.id, b.hypothesis.answer) for b in branches}
    if latest.progress == "not in the sources" or (latest.progress == "settled" and has_node):
        return []
    unchanged = {(each.id, each.answer) for each in known.hypotheses}
    return [
        each
        for each in latest.hypotheses
        if each.lookups or (not has_node if each is leader else (each.id, each.answer) not in unchanged)
    ]
