"""What a question's wording asks for, and which of a passage's sentences speak to it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from branchwise.documents import Passage
from branchwise.llm import Context
from branchwise.questions.causes import HEDGES, NAMES_A_CAUSE, POINTS_BACK, cause_and_effect, explanations
from branchwise.questions.occasions import occasion_of, undated
from branchwise.questions.spans import DATE, form_of_answer
from branchwise.questions.wording import (
    ASKS_FOR_A_CAUSE,
    Scale,
    Terms,
    passage_terms,
    seeks_fact,
    sentences_of,
    terms_of,
)
from branchwise.search.citation import Citation

FIRST_LOOK = 10  # passages, retrieved for the question alone
GROUNDED = 0.5  # of an answer's terms, found in its evidence
ON_TOPIC = 0.45  # of the question's terms, found in an answer's evidence
OFF_TOPIC = 0.35
HOW_MANY = re.compile(r"\bhow (many|much)\b", re.IGNORECASE)
NAMES_ALTERNATIVES = re.compile(r"\b(or|between|among|versus|vs|which of|out of)\b", re.IGNORECASE)
PARTICULAR = re.compile(r"\b(the|our|my|this|did|was|were|caused|went|led|who)\b|^\W*when\b", re.IGNORECASE)
DENIES = re.compile(r"\b(not|never|incorrect|wrong|false)\b|n't\b", re.IGNORECASE)
QUALIFIED = re.compile(r"(?:\b(?:the|our|did) |^)(?=(\w+) (\w+))", re.IGNORECASE | re.MULTILINE)
NUMBERED = re.compile(r"\b([^\W\d]+) (\d+(?:\.\d+)*|[A-Z])\b")
NAME_OR_FIGURE = r"(?<=\w )([A-Z\d]\w*(?:[.,]\d+)*)"
SINGLES_OUT = re.compile(rf"\bthe (\w+)(?= (?!(?:of|in|on|at|to|for|that|which|who)\b)\w)|{NAME_OR_FIGURE}")


class Question:
    def __init__(self, text: str, scale: Scale) -> None:
        self.text = text
        self.scale = scale
        self.asked = terms_of(HOW_MANY.sub(" ", ASKS_FOR_A_CAUSE.sub(" ", text))) or terms_of(text)
        self.seeks_cause = bool(ASKS_FOR_A_CAUSE.search(text))
        self.seeks_fact = seeks_fact(text)
        self.names = names_and_figures(re.sub(DATE, "then", undated(text)))
        self._form = form_of_answer(text)
        self.occasion = occasion_of(text)
        # "What do plants need?" has many true answers. "What stopped the pump?" has one.
        self.is_particular = bool(PARTICULAR.search(text) or names_and_figures(text))

    @classmethod
    def within(cls, text: str, ctx: Context) -> "Question":
        """Its words weighed by how rare they are in the run's sources."""
        assert ctx.sources
        return cls(text, Scale(ctx.sources.rarity))

    def own_terms(self, answer: str) -> Terms:
        """An answer earns nothing by repeating the question, unless it is one of its alternatives."""
        return terms_of(answer) - self.asked or terms_of(answer)

    def covered_by(self, present: Terms) -> float:
        return self.scale.share(self.asked, present)

    def overlap(self, present: Terms) -> float:
        """`covered_by`, or else the plain share: in a small folder one rare word can outweigh the rest."""
        shared = len(self.asked & present)
        return max(shared / len(self.asked) if shared > 1 else 0, self.covered_by(present))

    def is_repeated_by(self, answer: str) -> bool:
        said = terms_of(answer)
        return bool(said) and said <= self.asked and not NAMES_ALTERNATIVES.search(self.text)

    def strangers(self, known: Terms) -> list[str]:
        """What it singles out ("Oslo", "rack 17", "the payroll service") in words that are not known."""
        singled_out = (found[1] or found[2] for found in SINGLES_OUT.finditer(self.text))
        return [word for word in singled_out if (said := terms_of(word) & self.asked) and not said & known]

    def is_about_another(self, passage: Passage) -> bool:
        """Whether it has "south depot" for the question's "north depot", or "line 4" for its "line 3"."""
        lacking = self.asked - passage_terms(passage)
        nouns = {noun for qualifier, noun in _qualified(self.text) if qualifier & lacking}
        return any(
            noun in nouns and not qualifier & self.asked for qualifier, noun in _qualified(passage.text)
        )

    def telling_sentence(self, passage: Passage) -> Citation:
        return self.account_in(passage) or self.scale.quote(passage, self.asked)

    def stated_cause(self, passage: Passage) -> Citation | None:
        """For a question that asks for a cause, the first sentence that names one."""
        found = self._explanations(passage)
        return next((each for each in found if NAMES_A_CAUSE.search(each.quote)), None)

    def account_in(self, passage: Passage) -> Citation | None:
        """Its stated cause, or else the first sentence that explains."""
        return self.stated_cause(passage) or next(iter(self._explanations(passage)), None)

    def statements(self, passage: Passage) -> list[Citation]:
        """The sentences that answer it outright: they name a cause, or else say much of what it asks."""
        if self.seeks_cause:
            return self._explanations(passage)

        def answers(sentence: str) -> bool:
            said = terms_of(sentence)
            if not said & self.asked - self.names or HEDGES.search(sentence) or DENIES.search(sentence):
                return False  # to name the subject is not to say this of it
            is_about_it = self.overlap(said | terms_of(passage.title)) >= ON_TOPIC
            return is_about_it or bool(self._form and self._form.search(sentence))

        return [passage.cite(*span) for sentence, span in sentences_of(passage).items() if answers(sentence)]

    def excerpt(self, passage: Passage, characters: int, also: Iterable[str] = ()) -> str:
        """The opening sentence and those that bear most on the question or on `also`, in their order."""
        opening, *rest = sentences = list(sentences_of(passage))
        wanted = self.asked.union(also) - terms_of(passage.title)
        kept = [opening]
        for sentence in sorted(rest, key=lambda each: -self.scale.weight(wanted & terms_of(each))):
            if len(kept) > 1 and sum(map(len, kept)) >= characters:
                break
            kept.append(sentence)
        return " ".join(each for each in sentences if each in kept)

    def _explanations(self, passage: Passage) -> list[Citation]:
        """Less those that tell what came of the event: "We were paged because the export failed"."""

        def is_consequence(sentence: str) -> bool:
            cause, effect = (self.asked & terms_of(half) for half in cause_and_effect(sentence) or ("", ""))
            return bool(cause) and not effect and not POINTS_BACK.search(sentence) and " because " in sentence

        found = explanations(passage) if self.seeks_cause else []
        return [each for each in found if not is_consequence(each.quote)]


def names_and_figures(text: str) -> Terms:
    return terms_of(" ".join(re.findall(NAME_OR_FIGURE, text)))


@lru_cache(maxsize=1024)
def _qualified(text: str) -> list[tuple[Terms, Terms]]:
    """Each word or number that narrows down a noun, and that noun."""
    pairs = [*QUALIFIED.findall(text), *(found[::-1] for found in NUMBERED.findall(text))]
    return [
        (terms_of(qualifier), terms_of(noun))
        for qualifier, noun in pairs
        if terms_of(qualifier) and terms_of(noun)
    ]
