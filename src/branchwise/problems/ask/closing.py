"""From a weighed case to its result: the answer, and why not each rival."""

from branchwise.problems.ask import prompts
from branchwise.problems.ask.case import GROUNDED, Case, Rival
from branchwise.problems.ask.chains import document, own_terms
from branchwise.problems.ask.exhibits import first
from branchwise.problems.ask.rag import NOT_FOUND
from branchwise.problems.ask.reasons import grounds
from branchwise.problems.ask.wording import passage_terms
from branchwise.problems.ask.writing import Claim, ask_writer, cited, quoted, verified, with_answer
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
    collapsed = outcome.stop == "collapsed"
    leader = None if collapsed else case.leader()
    notes = Footnotes()
    claims, written = await _explain(case, leader, ctx) if leader else ([], False)
    answer = cited(claims, notes)
    alive = {node.state.answer for node in outcome.tree.nodes[1:] if node.status != "pruned"}

    def candidate(rival: Rival) -> Candidate:
        status: NodeStatus = "final" if rival is leader else "pruned"
        if (
            rival is not leader
            and rival.answer in alive
            and outcome.stop != "solved"
            and not case.refuted(rival)
        ):
            status = "open" if rival.belief is None else "evaluated"
        reason, quotes = grounds(case, rival)
        score = None if rival.belief is None else round(rival.belief, 3)
        return Candidate(rival.answer, rival.answer, status, score, reason, notes.add(quotes))

    candidates = [candidate(rival) for rival in sorted(case.ranked(), key=lambda rival: rival is not leader)]
    if not leader:
        return Conclusion(candidates=candidates, citations=notes.citations, details=NOT_FOUND)
    return Conclusion(
        status="answered" if written and case.is_clear() else "needs_review",
        answer=answer,
        choice=leader.answer,
        candidates=candidates,
        citations=notes.citations,
    )


async def _explain(case: Case, leader: Rival, ctx: Context) -> tuple[list[Claim], bool]:
    """The answer's claims, from the leader's evidence alone, and whether its citations hold."""
    research = case.research
    own = [*leader.chain.passages, *filter(None, [leader.finding and leader.finding.passage])]
    documents = set(map(document, own))
    answered = own_terms(leader.answer, research.asked)
    bearing = (
        each
        for each in case.survey
        if document(each) in documents or research.scale.share(answered, passage_terms(each)) >= GROUNDED
    )
    passages = list(dict.fromkeys([*own, *first(bearing, profile_of(ctx.answer_model).reading // 2)]))
    exhibits = case.exhibits.labelled(passages)
    reply = await ask_writer(prompts.write(research.question, leader.answer, list(exhibits)), exhibits, ctx)
    claims = verified(reply.sentences, exhibits, research, ctx) if reply else []
    shown = with_answer(leader.answer, claims or quoted(grounds(case, leader)[1]), passages, research)
    if not profile_of(ctx.answer_model).leads:  # a small model tends to stop at the last link of a chain
        account = [each for each in exhibits.values() if document(each) in documents][:1]
        used = {quote for _, quotes in shown for quote in quotes}
        shown += quoted(each for each in map(research.stated_cause, account) if each and each not in used)
    return shown, any(quotes for _, quotes in shown)
