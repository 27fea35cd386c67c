"""From a weighed case to its result: the answer, and why not each rival."""

from functools import partial
from typing import Any

from branchwise.documents import Passage
from branchwise.files import listed
from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.questions import prompts
from branchwise.questions.case import Case
from branchwise.questions.chains import document
from branchwise.questions.exhibits import first, places
from branchwise.questions.question import GROUNDED, ON_TOPIC
from branchwise.questions.rag import why_no_answer
from branchwise.questions.reasons import grounds, uncovered
from branchwise.questions.rivals import Rival
from branchwise.questions.wording import passage_terms
from branchwise.questions.writing import Claim, Writer, cited
from branchwise.search.citation import Footnotes
from branchwise.search.outcome import Outcome
from branchwise.search.result import Candidate, Conclusion
from branchwise.search.tree import NodeStatus

MOST_PASSAGES = 10  # listed in the details


async def close_case(case: Case, outcome: Outcome, ctx: Context) -> Conclusion:
    for rival in case.rivals:
        if not rival.queries:  # a limit came between its proposal and its turn
            case.measure(rival)
    case.hear_witnesses()
    case.weigh()
    leader = None if outcome.stop == "collapsed" else case.leader()
    notes = Footnotes()
    claims, borne_out = await _explain(case, leader, ctx) if leader else ([], False)
    answer = cited([*claims, *_caveats(case, leader)], notes)

    def candidate(rival: Rival) -> Candidate:
        is_out = not leader or case.is_pruned(rival)
        status: NodeStatus = "final" if rival is leader else "pruned" if is_out else "evaluated"
        reason, quotes = grounds(case, rival)
        if not leader and not case.refuted(rival):
            reason = "It scored below the threshold for pruning."
        return Candidate(
            rival.answer, rival.answer, status, round(rival.belief, 3), reason, notes.add(quotes)
        )

    rivals = sorted(case.ranked(), key=lambda rival: rival is not leader)
    candidates, details = list(map(candidate, rivals)), _details(case, rivals, notes)
    _warn_of_sources(case, ctx)
    if not leader:
        return Conclusion(
            candidates=candidates, citations=notes.citations, details=details | why_no_answer(outcome.stop)
        )
    if not case.profile.leads and case.strangers:
        ctx.warn(f'The evidence may be off the point: it does not mention "{case.strangers[0]}".')
    elif not case.closed and leader.topicality < ON_TOPIC:
        ctx.warn(f"The evidence may be off the point: it does not mention {uncovered(case, leader)}.")
    finished = outcome.stop not in ("error", "cancelled")
    return Conclusion(
        status="answered" if finished and borne_out and case.is_clear() else "needs_review",
        answer=answer,
        choice=leader.answer,
        candidates=candidates,
        citations=notes.citations,
        details=details,
    )


def _caveats(case: Case, leader: Rival | None) -> list[Claim]:
    """The other side is cited but not quoted, so that a false claim does not end up in the answer."""
    quotes = [quote for each in case.testimony.conflicts for quote in (each.quote, each.other_quote)]
    return [("The sources disagree.", quotes)] if leader and quotes else []


def _warn_of_sources(case: Case, ctx: Context) -> None:
    for each in case.testimony.conflicts:
        sources = sorted({each.quote.source, each.other_quote.source})
        ctx.warn(f"The sources disagree: see {' and '.join(sources)}.")
    if sources := list(dict.fromkeys(each.source for each in case.research.vetting.set_aside)):
        ctx.warn(
            f"Less trusted text was set aside, as other sources speak to the question: {listed(sources)}."
        )


def _details(case: Case, rivals: list[Rival], notes: Footnotes) -> dict[str, Any]:
    """`weighed` is what calibration learns from."""
    chain = rivals[0].chain.passages if case.route == "tree" and case.chains_decide() else ()
    standings = [case.standing(rival)._asdict() for rival in rivals]
    return {
        "passages": places([*chain, *case.survey])[:MOST_PASSAGES],
        "conflicts": [notes.add([each.quote, each.other_quote]) for each in case.testimony.conflicts],
        "weighed": {"kind": case.kind, "promise": case.promise, "standings": standings},
    }


async def _explain(case: Case, leader: Rival, ctx: Context) -> tuple[list[Claim], bool]:
    """The answer's claims, from the leader's evidence alone, and whether its citations hold."""
    question, own_quotes = case.question, list(grounds(case, leader)[1])
    quotes = own_quotes or [question.telling_sentence(each) for each in case.read[:2]]
    if leader.hearsay:
        return [(leader.answer, quotes)], False
    if (cheap := case.cheap_pass) and cheap.choice and cheap.sentences and case.rival(cheap.choice) is leader:
        return cheap.writer.claims(leader.answer, cheap.sentences, quotes), cheap.writer.borne_out
    if case.route == "cheap" or (question.seeks_fact and not profile_of(ctx.answer_model).leads):
        # A small model's sentence would add nothing to a few words and their quotes.
        return [(leader.answer, quotes)], bool(own_quotes)
    writer = Writer(question, case.exhibits.labelled(_evidence_for(case, leader, ctx)), ctx)
    said, _ = await writer.ask(partial(prompts.write, question.text, leader.answer))
    return writer.claims(leader.answer, prompts.sentences_in(said), quotes), writer.borne_out


def _evidence_for(case: Case, leader: Rival, ctx: Context) -> list[Passage]:
    own = [*leader.chain.passages, *filter(None, [leader.finding and leader.finding.passage])]
    documents = set(map(document, own))
    if (diagnosis := case.research.episode.diagnosis) and diagnosis.document in documents:
        own.insert(0, diagnosis.passages[0])
    answered, scale = case.question.own_terms(leader.answer), case.question.scale
    bearing = (
        each
        for each in case.survey
        if document(each) in documents or scale.share(answered, passage_terms(each)) >= GROUNDED
    )
    return [*own, *first(bearing, profile_of(ctx.answer_model).reading // 2)]
