"""From a weighed case to its result: the answer, and why not each rival."""

from functools import partial

from branchwise.evidence import Passage
from branchwise.problems.ask import prompts
from branchwise.problems.ask.case import GROUNDED, ON_TOPIC, Case, Rival
from branchwise.problems.ask.chains import document, own_terms
from branchwise.problems.ask.exhibits import first
from branchwise.problems.ask.rag import why_no_answer
from branchwise.problems.ask.reasons import grounds, uncovered
from branchwise.problems.ask.wording import passage_terms
from branchwise.problems.ask.writing import Claim, Writer, cited
from branchwise.search.citation import Footnotes
from branchwise.search.outcome import Outcome
from branchwise.search.result import Candidate, Conclusion
from branchwise.search.tree import NodeStatus
from branchwise.thinking import Context
from branchwise.thinking.profile import profile_of


async def close_case(case: Case, outcome: Outcome, ctx: Context) -> Conclusion:
    for rival in case.rivals:  # a limit may have come between an answer's proposal and its turn
        case.measure(rival)
    case.weigh()
    leader = None if outcome.stop == "collapsed" else case.leader()
    notes = Footnotes()
    claims, borne_out = await _explain(case, leader, ctx) if leader else ([], False)
    answer = cited(claims, notes)
    alive = {node.state.answer for node in outcome.tree.nodes[1:] if node.status != "pruned"}

    def candidate(rival: Rival) -> Candidate:
        is_standing = rival.answer in alive and outcome.stop != "solved" and not case.refuted(rival)
        status: NodeStatus = "final" if rival is leader else "evaluated" if is_standing else "pruned"
        reason, quotes = grounds(case, rival)
        if not leader and not case.refuted(rival):
            reason = "It scored below the threshold for pruning."
        return Candidate(
            rival.answer, rival.answer, status, round(rival.belief, 3), reason, notes.add(quotes)
        )

    candidates = [candidate(rival) for rival in sorted(case.ranked(), key=lambda rival: rival is not leader)]
    if not leader:
        return Conclusion(
            candidates=candidates, citations=notes.citations, details=why_no_answer(outcome.stop)
        )
    if not case.closed and leader.topicality < ON_TOPIC:
        ctx.warn(f"The evidence may be off the point: it does not mention {uncovered(case, leader)}.")
    finished = outcome.stop not in ("error", "cancelled")
    return Conclusion(
        status="answered" if finished and borne_out and case.is_clear() else "needs_review",
        answer=answer,
        choice=leader.answer,
        candidates=candidates,
        citations=notes.citations,
    )


async def _explain(case: Case, leader: Rival, ctx: Context) -> tuple[list[Claim], bool]:
    """The answer's claims, from the leader's evidence alone, and whether its citations hold."""
    writer = Writer(case.research, case.exhibits.labelled(_evidence_for(case, leader, ctx)), ctx)
    reply = await writer.ask(partial(prompts.write, case.research.question, leader.answer))
    claims = writer.claims(leader.answer, reply.sentences if reply else (), grounds(case, leader)[1])
    return claims, writer.borne_out


def _evidence_for(case: Case, leader: Rival, ctx: Context) -> list[Passage]:
    own = [*leader.chain.passages, *filter(None, [leader.finding and leader.finding.passage])]
    documents = set(map(document, own))
    answered, scale = own_terms(leader.answer, case.research.asked), case.research.scale
    bearing = (
        each
        for each in case.survey
        if document(each) in documents or scale.share(answered, passage_terms(each)) >= GROUNDED
    )
    return [*own, *first(bearing, profile_of(ctx.answer_model).reading // 2)]
