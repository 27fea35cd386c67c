"""From an investigation's last assessment to its result: the answer, its status, and why not each rival."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from branchwise.documents import Passage
from branchwise.files import listed
from branchwise.investigation.citations import cited
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, leaders
from branchwise.investigation.inquiry import Inquiry
from branchwise.llm.profile import Profile, Thresholds
from branchwise.search.citation import Footnotes
from branchwise.search.result import Candidate, Conclusion, Stop
from branchwise.search.tree import NodeStatus

MOST_PASSAGES = 10  # listed in the details
MOST_LOOKUPS_NAMED = 6
NOT_WEIGHED = "It was not weighed."


def conclusion_of(known: Assessment, inquiry: Inquiry, profile: Profile, stop: Stop) -> Conclusion:
    thresholds, notes = profile.thresholds[inquiry.kind], Footnotes()
    if known.choice and thresholds.declines(known.stated):  # the run ended before the judge could decline it
        known = replace(known, hypotheses=(), choice=None, claims=())
    choice, winners = _answer(known, inquiry)
    claims = list(known.claims) or [Claim(choice, each.quotes) for each in winners[:1] if choice]
    # The other side is cited and not quoted, so that a false claim does not end up in the answer.
    disagreement = [Claim("The sources disagree.", sum(known.conflicts, ()))] if known.conflicts else []
    text = cited([*claims, *disagreement, *([Claim(known.gap, ())] if known.gap else [])], notes)

    def candidate(each: Hypothesis, status: NodeStatus) -> Candidate:
        score = None if each.probability is None else round(each.probability, 3)
        reason = each.reason or NOT_WEIGHED
        return Candidate(each.label, each.answer, status, score, reason, notes.add(each.quotes))

    def rival(each: Hypothesis) -> Candidate:
        is_unlikely = each.probability is not None and each.probability < thresholds.prune_below
        is_out = each.standing == "ruled out" or is_unlikely or known.progress == "not in the sources"
        return candidate(each, "pruned" if is_out and inquiry.ctx.model else "evaluated")

    candidates = [candidate(_joined(winners, choice, known), "final")] if choice else []
    candidates += [rival(each) for each in known.hypotheses if each.answer and each not in winners]
    details = _details(known, inquiry, notes)
    _warn_of_sources(known, inquiry)
    if not choice:
        why = " ".join(filter(None, (_why_no_answer(known, inquiry, stop), text)))
        return Conclusion(candidates=candidates, citations=notes.citations, details=details | {"why": why})
    doubts = _doubts(known, inquiry, thresholds, stop)
    return Conclusion(
        status="needs_review" if doubts else "answered",
        answer=text,
        choice=choice,
        candidates=candidates,
        citations=notes.citations,
        details=details | {"parts": [each.part for each in winners if each.part], "doubts": doubts},
    )


def places(passages: Iterable[Passage]) -> list[dict[str, str]]:
    """Where some passages stand, for a result's details."""
    return [{"id": p.id, "source": p.source, "locator": p.locator} for p in dict.fromkeys(passages)]


def _answer(known: Assessment, inquiry: Inquiry) -> tuple[str | None, list[Hypothesis]]:
    """The choice, and the best hypothesis of each part. A search that was cut short gives its leader."""
    choice = known.choice
    winners = leaders(h for h in known.hypotheses if not inquiry.choices or h.answer in inquiry.choices)
    if not choice and known.progress == "look further" and winners and winners[0].quotes:
        choice = winners[0].answer
    if not choice or known.progress == "not in the sources":
        return None, []
    if inquiry.choices:
        winners = [each for each in known.hypotheses if each.answer == choice]
    return choice, winners or [Hypothesis("", choice, quotes=sum((each.quotes for each in known.claims), ()))]


def _joined(winners: list[Hypothesis], choice: str, known: Assessment) -> Hypothesis:
    """A list's items or a comparison's sides, which are the answer together and no rivals of each other."""
    if len(winners) == 1:
        return winners[0]
    reason, quotes = " ".join(each.reason for each in winners), sum((each.quotes for each in winners), ())
    return Hypothesis("", choice, probability=known.confidence, reason=reason, quotes=quotes)


def _doubts(known: Assessment, inquiry: Inquiry, thresholds: Thresholds, stop: Stop) -> list[str]:
    """Each reason why the answer needs review."""
    if not (inquiry.ctx.model or inquiry.ctx.answer_model):
        return ["No model has judged it."]
    found = {
        "The search did not settle it.": known.progress != "settled" or stop in ("error", "cancelled"),
        "The judge's confidence is low, or unknown.": not thresholds.is_sure(known.confidence),
        "The judge ranked another choice higher.": inquiry.choices
        and known.hypotheses[0].answer != known.choice,
        "The deadline cut a check short.": inquiry.ctx.ran_late,
        "The sources leave something unsaid.": known.gap,
        "The sources disagree.": known.conflicts,
        "Less trusted text was read.": any(each.doubtful for each in known.evidence),
    }
    return list(dict.fromkeys([*known.doubts, *(doubt for doubt, applies in found.items() if applies)]))


def _why_no_answer(known: Assessment, inquiry: Inquiry, stop: Stop) -> str:
    if known.progress == "look further" and stop not in ("exhausted", "collapsed"):
        return "The run ended before it found an answer."
    finding = "The sources support none of the choices." if inquiry.choices else "The sources do not say."
    lookups = list(dict.fromkeys(str(lookup) for lookup, _ in known.observations))
    return f"{finding} Looked for: {listed(lookups, MOST_LOOKUPS_NAMED)}." if lookups else finding


def _details(known: Assessment, inquiry: Inquiry, notes: Footnotes) -> dict[str, Any]:
    return {
        "route": "tree" if known.level > 1 or not inquiry.ctx.model else "cheap",
        "passages": places(known.evidence)[:MOST_PASSAGES],
        "lookups": [str(lookup) for lookup, _ in known.observations],
        "conflicts": [notes.add(pair) for pair in known.conflicts],
        "levels": _levels(known),
    }


def _levels(known: Assessment | None) -> list[dict[str, Any]]:
    """What each reading concluded, from the first on. Calibration learns from it."""
    if not known:
        return []
    measures = {each.answer: dict(each.measures) for each in known.hypotheses if each.answer}
    level = {"choice": known.choice, "confidence": known.confidence, "stated": known.stated}
    return [*_levels(known.earlier), {**level, "measures": measures}]


def _warn_of_sources(known: Assessment, inquiry: Inquiry) -> None:
    for pair in known.conflicts:
        inquiry.ctx.warn(f"The sources disagree: see {' and '.join(sorted({each.source for each in pair}))}.")
    if known.withheld:
        files = listed(list(dict.fromkeys(each.source for each in known.withheld)))
        inquiry.ctx.warn(f"Less trusted text was set aside, as other sources speak to the question: {files}.")
