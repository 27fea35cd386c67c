"""The retrieved documents, each heard by itself: what it is about, and what it states outright."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from branchwise.documents import Passage
from branchwise.questions.causes import CONFIRMS, voices_suspicion
from branchwise.questions.chains import document, objection
from branchwise.questions.occasions import (
    Occasion,
    are_apart,
    days_in,
    occasion_of,
    occasion_told_in,
    undated,
)
from branchwise.questions.question import GROUNDED, OFF_TOPIC, Question
from branchwise.questions.wording import Terms, passage_terms, sentences_of, terms_of
from branchwise.search.citation import Citation

NEARBY = 0.2  # of the question's terms: enough to bear out what another document states
ON_THE_SUBJECT = 0.4  # of them, within a few sentences: enough to state something itself
STRETCH = 4  # sentences
WRITE_UP = 45  # days after an event in which a document may still be about it
SAME_STORY = 3  # terms
GIST = 5  # terms: of a longer answer, a second document repeats no more than of one this long
PRONOUN = re.compile(r"\b(?:it|its|they|their|them|this|these)\b", re.IGNORECASE)
NOT_THAT = re.compile(r"(?:, (?:and )?not|\brather than|\binstead of) [^,;]*")  # "the pump, not the valve"


@dataclass(frozen=True, eq=False)
class Witness:
    question: Question
    passages: tuple[Passage, ...]

    @cached_property
    def document(self) -> tuple[str, str]:
        return document(self.passages[0])

    @cached_property
    def topicality(self) -> float:
        """That of its best passage, since a long document has most words somewhere."""
        return max(self.question.covered_by(passage_terms(each)) for each in self.passages)

    @cached_property
    def sentences(self) -> dict[str, Citation]:
        spans = ((each, *item) for each in self.passages for item in sentences_of(each).items())
        return {sentence: passage.cite(*span) for passage, sentence, span in spans}

    @cached_property
    def terms(self) -> Terms:
        return frozenset().union(*(terms_of(each.text) for each in self.passages))

    @cached_property
    def occasion(self) -> Occasion:
        texts = (text for each in self.passages for text in (each.title, each.text))
        # Unless a cause is wanted or a date is given, a date may be the very thing in dispute.
        is_dated = self.question.seeks_cause or self.question.occasion
        return frozenset().union(*map(occasion_told_in, texts if is_dated else ()))

    @cached_property
    def is_of_another_time(self) -> bool:
        return are_apart(self.occasion, self.question.occasion, days_later=WRITE_UP)

    @cached_property
    def likeness(self) -> float:
        """Its topicality, dates aside."""
        question = self.question
        symptom = question.asked & terms_of(undated(question.text))
        return max(question.scale.share(symptom, passage_terms(each)) for each in self.passages)

    @property
    def is_lookalike(self) -> bool:
        """Whether it tells of the same symptom at another time. An old change may yet be the cause."""
        return self.is_of_another_time and self.likeness >= OFF_TOPIC

    @property
    def doubtful(self) -> bool:
        return all(each.doubtful for each in self.passages)

    @cached_property
    def statements(self) -> dict[Citation, str]:
        """Its sentences that answer the question outright, whatever the answer, each with its context."""
        on_topic, stated = filter(self._is_on_topic, self.passages), self.question.statements
        return {each: _in_context(each.quote, passage) for passage in on_topic for each in stated(passage)}

    @property
    def account(self) -> Citation | None:
        """The cause that its best passage gives. Further in, a report explains much besides its event."""
        account = self.question.account_in(self.passages[0])
        return account if account in self.statements else None

    def is_apart_from(self, other: "Witness") -> bool:
        """Whether they tell of two events. Reports that are headed by different days do, however close."""
        mine, its = (
            days_in(occasion_of(each.passages[0].title.partition(" > ")[0])) for each in (self, other)
        )
        return are_apart(self.occasion, other.occasion) or bool(mine and its and not mine & its)

    def claim(self, answer: str) -> Citation | None:
        """The statement that gives this answer."""
        best = max(self.statements, key=lambda each: self.fit(answer, each), default=None)
        return best if best and any(self.fit(answer, best)) and not self.denial(answer) else None

    def fit(self, answer: str, statement: Citation) -> tuple[float, float]:
        """How much of the answer it holds: alone, and with the sentence to which its "it" may refer."""
        return self._agreement(answer, statement.quote), self._agreement(answer, self.statements[statement])

    def mentions(self, answer: str) -> bool:
        return any(self._agreement(answer, each.text) for each in self.passages) and not self.denial(answer)

    def corroborates(self, answer: str) -> bool:
        """An independent account has its own words, so two of the answer's in one sentence will do."""
        answered = self.question.own_terms(answer)
        touches = any(len(answered & _affirmed(each)) > 1 for each in self.sentences)
        return self.mentions(answer) or (touches and not self.denial(answer))

    def suspicion(self, answer: str) -> Citation | None:
        """Where it suspects the answer, unless it goes on to confirm that."""
        for sentence, following in pairwise([*self.sentences, ""]):
            if self._agreement(answer, sentence) and voices_suspicion(sentence):
                return None if CONFIRMS.search(f"{sentence} {following}") else self.sentences[sentence]
        return None

    def tells_the_same_story(self, text: str) -> bool:
        """Whether a cause that it states has much in common with this one, as links of one chain have."""
        told = terms_of(text) - self.question.asked
        return any(len(told & _affirmed(each)) >= SAME_STORY for each in self.statements.values())

    def denial(self, answer: str) -> Citation | None:
        return objection(self.question, answer, self.passages)

    def _agreement(self, answer: str, text: str) -> float:
        """How much of the answer the text holds; 0 if that is too little."""
        answered = self.question.own_terms(answer)
        share = self.question.scale.share(answered, _affirmed(text))
        return share if share * max(len(answered) / GIST, 1) >= GROUNDED else 0.0

    def _is_on_topic(self, passage: Passage) -> bool:
        """A long passage has the question's words by chance, but not close together."""
        question, title = self.question, terms_of(passage.title)
        sentences = list(map(terms_of, sentences_of(passage)))
        stretches = (title.union(*sentences[place : place + STRETCH]) for place in range(len(sentences)))
        lacking = question.names - passage_terms(passage)
        return (
            len(lacking) <= len(question.names) / 2
            and max(map(question.overlap, stretches)) >= ON_THE_SUBJECT
            and not question.is_about_another(passage)
        )


def by_document(question: Question, passages: Iterable[Passage]) -> list[Witness]:
    """In the order first met."""
    documents: dict[tuple[str, str], list[Passage]] = {}
    for passage in dict.fromkeys(passages):
        documents.setdefault(document(passage), []).append(passage)
    return [Witness(question, tuple(each)) for each in documents.values()]


def witnesses(question: Question, passages: Iterable[Passage]) -> list[Witness]:
    """The documents that bear on the question, if it has one answer."""
    every = by_document(question, passages) if question.is_particular else []
    return [each for each in every if each.topicality >= NEARBY and not each.is_of_another_time]


def _in_context(quote: str, passage: Passage) -> str:
    sentences = list(sentences_of(passage))
    place = sentences.index(quote) if quote in sentences and PRONOUN.search(quote) else 0
    return f"{sentences[place - 1]} {quote}" if place else quote


@lru_cache(maxsize=4096)
def _affirmed(text: str) -> Terms:
    return terms_of(NOT_THAT.sub("", text))
