"""From an investigation's last assessment to its result: the answer, its status, and why not each rival."""

from collections.abc import Iterable
from typing import Any

from branchwise.documents import Passage
from branchwise.files import listed
from branchwise.investigation.citations import cited, holds
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.inquiry import Inquiry
from branchwise.llm.profile import Profile
from branchwise.search.citation import Footnotes
from branchwise.search.result import Candidate, Conclusion, Stop
from branchwise.search.tree import NodeStatus

MOST_PASSAGES = 10  # listed in the details
MOST_LOOKUPS_NAMED = 6
NOT_WEIGHED = "It was not weighed."


def conclusion_of(known: Assessment, inquiry: Inquiry, profile: Profile, stop: Stop) -> Conclusion:
    thresholds, notes = profile.thresholds[inquiry.kind], Footnotes()
    choice, claims, winners = _answer(known, inquiry)
    # The other side is cited and not quoted, so that a false claim does not end up in the answer.
    disagreement = [Claim("The sources disagree.", sum(known.conflicts, ()))] if known.conflicts else []
    text = cited([*claims, *disagreement, *([Claim(known.gap, ())] if known.gap else [])], notes)

    def candidate(each: Hypothesis) -> Candidate:
        is_unlikely = each.probability is not None and each.probability < thresholds.prune_below
        is_out = each.standing == "ruled out" or is_unlikely or known.progress == "not in the sources"
        status: NodeStatus = (
            "final" if each in winners else "pruned" if is_out and inquiry.ctx.model else "evaluated"
        )
        score = None if each.probability is None else round(each.probability, 3)
        return Candidate(
            each.label, each.answer, status, score, each.reason or NOT_WEIGHED, notes.add(each.quotes)
        )

    # A list's items and a comparison's sides are the answer together, and no rivals of each other.
    candidates = [candidate(each) for each in known.hypotheses if each.answer and each not in winners]
    if winners:
        whole = (
            winners[0]
            if len(winners) == 1
            else Hypothesis(
                "",
                choice or "",
                probability=known.confidence,
                reason=" ".join(each.reason for each in winners),
                quotes=sum((each.quotes for each in winners), ()),
            )
        )
        winners.append(whole)
        candidates.insert(0, candidate(whole))
    details = _details(known, inquiry, notes) | (
        {"parts": parts} if (parts := [each.part for each in winners if each.part]) else {}
    )
    _warn_of_sources(known, inquiry)
    if not choice:
        why = " ".join(filter(None, (_why_no_answer(known, inquiry, stop), text)))
        return Conclusion(candidates=candidates, citations=notes.citations, details=details | {"why": why})
    is_sure = (
        known.confidence is not None
        and thresholds.answered_from is not None
        and known.confidence >= thresholds.answered_from
    )
    is_whole = (
        known.progress == "settled"
        and not (known.gap or known.conflicts)
        and stop not in ("error", "cancelled")
    )
    agrees = not inquiry.choices or known.hypotheses[0].answer == choice
    return Conclusion(
        status="answered"
        if is_sure and is_whole and agrees and _rests_on_trusted(claims, known)
        else "needs_review",
        answer=text,
        choice=choice,
        candidates=candidates,
        citations=notes.citations,
        details=details,
    )


def places(passages: Iterable[Passage]) -> list[dict[str, str]]:
    """Where some passages stand, for a result's details."""
    return [
        {"id": each.id, "source": each.source, "locator": each.locator} for each in dict.fromkeys(passages)
    ]


def _answer(known: Assessment, inquiry: Inquiry) -> tuple[str | None, list[Claim], list[Hypothesis]]:
    """The choice, its claims, and the best hypothesis of each part. A search cut short gives its leader."""
    standing = [each for each in known.hypotheses if each.answer and each.standing != "ruled out"]
    if inquiry.choices:
        standing = [each for each in standing if each.answer in inquiry.choices]
    choice = known.choice
    if not choice and known.progress == "look further" and standing and standing[0].quotes:
        choice = standing[0].answer
    if not choice or known.progress == "not in the sources":
        return None, list(known.claims), []
    best: dict[str, Hypothesis] = {}
    for each in (h for h in known.hypotheses if h.answer == choice) if inquiry.choices else standing:
        best.setdefault(each.part, each)
    winners = list(best.values()) or [
        Hypothesis("", choice, quotes=sum((each.quotes for each in known.claims), ()))
    ]
    return choice, list(known.claims) or [Claim(choice, winners[0].quotes)], winners


def _rests_on_trusted(claims: list[Claim], known: Assessment) -> bool:
    """Whether the answer has quotes, and none is from a doubtful passage."""
    quotes = [quote for each in claims for quote in each.quotes]
    doubtful = [each for each in known.evidence if each.doubtful]
    return bool(quotes) and not any(holds(p, q) for p in doubtful for q in quotes)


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
    level = {
        "choice": known.choice,
        "confidence": known.confidence,
        "stated": known.stated,
        "measures": measures,
    }
    return [*_levels(known.earlier), level]


def _warn_of_sources(known: Assessment, inquiry: Inquiry) -> None:
    for pair in known.conflicts:
        inquiry.ctx.warn(f"The sources disagree: see {' and '.join(sorted({each.source for each in pair}))}.")
    if sources := list(dict.fromkeys(each.source for each in known.withheld)):
        inquiry.ctx.warn(
            f"Less trusted text was set aside, as other sources speak to the question: {listed(sources)}."
        )
