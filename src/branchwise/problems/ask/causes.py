"""How English states a cause, doubts one, or rules one out."""

import re
from functools import lru_cache

from branchwise.evidence import Passage
from branchwise.problems.ask.wording import ASKS_FOR_A_CAUSE, sentences_of, terms_of
from branchwise.search.citation import Citation

VAGUE_EFFECTS = "issue problem failure outage incident error downtime occurred happened"
NAMES_A_CAUSE = re.compile(
    r"\b(because|caus(e|ed|es|ing)|due to|result(ed|ing)? (of|in|from)|led to|leading to|culprit|trigger(ed)?"
    r"|traced|turn(ed|s) out|(determined|found|discovered|reali[sz]ed) that)\b",
    re.IGNORECASE,
)
EXPLAINS = re.compile(  # in so many words, or by telling what was found and what it did
    rf"{NAMES_A_CAUSE.pattern}|, so |\b(the reason|is why|to blame|at fault|responsible for|stem(med|s) from"
    r"|(came|comes|was|is) down to|found|revealed|(fixed|solved|cured) by"
    r"|(which|that) (let|left|made|meant|kept|explains|\w+ed))\b",
    re.IGNORECASE,
)
HEDGES = re.compile(
    r"\?\W*$|\b(suspect(ed|s)?|thought|wonder(ed|ing)?|guess|might|maybe|perhaps|whether|at first)\b",
    re.IGNORECASE,
)
RULES_OUT = re.compile(
    r"\b(ruled? out|red herring|unrelated|not related|a coincidence|to no avail|nothing to do with"
    r"|(not|\w+n't) ((the|a|our) (root )?(cause|problem|issue|culprit|reason)|to blame|at fault|involved)"
    r"|(not|\w+n't|never) (caused by|due to|because of|the result of|responsible)"
    r"|(did|does) ?n[o']t (help|cause|fix|change)|no (effect|change|sign|evidence|difference)"
    r"|(was|were|is|are|stayed|remained|looked|looks?) (normal|healthy|fine|unchanged|flat))\b",
    re.IGNORECASE,
)
CLAUSE_BREAK = re.compile(r";|\b(?:but|however|instead|rather|whereas|while|until|because)\b", re.IGNORECASE)
JOINS_CAUSE_AND_EFFECT = re.compile(
    r",? (?:which |that |was |were |is )?"
    r"(?:(?P<cause_follows>because(?: of)?|due to|as a result of|caused by|result(?:ed|ing) from)"
    r"|(?:a|the) (?:\w+ )?(?:cause of|reason for)"
    r"|caus(?:ed|ing)|result(?:ed|ing) in|le(?:d|ading)(?: to)?|prevent(?:ed|ing)) ",
    re.IGNORECASE,
)
POINTS_BACK = re.compile(r"(This|That|These|It|Which)\b")


@lru_cache(maxsize=1024)
def explanations(passage: Passage) -> list[Citation]:
    """Its sentences that give a cause, and neither doubt nor deny it."""
    sentences, found = list(sentences_of(passage).items()), []
    for place, (sentence, (start, end)) in enumerate(sentences):
        clauses = CLAUSE_BREAK.split(sentence)
        if EXPLAINS.search(sentence) and not (HEDGES.search(sentence) or all(map(RULES_OUT.search, clauses))):
            # "This caused the outage" says nothing without the sentence before it.
            points_back = place and POINTS_BACK.match(sentence)
            found.append(passage.cite(sentences[place - 1][1][0] if points_back else start, end))
    return found


def is_vague(answer: str) -> bool:
    """Such as "an issue with the node"."""
    said, filler = terms_of(answer), terms_of(VAGUE_EFFECTS)
    return bool(said & filler) and len(said - filler) <= 1


def without_restatement(answer: str, question: str) -> str:
    """Of "A failed because B", only "B": a small judge votes for whatever echoes the question."""
    joint = JOINS_CAUSE_AND_EFFECT.search(answer)
    if not (joint and ASKS_FOR_A_CAUSE.search(question)) or RULES_OUT.search(answer):
        return answer
    before, after = answer[: joint.start()], answer[joint.end() :].rstrip(".")
    cause, effect = (after, before) if joint["cause_follows"] else (before, after)
    echoes = terms_of(effect) & terms_of(question) or terms_of(effect) <= terms_of(VAGUE_EFFECTS)
    if not (echoes and terms_of(cause) - terms_of(question)):
        return answer
    cause = without_restatement(cause, question)
    first_word = cause.split()[0]
    return cause[0].upper() + cause[1:] if first_word.isalpha() and first_word.islower() else cause
