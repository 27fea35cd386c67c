"""A question's tree: a branch is an answer and a search that tests it, and a level is judged at once."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from typing import Any

from branchwise.evidence import Passage
from branchwise.problems.ask import prompts
from branchwise.problems.ask.case import Case, Finding, Rival
from branchwise.problems.ask.exhibits import first, shown, tidy
from branchwise.problems.ask.reasons import grounds
from branchwise.problems.ask.research import Research
from branchwise.problems.ask.wording import kind_of_answer, without_restatement
from branchwise.search.budget import LimitReached
from branchwise.search.problem import Score, Verdict
from branchwise.thinking import Context
from branchwise.thinking.drafts import Draft
from branchwise.thinking.odds import odds
from branchwise.thinking.profile import profile_of

TOKENS_A_PROPOSAL = 90
TOKENS_A_FINDING = 100


@dataclass(frozen=True, slots=True)
class Branch:
    answer: str  # at the root, the question
    query: str = ""
    depth: int = 0

    def __str__(self) -> str:
        return f"{self.answer} (check: {self.query})" if self.depth > 1 else self.answer


class Inquiry:
    def __init__(self, question: str, choices: list[str], branches: int, depth: int) -> None:
        self.question = question
        self.choices = choices
        self._branches = branches
        self._depth = depth
        self._case: Case | None = None
        self._last_compared: object = None
        self._limit: LimitReached | None = None

    def case(self, ctx: Context) -> Case:
        if not self._case:
            self._case = Case(Research(self.question, ctx), profile_of(ctx.model), self.choices)
        return self._case

    async def propose(self, branch: Branch, ctx: Context) -> list[Branch]:
        case = self.case(ctx)
        if self._limit:  # more branches are no use if they cannot be judged
            raise self._limit
        if branch.depth:
            return await self._follow_up(case, branch, ctx) if branch.depth < self._depth else []
        case.survey = await case.research.survey()
        if self.choices:
            return [Branch(choice, "", 1) for choice in self.choices]
        if not case.survey:
            return []
        if not ctx.model:
            found = case.research.likely_sentences(case.survey, self._branches)
            return [Branch(each.answer, "", 1) for each in dict.fromkeys(map(case.rival, found))]
        prompt = prompts.propose(
            self.question, self._branches, kind_of_answer(self.question), with_queries=case.profile.leads
        )
        proposed = await self._proposals(case, prompt, self._opening(case), branch, ctx)
        if proposed:
            case.rival(proposed[0].answer).first_thought = True
        return list({each.answer: each for each in reversed(proposed)}.values())[::-1]

    async def judge(self, branches: list[Branch], ctx: Context) -> list[Score]:
        """Every answer so far is compared, so that new evidence can bring back one that was dropped."""
        case = self.case(ctx)
        rivals = [case.rival(branch.answer) for branch in branches]
        fresh = [(rival, branch.query) for rival, branch in zip(rivals, branches, strict=True)]
        found = await asyncio.gather(
            *(case.research.investigate(rival.answer, query) for rival, query in fresh)
        )
        for (rival, query), passages in zip(fresh, found, strict=True):
            rival.queries.append(query)
            rival.passages = list(dict.fromkeys([*rival.passages, *passages]))
            case.measure(rival)
        case.weigh()
        if ctx.model and (case.survey or any(found)):
            await self._compare(case, ctx)
            case.weigh()
        repeats: Counter[Rival] = Counter()
        return [self._score(case, rival, repeats) for rival in rivals]

    async def _follow_up(self, case: Case, branch: Branch, ctx: Context) -> list[Branch]:
        rival = case.rival(branch.answer)
        if not case.profile.leads:  # a small model only repeats the answer, and is slow about it
            query = case.research.open_points(rival.answer, rival.chain)
            return (
                [Branch(rival.answer, query, branch.depth + 1)] if query not in ("", *rival.queries) else []
            )
        tried = [self.question, *filter(None, rival.queries)]
        prompt = prompts.deepen(
            self.question, rival.answer, tried, self._branches, may_revise=not case.closed
        )
        return await self._proposals(case, prompt, self._reading(case), branch, ctx)

    async def _proposals(
        self, case: Case, prompt: prompts.Prompt, passages: list[Passage], parent: Branch, ctx: Context
    ) -> list[Branch]:
        reply = await ctx.ask(
            *prompt,
            evidence=shown(case.exhibits.labelled(passages)),
            system=prompts.SYSTEM,
            temperature=case.profile.warmth,
            max_tokens=TOKENS_A_PROPOSAL * self._branches,
        )
        branches = []
        for number in range(1, self._branches + 1) if reply else ():
            answer = getattr(reply, f"answer_{number}", parent.answer)
            if case.closed or (answer := tidy(answer)).casefold() not in ("", prompts.NONE):
                answer = (
                    answer
                    if case.profile.leads or case.closed
                    else without_restatement(answer, self.question)
                )
                query = tidy(getattr(reply, f"query_{number}", ""))
                branches.append(Branch(case.rival(answer).answer, query, parent.depth + 1))
        return branches

    async def _compare(self, case: Case, ctx: Context) -> None:
        exhibits = case.exhibits.labelled(self._reading(case))
        answers = [rival.answer for rival in case.rivals]
        if self._last_compared == (compared := (answers, list(exhibits))):  # nothing new has turned up
            return
        self._last_compared = compared
        text, form = prompts.judge(self.question, answers, list(exhibits), explained=case.profile.leads)
        room = max(map(len, answers)) + TOKENS_A_FINDING * (len(answers) if case.profile.leads else 1)
        try:
            judgement, reply = await ctx.consult(
                Draft(text, shown(exhibits), prompts.SYSTEM, max_tokens=room, logprobs=True), form
            )
        except LimitReached as limit:
            self._limit = limit
            ctx.warn("There was no room left to ask the judge about the latest evidence.")
            return
        if not reply:
            return
        chances = odds(reply, list(dict.fromkeys([*answers, prompts.NONE])), judgement.best)
        case.odds_of_none = 0.0 if prompts.NONE in answers else chances[prompts.NONE]
        for number, rival in enumerate(case.rivals, 1):
            rival.odds = chances[rival.answer]
            if said := getattr(judgement, f"candidate_{number}", None):
                rival.finding = Finding(said.verdict, tidy(said.reason), exhibits.get(said.evidence))

    def _opening(self, case: Case) -> list[Passage]:
        return first(case.survey, case.profile.reading // (3 if case.closed else 1))

    def _reading(self, case: Case) -> list[Passage]:
        """The opening passages and each contender's chain; for a strong model, its other finds too."""
        contenders = [rival for rival in case.ranked() if case.profile.leads or not case.refuted(rival)]
        chains = (passage for rival in contenders for passage in rival.chain.passages)
        opening = self._opening(case)
        added = first(
            (each for each in dict.fromkeys(chains) if each not in opening), case.profile.reading // 3
        )
        if case.profile.leads:
            share = case.profile.reading // len(contenders)
            for rival in contenders:
                added += first((each for each in rival.passages if each not in opening), share)
        return opening + added

    def _score(self, case: Case, rival: Rival, repeats: Counter[Rival]) -> Score:
        verdict = Verdict.OPEN
        if case.refuted(rival):
            verdict = Verdict.INVALID
        elif rival is case.leader() and case.is_clear() and not repeats[rival]:
            verdict = Verdict.SOLVED
        # A second search for the same answer ranks lower, so that a beam has room for its rivals.
        repeats[rival] += 1
        parts: dict[str, Any] = {"evidence": rival.support, "judge": rival.odds}
        return Score(rival.belief / repeats[rival], *grounds(case, rival), parts, verdict)
