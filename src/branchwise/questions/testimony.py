"""Finds where documents disagree. Each independent one has one vote, however well it echoes the question."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from branchwise.questions.vetting import is_copy
from branchwise.questions.witnesses import Witness
from branchwise.questions.wording import passage_terms, terms_of
from branchwise.search.citation import Citation

MENTION = 0.5  # of a vote, from a document that bears an answer out without stating it
DOUBTFUL = 0.25  # of a vote, shared by all the doubtful documents on one side
SHARED = 0.3  # of the shorter statement's terms, for two causes to be links of one chain
SQUARELY = 0.7  # of the question's terms, for a sentence to leave no room for another fact
SAME_MATTER = 0.55  # of the question's terms, in one side's documents, for their number to settle anything


class Statement(NamedTuple):
    """A document's word for an answer, or against it."""

    witness: Witness
    answer: str
    quote: Citation


Votes = dict[Witness, float]


class Conflict(NamedTuple):
    """One document states an answer, and another rules it out or states a different one."""

    answer: str
    quote: Citation
    other_answer: str | None  # None if it rules the answer out
    other_quote: Citation


class Testimony(NamedTuple):
    conflicts: Sequence[Conflict] = ()
    upheld: str | None = None  # the side with the most votes, if there is one

    def statement_of(self, answer: str) -> Citation | None:
        """If that answer is a party to a conflict."""
        sides = (side for each in self.conflicts for side in (each[:2], each[2:]))
        return next((quote for party, quote in sides if party == answer), None)


def hear_witnesses(witnesses: Sequence[Witness], answers: Sequence[str], *, exclusive: bool) -> Testimony:
    """`exclusive` answers rule each other out. Otherwise two causes may both be true."""
    claims = [claim for witness in witnesses if (claim := _claim(witness, answers))]
    denials = [
        Statement(witness, answer, quote)
        for answer in dict.fromkeys(each.answer for each in claims)
        for witness in witnesses
        if (quote := witness.denial(answer))
    ]
    conflicts: dict[frozenset[str | None], Conflict] = {}
    for conflict in _conflicts(claims, denials, exclusive):
        conflicts.setdefault(frozenset((conflict.answer, conflict.other_answer)), conflict)
    opponents = {
        answer: [other for other in answers if frozenset((answer, other)) in conflicts]
        for answer in answers
        if any(answer in sides for sides in conflicts)
    }
    # A document that has voted for one answer gets no second vote against another.
    denials = [each for each in denials if all(each.witness is not claim.witness for claim in claims)]
    return Testimony(list(conflicts.values()), _upheld(opponents, witnesses, denials))


def _claim(witness: Witness, answers: Sequence[str]) -> Statement | None:
    """The answer that it states most fully."""
    stated = {answer: quote for answer in answers if (quote := witness.claim(answer))}
    best = max(stated, key=lambda answer: witness.fit(answer, stated[answer]), default=None)
    return Statement(witness, best, stated[best]) if best else None


def _conflicts(claims: list[Statement], denials: list[Statement], exclusive: bool) -> Iterator[Conflict]:
    """Only those to which the witness nearest to the question is a party: the rest are about other things."""
    heard = (each.witness for each in claims + denials)
    nearest = max(heard, key=lambda each: each.topicality, default=None)

    def on_one_occasion(one: Statement, other: Statement) -> bool:
        return nearest in (one.witness, other.witness) and not one.witness.is_apart_from(other.witness)

    for one, other in combinations(claims, 2):
        if on_one_occasion(one, other) and _at_odds(one, other, exclusive):
            yield Conflict(one.answer, one.quote, other.answer, other.quote)
    for one, other in product(claims, denials):
        if one.answer == other.answer and on_one_occasion(one, other):
            yield Conflict(one.answer, one.quote, None, other.quote)


def _at_odds(one: Statement, other: Statement, exclusive: bool) -> bool:
    if one.witness.claim(other.answer) or other.witness.claim(one.answer):
        return False
    question, said = one.witness.question, (terms_of(one.quote.quote), terms_of(other.quote.quote))
    if not question.seeks_cause:
        return max(map(question.covered_by, said)) >= SQUARELY
    shorter, longer = sorted((each - question.asked for each in said), key=question.scale.weight)
    is_one_story = one.witness.tells_the_same_story(other.witness.statements[other.quote])
    return exclusive or not (is_one_story or question.scale.share(shorter, longer) >= SHARED)


def _upheld(
    opponents: dict[str, list[str]], witnesses: Sequence[Witness], denials: list[Statement]
) -> str | None:
    votes = {answer: _votes_for(answer, against, witnesses) for answer, against in opponents.items()}
    net = {
        answer: _count(cast) - _count({each.witness: 1 for each in denials if each.answer == answer})
        for answer, cast in votes.items()
    }
    best = max(net, key=net.__getitem__, default="")
    is_ahead = best and net[best] > max([0, *(net[other] for other in opponents[best])])
    return best if is_ahead and _speak_to_the_question(list(votes[best])) else None


def _votes_for(answer: str, opponents: Sequence[str], witnesses: Sequence[Witness]) -> Votes:
    """Of those that state it, or that state neither side and bear out this one alone."""
    votes: Votes = {}
    for witness in witnesses:
        if claim := _claim(witness, [answer, *opponents]):
            votes |= {witness: 1} if claim.answer == answer else {}
        elif witness.corroborates(answer) and not any(map(witness.corroborates, opponents)):
            votes[witness] = MENTION
    return votes


def _count(votes: Votes) -> float:
    """Copies count once, and so does a copy of a copy."""
    voters = sorted(votes, key=lambda each: (each.doubtful, -votes[each]))
    independent = [
        voter
        for place, voter in enumerate(voters)
        if not any(is_copy(voter.terms, earlier.terms) for earlier in voters[:place])
    ]
    trusted = [votes[each] for each in independent if not each.doubtful]
    return sum(trusted) + DOUBTFUL * (len(trusted) < len(independent))


def _speak_to_the_question(voters: Sequence[Witness]) -> bool:
    """Two reports of a similar event must not outvote the one report of this event."""
    question = voters[0].question
    known = frozenset().union(*(passage_terms(each) for voter in voters for each in voter.passages))
    return question.overlap(known) >= SAME_MATTER and question.names <= known
