"""Depth-first: mark every option, take the best through its gates, and go back to the next if one fails."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import branchwise as bw
from branchwise.files import read_text
from branchwise.problems.decide import findings
from branchwise.problems.decide.case import Case, doubts
from branchwise.problems.decide.decision import Criterion, Decision
from branchwise.problems.decide.findings import Finding
from branchwise.problems.decide.record import summary, write_record

SUGGESTIONS: dict[bw.Effort, int] = {"low": 2, "medium": 3, "high": 6}  # options, where none are given
WEAK_MODEL = "The verdicts are a small model's, and it often misreads. Check each against its quote."


def decide(given: str | Path | Mapping[str, Any]) -> bw.TunedProblem:
    """`given` is a file, to whose folder its `sources` are relative, or what such a file would hold."""
    if isinstance(given, Mapping):
        decision, folder = Decision.read(given), Path()
    else:
        decision, folder = Decision.read(read_text(given)), Path(given).parent
    return bw.TunedProblem(
        start=None,
        propose=partial(propose, decision),
        check=check,
        score=score,
        key=lambda case: case and (case.option.name, len(case.findings), case.chosen),
        describe=lambda case: case.thought if case else decision.question,
        conclude=conclude,
        name="decide",
        prompts=findings.PROMPTS,
        shapes={effort: _shape(decision, count) for effort, count in SUGGESTIONS.items()},
        sources=[folder / Path(source).expanduser() for source in decision.sources],
    )


def _shape(decision: Decision, suggestions: int) -> bw.Shape:
    options = len(decision.options) or suggestions
    questions = 1 + options * (len(decision.criteria) + len(decision.gates))
    return bw.Shape(None, options, bw.Budget(calls=2 * questions, retrievals=2 * questions), bw.DepthFirst())


async def propose(decision: Decision, case: Case | None, ctx: bw.Context) -> list[Case]:
    if case is None:
        return await _open_cases(decision, ctx)
    name = case.option.name
    if not (gate := next((gate for gate in decision.gates if gate.name not in case.findings), None)):
        return [replace(case, thought=f"Choose {name}", chosen=True)]
    found = await findings.try_gate(decision.question, case.option, gate, ctx)
    thought = f"{name}, at the gate {gate.name}: {found.verdict}"
    return [replace(case, thought=thought, findings={**case.findings, gate.name: found})]


async def _open_cases(decision: Decision, ctx: bw.Context) -> list[Case]:
    """Gates on facts cost nothing, so they come first, and an option that fails one is never marked."""
    cases = []
    for option in decision.options[: ctx.branches] or await findings.suggest_options(decision.question, ctx):
        measured = {gate.name: findings.measure(option, gate) for gate in decision.gates if gate.fact}
        cases.append(Case(decision, option, option.name, measured))

    async def mark(case: Case, criterion: Criterion) -> tuple[Case, str, Finding]:
        return case, criterion.name, await findings.mark(decision.question, case.option, criterion, ctx)

    requests = (mark(case, criterion) for case in cases if not case.failed for criterion in decision.criteria)
    marks = await bw.gather_known(ctx, requests)

    def marked(case: Case) -> Case:
        own = {name: found for whose, name, found in marks if whose is case}
        return replace(case, findings={**own, **case.findings})

    return list(map(marked, cases))


def check(case: Case | None) -> tuple[bw.Verdict, str]:
    if case and case.failed:
        return bw.Verdict.INVALID, summary(case, None)
    return bw.Verdict.SOLVED if case and case.chosen else bw.Verdict.OPEN, ""


def score(case: Case) -> bw.Score:
    parts = {each.name: findings.MARKS.get(case[each.name].verdict) for each in case.decision.criteria}
    reason = ", ".join(f"{name}: {case[name].verdict}" for name in parts)
    return bw.Score(case.total(), reason, _quotes(case), parts)


async def conclude(outcome: bw.Outcome, ctx: bw.Context) -> bw.Conclusion:
    furthest: dict[str, Case] = {node.state.option.name: node.state for node in outcome.tree.nodes[1:]}
    if not furthest:
        return bw.Conclusion(answer="No decision: the search ended before it had any option to weigh.")
    cases = sorted(furthest.values(), key=lambda case: case.standing, reverse=True)
    winner, rivals = (None, cases) if cases[0].failed else (cases[0], cases[1:])
    open_points = list(doubts(winner, rivals)) if winner else []
    given = (option.name for option in cases[0].decision.options)
    open_points += [f"A limit left {name} unweighed." for name in given if name not in furthest]
    if not ctx.trusts_model and any(map(_quotes, cases)):
        open_points.append(WEAK_MODEL)
    notes = bw.Footnotes()
    record = write_record(winner, rivals, open_points, notes)
    return bw.Conclusion(
        status="no_answer" if not winner else "needs_review" if open_points else "answered",
        answer=record,
        choice=winner.option.name if winner else None,
        state={case.option.name: {name: case[name].verdict for name in case.findings} for case in cases},
        candidates=[_candidate(case, winner, notes) for case in cases],
        citations=notes.citations,
    )


def _candidate(case: Case, winner: Case | None, notes: bw.Footnotes) -> bw.Candidate:
    name = case.option.name
    cited = notes.add(_quotes(case, case.failed))
    candidate = bw.Candidate(name, name, "evaluated", case.total(), summary(case, winner), cited)
    if case.failed:
        return replace(candidate, status="pruned")
    return replace(candidate, status="final") if case.chosen and case is winner else candidate


def _quotes(case: Case, only: Sequence[str] = ()) -> tuple[bw.Citation, ...]:
    return tuple(quote for name in only or case.findings for quote in case[name].quotes)
