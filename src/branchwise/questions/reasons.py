"""Why an answer stands or falls, in a sentence, with the quotes that show it."""

from branchwise.questions.case import Case
from branchwise.questions.chains import document
from branchwise.questions.question import GROUNDED
from branchwise.questions.rivals import Rival
from branchwise.questions.spans import is_yes_or_no
from branchwise.questions.wording import Terms, terms_of, words_for
from branchwise.search.citation import Citation

Grounds = tuple[str, tuple[Citation, ...]]

MOST_WORDS_NAMED = 3
NEAR_TIE = 0.05  # in support


def grounds(case: Case, rival: Rival) -> Grounds:
    asked, scale = case.question.asked, case.question.scale
    answered = case.question.own_terms(rival.answer)
    if (finding := rival.finding) and finding.reason and finding.passage:
        return finding.reason, (scale.quote(finding.passage, terms_of(finding.reason), answered),)
    if rival.hearsay:
        return "Only a less trusted source states it.", (rival.hearsay,)
    if rival.objection and rival is not case.leader():
        return "The sources speak against it.", (rival.objection,)
    if (statement := case.testimony.statement_of(rival.answer)) and not (finding and finding.reason):
        return _in_dispute(case, rival), (statement,)
    if rival.suspicion and rival is not case.leader():
        return "It was suspected, but not found to be the cause.", (rival.suspicion,)
    quotes = tuple(scale.quote(each, answered, asked) for each in rival.chain.passages if rival.chain.mention)
    if len(set(map(document, rival.chain.passages))) == 1 and quotes:  # no link between documents to show
        quotes = (max(quotes, key=lambda each: scale.share(answered, terms_of(each.quote))),)
    if finding and finding.reason:
        return finding.reason, quotes
    return _measured(case, rival, answered), quotes


def _in_dispute(case: Case, rival: Rival) -> str:
    if case.testimony.upheld is None:
        return "The sources are divided about it."
    side = "for" if case.testimony.upheld == rival.answer else "against"
    return f"The sources disagree, and the weight of them is {side} it."


def _measured(case: Case, rival: Rival, answered: Terms) -> str:
    chain, leader = rival.chain, case.leader()
    if not chain.passages:
        return "No evidence was found for it."
    if rival is leader:
        relevance = chain.measures.relevance
        return f"Its evidence covers {chain.mention:.0%} of it and {relevance:.0%} of the question."
    if not chain.mention and case.closed and not is_yes_or_no(rival.answer):
        return "No evidence mentions it."
    if not case.closed and case.question.is_repeated_by(rival.answer):
        return "It only repeats the question."
    if rival.is_past:
        return "Its evidence tells of a similar event at another time."
    if rival.copied_out and not rival.stated_cause and case.research.episode.diagnosis:
        return "It is mentioned, but not as what was found to be wrong."
    if case.off_topic(rival):
        if missing := uncovered(case, rival):
            return f"Its evidence is about something else: it does not mention {missing}."
    elif chain.mention < GROUNDED and (unfound := _named(case, answered - chain.terms, rival.answer)):
        return f"The nearest evidence does not mention {unfound}."
    if not leader:
        return "The evidence does not establish it."
    if rival.support < leader.support - NEAR_TIE:
        return f"Its evidence is weaker: {max(rival.support, 0):.2f} against {leader.support:.2f}."
    if rival.odds and leader.odds and rival.odds < leader.odds:
        return f"Nothing rules it out, but the model gave it {rival.odds:.0%} against {leader.odds:.0%}."
    return f"It is not ruled out: it scores {rival.belief:.2f} against {leader.belief:.2f}."


def uncovered(case: Case, rival: Rival) -> str:
    return _named(case, case.question.asked - rival.chain.terms, case.question.text)


def _named(case: Case, missing: Terms, text: str) -> str:
    words = words_for(case.question.scale.rarest(missing, MOST_WORDS_NAMED), text)
    return " or ".join(f'"{word}"' for word in words)
