"""The search for a chain of causes: each node is a chain, and its children ask "why?" of its last step."""

from collections.abc import Sequence
from dataclasses import replace

from branchwise.incidents.chain import Chain, Explainer, Step
from branchwise.llm import Context
from branchwise.search.citation import Footnotes
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Score
from branchwise.search.result import Candidate, Conclusion
from branchwise.search.tree import Node
from branchwise.telemetry.component_names import normalized
from branchwise.threads import in_thread

LEAST_SCORE, CLEAR_SCORE, CLEAR_LEAD = 0.3, 0.6, 0.15
LONGEST_MECHANISM = 300


class ChainSearch:
    def __init__(self, explainer: Explainer, choices: Sequence[str]) -> None:
        self._explainer = explainer
        self._spellings = {normalized(choice): choice for choice in choices}

    async def propose(self, chain: Chain, ctx: Context) -> list[Chain]:
        return [chain.then(step) for step in await in_thread(self._next_steps, chain)]

    def _next_steps(self, chain: Chain) -> list[Step]:
        steps = self._explainer.steps_behind(chain.last) if chain.steps else self._explainer.first_steps()
        return [step for step in steps if step not in chain.steps]

    async def score(self, chain: Chain, ctx: Context) -> Score:
        return Score(chain.strength, chain.last.statement, chain.last.citations)

    async def conclude(self, outcome: Outcome, ctx: Context) -> Conclusion:
        best: dict[str, Node] = {}
        for node in sorted(outcome.tree.nodes[1:], key=lambda node: (-node.state.score, -node.depth)):
            name = node.state.last.component
            if not self._spellings or normalized(name) in self._spellings:
                best.setdefault(self._spellings.get(normalized(name), name), node)
        notes = Footnotes()
        candidates = [
            Candidate(name, name, "pruned", node.state.score, last.statement, notes.add(last.citations))
            for name, node in best.items()
            for last in [node.state.last]
        ]
        if not best or (chain := next(iter(best.values())).state).score < LEAST_SCORE:
            why = {"why": "Nothing in these files explains the symptom."}
            return Conclusion(candidates=candidates, citations=notes.citations, details=why)
        lead = chain.score - max((each.score or 0 for each in candidates[1:]), default=0)
        is_clear = chain.score >= CLEAR_SCORE and lead >= CLEAR_LEAD and not chain.doubts
        steps = [
            {"component": step.component, "statement": step.statement, "citations": notes.add(step.citations)}
            for step in chain.steps
        ]
        mechanism = chain.last.statement[:LONGEST_MECHANISM]
        return Conclusion(
            status="answered" if is_clear and outcome.stop == "exhausted" else "needs_review",
            answer=f"{mechanism} {notes.marks(chain.last.citations)}\n{chain.last.advice}".strip(),
            choice=candidates[0].choice,
            candidates=[replace(candidates[0], status="final"), *candidates[1:]],
            citations=notes.citations,
            details={"mechanism": mechanism, "chain": steps, "advice": chain.last.advice},
        )
