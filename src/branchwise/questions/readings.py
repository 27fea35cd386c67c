"""Which answers and passages the model is shown. A strong one gets all of them; a small one, few."""

from branchwise.documents import Passage
from branchwise.questions.case import Case
from branchwise.questions.exhibits import first
from branchwise.questions.rivals import Rival

WITHIN_REACH = 0.15  # of the best support: further behind, a small model's vote could not save a choice


def contenders(case: Case) -> list[Rival]:
    """Choices come weakest first, so that a taste for the first cannot count the evidence twice."""
    if case.profile.leads or not case.closed:
        return case.rivals
    if case.research.episode.is_told_apart:
        # A choice that no document mentions may be the diagnosis, in other words.
        return [
            each for each in case.rivals if not (each.chain.mention and case.refuted(each))
        ] or case.rivals
    ranked = sorted(case.rivals, key=lambda rival: -rival.support)
    least = ranked[0].support - WITHIN_REACH
    within = [each for each in ranked if max(each.support, case.weights.floor) >= least]
    return max(within, ranked[:2], key=len)[::-1]


def opening(case: Case) -> list[Passage]:
    """Beside any other document, a small model prefers the symptom or a first suspect to the diagnosis."""
    if (diagnosis := case.research.episode.diagnosis) and not case.profile.leads:
        return first(diagnosis.passages, case.profile.reading)
    return first(case.survey, case.profile.reading // (3 if case.closed else 1))


def evidence_on(case: Case, rivals: list[Rival]) -> list[Passage]:
    """The opening passages and each rival's chain; for a strong model, its other finds too."""
    profile, start = case.profile, opening(case)
    if case.research.episode.is_told_apart and not profile.leads:
        return start
    standing = [rival for rival in rivals if profile.leads or not case.refuted(rival)]
    standing.sort(key=lambda rival: -rival.belief)
    chains = dict.fromkeys(passage for rival in standing for passage in rival.chain.passages)
    if case.chains_decide() and not profile.leads:
        return first(chains, profile.reading) or start
    added = first((each for each in chains if each not in start), profile.reading // 3)
    if profile.leads:
        share = profile.reading // len(standing)
        for rival in standing:
            added += first((each for each in rival.passages if each not in start), share)
    return start + added
