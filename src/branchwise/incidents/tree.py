"""The search: first the kind of cause, then the component."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from branchwise.incidents import digests
from branchwise.incidents.answer import Writer
from branchwise.incidents.case import Case, reason_for, shown_for
from branchwise.incidents.consulting import UNDETERMINED, Consultation, Opinion, last_speaker
from branchwise.incidents.weighing.suspects import Suspect
from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.models import Model
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Citation
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Score, Verdict
from branchwise.search.result import Conclusion
from branchwise.threads import in_thread

MOST_CANDIDATES = 20


@dataclass(frozen=True, slots=True)
class Branch:
    """The root has neither a kind nor a suspect."""

    kind: str = ""
    suspect: str = ""


class CauseTree:
    """Measurement ranks the suspects. A model, where there is one, reviews the ranking before it branches."""

    def __init__(self, symptom: str, case: Case, *, list_all: bool, is_partial: bool) -> None:
        self._symptom = symptom
        self._measured = case
        self._most_listed = None if list_all else MOST_CANDIDATES
        self._is_partial = is_partial
        self._review: Consultation | None = None

    @property
    def _opinion(self) -> Opinion | None:
        return self._review.opinion if self._review else None

    @property
    def _case(self) -> Case:
        if (opinion := self._opinion) and opinion.cause != UNDETERMINED:
            return self._measured.led_by(opinion.cause, opinion.model)
        return self._measured

    @property
    def _is_settled(self) -> bool:
        """Only measurement earns this. A model can take it away, by naming another cause or none."""
        opinion, leader = self._opinion, self._measured.leader
        is_disputed = opinion and leader and opinion.cause != leader.name
        return self._measured.is_clear and not is_disputed and not self._is_partial

    @property
    def _is_known_signature(self) -> bool:
        return bool(self._measured.leader and self._measured.leader.signature)

    async def propose(self, branch: Branch, ctx: Context) -> list[Branch]:
        if branch.suspect:
            return []
        if branch.kind:
            return [Branch(branch.kind, each.name) for each in self._under(branch.kind)]
        if self._is_known_signature:
            return [Branch(each.kind.name, each.name) for each in self._case.suspects[:1]]
        if ctx.model:
            await self._consult(ctx, ctx.model)
        kinds = dict.fromkeys(each.kind.name for each in self._case.suspects if each.score)
        return [Branch(kind) for kind in kinds]

    async def score(self, branch: Branch, ctx: Context) -> Score:
        if branch.suspect:
            return await in_thread(self._score_suspect, branch.suspect)
        # A kind fetches the evidence of its own sort, and is as good as its best suspect.
        suspects = self._under(branch.kind)
        findings = [finding for each in suspects[: ctx.branches] for finding in shown_for(each)[:1]]
        fetched = await ctx.once(["evidence", branch.kind], partial(self._case.quotes, findings))
        reason = f"{suspects[0].name}: {reason_for(suspects[0])}"
        return Score(suspects[0].score, reason, tuple(Citation(**each) for each in fetched))

    def _score_suspect(self, name: str) -> Score:
        case = self._case
        [suspect] = (each for each in case.suspects if each.name == name)
        reason, findings = case.grounds(suspect)
        return Score(
            suspect.score,
            reason,
            tuple(case.quotes(findings)),
            parts={each.finding.signal: round(each.weight, 3) for each in suspect.evidence},
            verdict=Verdict.SOLVED if suspect is case.leader and self._is_settled else Verdict.OPEN,
        )

    async def conclude(self, outcome: Outcome, ctx: Context) -> Conclusion:
        if not self._is_known_signature and (model := last_speaker(ctx, outcome.stop, self._opinion)):
            with suppress(LimitReached):
                await self._consult(ctx, model, final=True)
        case = self._case
        statuses = {node.state.suspect: node.status for node in outcome.tree.nodes}
        writer = Writer(case, case.suspects[: self._most_listed], self._opinion)
        return writer.conclusion(statuses, confident=self._is_settled and outcome.stop != "collapsed")

    async def _consult(self, ctx: Context, model: Model, *, final: bool = False) -> None:
        case, trusted = self._measured, profile_of(model).leads
        has_something_to_read = case.suspects if trusted else len(digests.near_ties(case)) > 1
        if not has_something_to_read:
            return
        if self._review is None or (trusted and not self._review.inspect):
            self._review = await in_thread(digests.consultation, self._symptom, case, trusted)
        if trusted or not self._review.inspect:  # a small writer does not overrule a strong reviewer
            await self._review.hold(ctx, model, final=final)

    def _under(self, kind: str) -> list[Suspect]:
        return [each for each in self._case.suspects if each.kind.name == kind and each.score]
