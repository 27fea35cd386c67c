"""Sorts the documents about something that went wrong by the part that each plays.

The one that best matches the question tells of the symptom, and of first suspects. What was really wrong
is often in another, in other words, beside its repair. A third may give a plain cause for the same symptom,
but last winter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from branchwise.documents import Passage
from branchwise.questions.causes import (
    ALL_CLEAR,
    NAMES_A_CAUSE,
    PRESCRIBES,
    RECOVERY,
    REPAIR,
    RULES_OUT,
    explanations,
    voices_suspicion,
)
from branchwise.questions.chains import Documents, document
from branchwise.questions.occasions import are_apart, days_in
from branchwise.questions.question import GROUNDED, OFF_TOPIC
from branchwise.questions.witnesses import GIST, WRITE_UP, Witness
from branchwise.questions.wording import NEGATES, terms_of
from branchwise.search.citation import Citation

TELLING = 2.0  # points: a cause in so many words, or a repair that worked
SUGGESTIVE = 1.0
REPORTING = 1.25  # points less for the symptom's own document
CLEARING = 0.7  # and for each sign that a document clears a suspect, or is a standing guide
INVESTIGATION = 14  # days after an event in which a note's date is enough to tie it to that event
AKIN = 3  # terms that two notes share
FEW = 4  # other documents from the symptom's folder, for that folder to be about one event


@dataclass(frozen=True)
class Episode:
    symptom: Witness | None = None
    diagnosis: Witness | None = None  # it may be the same document
    lookalikes: Sequence[Witness] = ()  # about a similar event at another time

    @cached_property
    def documents(self) -> Documents:
        return frozenset(each.document for each in (self.symptom, self.diagnosis) if each)

    @property
    def is_told_apart(self) -> bool:
        """Whether the diagnosis has a document of its own, and so need not share the question's words."""
        return self.diagnosis not in (None, self.symptom)

    @cached_property
    def is_plain(self) -> bool:
        """Whether there is little doubt which document has the diagnosis."""
        return self.diagnosis is not None and _points(self.diagnosis) >= TELLING

    def finds(self, answer: str, nearest: Sequence[Witness]) -> bool:
        """Whether it is given as what was wrong, by one of the `nearest` documents or by the diagnosis."""
        diagnosis = self.diagnosis
        if not diagnosis or (diagnosis is self.symptom and diagnosis.statements):
            return any(each.claim(answer) for each in nearest)
        answered = diagnosis.question.own_terms(answer)
        said = terms_of(" ".join(each for each in diagnosis.sentences if not voices_suspicion(each)))
        is_there = len(answered & said) >= GROUNDED * min(len(answered), GIST)
        return is_there and not (self.is_the_repair(answer) or diagnosis.denial(answer))

    def is_the_repair(self, answer: str) -> bool:
        """Whether it names the last thing that was changed. An earlier change may well be the cause."""
        if not (self.diagnosis and (verb := REPAIR.search(answer))) or NEGATES.search(answer):
            return False
        repairs = list(REPAIR.finditer(" ".join(self.diagnosis.sentences)))
        return bool(repairs and terms_of(repairs[-1][0]) & terms_of(verb[0])) and not self.diagnosis.claim(
            answer
        )

    def suspicion(self, answer: str) -> Citation | None:
        return self.symptom.suspicion(answer) if self.symptom else None

    def excludes(self, passage: Passage) -> bool:
        return any(document(passage) == each.document for each in self.lookalikes)


def episode_of(documents: Sequence[Witness]) -> Episode:
    """`documents` come best first."""
    present = [each for each in documents if not each.is_lookalike]
    if not present:  # the question may have the date wrong
        return Episode()
    lookalikes = [each for each in documents if each.is_lookalike]
    symptom = _nearest(present)
    others = [each for each in present if each is not symptom]
    is_a_report = len(symptom.passages) > 1 and not symptom.passages[0].by_line  # which tells its own cause
    if _points(symptom) >= (SUGGESTIVE if is_a_report else TELLING):
        return Episode(symptom, symptom, lookalikes)
    eligible = _companions(symptom, others)

    def promise(witness: Witness) -> float:
        """By elimination, it is the one that neither reports the symptom nor clears a suspect."""
        text, points = " ".join(witness.sentences), _points(witness)
        is_a_guide = not (witness.occasion or points) and len(PRESCRIBES.findall(text)) > 1
        doubts = min(len(ALL_CLEAR.findall(text)), 3) + is_a_guide
        return points - CLEARING * doubts - REPORTING * (witness is symptom)

    best = max([*eligible, symptom], key=promise)
    return Episode(symptom, best if eligible or _points(best) >= SUGGESTIVE else None, lookalikes)


def _nearest(documents: Sequence[Witness]) -> Witness:
    """The best match, unless it has little but the date, or is of another day than the one asked about."""
    least = max(each.likeness for each in documents) / 2
    best, *others = (each for each in documents if each.likeness >= least)
    asked = days_in(best.question.occasion)

    def is_of_the_day(witness: Witness) -> bool:
        return any(day.days_after(wanted) == 0 for day in days_in(witness.occasion) for wanted in asked)

    return next(filter(is_of_the_day, [best, *others]), best) if days_in(best.occasion) else best


def _points(witness: Witness) -> float:
    """How much it reads like a diagnosis."""
    told = () if witness.passages[0].by_line else witness.sentences  # a log or a table is all changes
    text = " ".join(each for each in told if not RULES_OUT.search(each))
    repair = REPAIR.search(text)
    recovery = RECOVERY.search(text, repair.end() if repair else 0)
    outright = any(NAMES_A_CAUSE.search(each.quote) for each in witness.statements)
    return max(TELLING * outright, bool(repair) + bool(recovery)) + 0.5 * any(
        map(explanations, witness.passages)
    )


def _companions(symptom: Witness, others: Sequence[Witness]) -> list[Witness]:
    """The documents that may hold the diagnosis. In a folder about one event, that is nearly any."""
    occasion, folder = symptom.question.occasion or symptom.occasion, _folder(symptom)
    days = days_in(occasion) or days_in(symptom.occasion)
    beside = [each for each in others if folder and _folder(each) == folder]
    is_case_folder = 0 < len(beside) <= FEW

    def is_companion(other: Witness) -> bool:
        # Dates tell best: in a large folder, two notes share as many words by chance as by subject.
        own_days, is_suggestive = days_in(other.occasion), _points(other) >= SUGGESTIVE
        is_timely = bool(days and own_days) and not are_apart(own_days, days, INVESTIGATION)
        if not is_case_folder:
            return is_suggestive and (is_timely or other.likeness >= OFF_TOPIC)
        is_akin = other.likeness > 0 or len(other.terms & symptom.terms) >= AKIN
        return is_suggestive or is_timely or is_akin or folder != PurePosixPath()  # the top may be a medley

    near = beside if is_case_folder else others
    return [each for each in near if not are_apart(each.occasion, occasion, WRITE_UP) and is_companion(each)]


def _folder(witness: Witness) -> PurePosixPath | None:
    """None for a record of a corpus, or for what a retriever gave."""
    passage = witness.passages[0]
    return PurePosixPath(passage.source).parent if passage.locator and not passage.id else None
