"""Depth-first: mark every option, take the best through its gates, and go back to the next if one fails."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import branchwise as bw
from branchwise.files import read_text
from branchwise.problems.decide import ratings
from branchwise.problems.decide.appraisal import Appraisal, doubts
from branchwise.problems.decide.decision import Criterion, Decision
from branchwise.problems.decide.ratings import Rating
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
        key=lambda appraisal: appraisal and (appraisal.option.name, len(appraisal.ratings), appraisal.chosen),
        describe=lambda appraisal: appraisal.thought if appraisal else decision.question,
        conclude=conclude,
        name="decide",
        prompts=ratings.PROMPTS,
        shapes={effort: _shape(decision, count) for effort, count in SUGGESTIONS.items()},
        sources=[folder / Path(source).expanduser() for source in decision.sources],
    )


def _shape(decision: Decision, suggestions: int) -> bw.Shape:
    options = len(decision.options) or suggestions
    questions = 1 + options * (len(decision.criteria) + len(decision.gates))
    return bw.Shape(None, options, bw.Budget(calls=2 * questions, retrievals=2 * questions), bw.DepthFirst())


async def propose(decision: Decision, appraisal: Appraisal | None, ctx: bw.Context) -> list[Appraisal]:
    if appraisal is None:
        return await _first_appraisals(decision, ctx)
    name = appraisal.option.name
    if not (gate := next((gate for gate in decision.gates if gate.name not in appraisal.ratings), None)):
        return [replace(appraisal, thought=f"Choose {name}", chosen=True)]
    found = await ratings.try_gate(decision.question, appraisal.option, gate, ctx)
    thought = f"{name}, at the gate {gate.name}: {found.verdict}"
    return [replace(appraisal, thought=thought, ratings={**appraisal.ratings, gate.name: found})]


async def _first_appraisals(decision: Decision, ctx: bw.Context) -> list[Appraisal]:
    """Gates on facts cost nothing, so they come first, and an option that fails one is never marked."""
    appraisals = []
    for option in decision.options[: ctx.branches] or await ratings.suggest_options(decision.question, ctx):
        measured = {gate.name: ratings.measure(option, gate) for gate in decision.gates if gate.fact}
        appraisals.append(Appraisal(decision, option, option.name, measured))

    async def mark(appraisal: Appraisal, criterion: Criterion) -> tuple[Appraisal, str, Rating]:
        return (
            appraisal,
            criterion.name,
            await ratings.mark(decision.question, appraisal.option, criterion, ctx),
        )

    requests = (
        mark(appraisal, criterion)
        for appraisal in appraisals
        if not appraisal.failed
        for criterion in decision.criteria
    )
    marks = await bw.gather_known(ctx, requests)

    def marked(appraisal: Appraisal) -> Appraisal:
        own = {name: found for whose, name, found in marks if whose is appraisal}
        return replace(appraisal, ratings={**own, **appraisal.ratings})

    return list(map(marked, appraisals))


def check(appraisal: Appraisal | None) -> tuple[bw.Verdict, str]:
    if appraisal and appraisal.failed:
        return bw.Verdict.INVALID, summary(appraisal, None)
    return bw.Verdict.SOLVED if appraisal and appraisal.chosen else bw.Verdict.OPEN, ""


def score(appraisal: Appraisal) -> bw.Score:
    parts = {
        each.name: ratings.MARKS.get(appraisal[each.name].verdict) for each in appraisal.decision.criteria
    }
    reason = ", ".join(f"{name}: {appraisal[name].verdict}" for name in parts)
    return bw.Score(appraisal.total(), reason, _quotes(appraisal), parts)


async def conclude(outcome: bw.Outcome, ctx: bw.Context) -> bw.Conclusion:
    furthest: dict[str, Appraisal] = {node.state.option.name: node.state for node in outcome.tree.nodes[1:]}
    if not furthest:
        return bw.Conclusion(answer="No decision: the search ended before it had any option to weigh.")
    appraisals = sorted(furthest.values(), key=lambda appraisal: appraisal.standing, reverse=True)
    winner, rivals = (None, appraisals) if appraisals[0].failed else (appraisals[0], appraisals[1:])
    open_points = list(doubts(winner, rivals)) if winner else []
    given = (option.name for option in appraisals[0].decision.options)
    open_points += [f"A limit left {name} unweighed." for name in given if name not in furthest]
    if not ctx.trusts_model and any(map(_quotes, appraisals)):
        open_points.append(WEAK_MODEL)
    notes = bw.Footnotes()
    record = write_record(winner, rivals, open_points, notes)
    return bw.Conclusion(
        status="no_answer" if not winner else "needs_review" if open_points else "answered",
        answer=record,
        choice=winner.option.name if winner else None,
        state={
            appraisal.option.name: {name: appraisal[name].verdict for name in appraisal.ratings}
            for appraisal in appraisals
        },
        candidates=[_candidate(appraisal, winner, notes) for appraisal in appraisals],
        citations=notes.citations,
    )


def _candidate(appraisal: Appraisal, winner: Appraisal | None, notes: bw.Footnotes) -> bw.Candidate:
    name = appraisal.option.name
    cited = notes.add(_quotes(appraisal, appraisal.failed))
    candidate = bw.Candidate(name, name, "evaluated", appraisal.total(), summary(appraisal, winner), cited)
    if appraisal.failed:
        return replace(candidate, status="pruned")
    return replace(candidate, status="final") if appraisal.chosen and appraisal is winner else candidate


def _quotes(appraisal: Appraisal, only: Sequence[str] = ()) -> tuple[bw.Citation, ...]:
    return tuple(quote for name in only or appraisal.ratings for quote in appraisal[name].quotes)
