"""How English states a cause, doubts one, or rules one out."""

import re
from functools import lru_cache

from branchwise.documents import Passage
from branchwise.questions.wording import ASKS_FOR_A_CAUSE, sentences_of, terms_of
from branchwise.search.citation import Citation

VAGUE_EFFECTS = "issue problem failure outage incident error downtime occurred happened"
NAMES_A_CAUSE = re.compile(
    r"\b(because|caus(e|ed|es|ing)|(due|owing) to|result(ed|ing)? (of|in|from)|led to|leading to"
    r"|culprit|trigger(ed)?|the reason|is why|(?<!not )(to blame|at fault)|traced|turn(ed|s) out"
    r"|(determined|found|discovered|reali[sz]ed) that)\b",
    re.IGNORECASE,
)
EXPLAINS = re.compile(  # by telling what was found, or what it did
    r", (so(?! (I|we)\b)|leaving|making|forcing|sending) "
    r"|\b(stem(med|s) from|following an?|as a result"
    r"|(came|comes|was|is) down to|(came|arose) from|found|revealed|(fixed|solved|cured|killed|left) by"
    r"|(which|that) (let|left|made|meant|kept|explains|\w+ed))\b",
    re.IGNORECASE,
)
REPAIR = re.compile(
    r"\b(replac(ed|ing)|(re)?fitted|repair(ed)?|fix(ed)?|restor(ed|ing)|revert(ed|ing)|correct(ed|ing)"
    r"|patch(ed)?|updated|changed|clear(ed|ing)|cleaned|removed|renewed|reissued|rebuilt|reset|restarted"
    r"|reconnected|swapped|tightened|(put|added|rolled|switched|turned|set) (\w+ ){0,2}back)\b",
    re.IGNORECASE,
)
RECOVERY = re.compile(
    r"\b(again|recovered|resumed|cleared up|(returned|back) (to|in|into|on|within|up)|(has|have) stopped"
    r"|(was|were|is|are) back"
    r"|after which|since then|as (it|they) should|as expected|now (work|run|reach|pass|load|hold)s?|passed"
    r"|succeeded|no more|no further)\b(?!\?)",
    re.IGNORECASE,
)
ALL_CLEAR = re.compile(
    r"\b(same|both|identical|whichever|either|normal|fine|correct|healthy|within|nothing"
    r"|no (difference|change|effect|sign|fault|problem))\b",
    re.IGNORECASE,
)
PRESCRIBES = re.compile(r"\b(must|should|please|always|every|each|needs|usually|normally)\b", re.IGNORECASE)
HEDGES = re.compile(
    r"\?[^\w?]*$|\b(suspect(ed|s)?|thought|wonder(ed|ing|s)?|guess|might|maybe|perhaps|whether|at first)\b",
    re.IGNORECASE,
)
SUSPECTS = re.compile(
    r"\b(?:blam(?:es?|ed)|suspect(?:s|ed)|fear(?:s|ed)|thinks|thought|believe[sd]|wonder(?:s|ed) whether)"
    r" (?:that )?(?P<suspect>(?!(?:and|it|this|to|of|by|for)\b)\w[^,.;:?]{3,120}?)(?= and |[,.;:?]|$)",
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
    r",? (?:which |that )?(?:was |were |is |can be )?(?:likely )?"
    r"(?:(?P<cause_follows>because(?: of)?|due to|(?:as )?a result of|attributed to|caused by"
    r"|result(?:ed|ing) from)"
    r"|(?:a|the) (?:\w+ )?(?:cause of|reason for)"
    r"|caus(?:ed|ing)|result(?:ed|ing) in|le(?:d|ading)(?: to)?|prevent(?:ed|ing)) ",
    re.IGNORECASE,
)
PAST = re.compile(r"\b(\w{2,}ed|was|were|had|did|could|found|came|arose|went|ran|left|let|made|meant|kept)\b")
GUESSES = re.compile(r"\b(may|might|could) (be|have)\b|\bpossibl[ey]\b")
CONFIRMS = re.compile(r"(?<!not )(?<!never )\b(confirm(ed|s)|(was|were|proved) right|sure enough)\b")
PREAMBLE = re.compile(
    r"(?:An?|The) (?:issue|problem) (?:was |is )?(?:likely )?(?:with|related to) (?=\S)", re.IGNORECASE
)
POINTS_BACK = re.compile(r"(This|That|These|It|Which)\b")


@lru_cache(maxsize=1024)
def explanations(passage: Passage) -> list[Citation]:
    """Its sentences that give a cause, and neither doubt nor deny it."""
    sentences, found = list(sentences_of(passage).items()), []
    for place, (sentence, (start, end)) in enumerate(sentences):
        clauses = CLAUSE_BREAK.split(sentence)
        # A rule or an order has a "so" too, but tells of nothing that happened.
        explains = NAMES_A_CAUSE.search(sentence) or (EXPLAINS.search(sentence) and PAST.search(sentence))
        if explains and not (HEDGES.search(sentence) or all(map(RULES_OUT.search, clauses))):
            # "This caused the outage" says nothing without the sentence before it.
            points_back = place and POINTS_BACK.match(sentence)
            found.append(passage.cite(sentences[place - 1][1][0] if points_back else start, end))
    return found


def voices_suspicion(sentence: str) -> bool:
    return bool(HEDGES.search(sentence) or SUSPECTS.search(sentence))


def is_vague(answer: str) -> bool:
    """Such as "an issue with the node", or "the signal may be weak"."""
    said, filler = terms_of(answer), terms_of(VAGUE_EFFECTS)
    return bool(GUESSES.search(answer)) or (bool(said & filler) and len(said - filler) <= 1)


def cause_and_effect(sentence: str) -> tuple[str, str] | None:
    """Its two halves, if a word such as "because" joins them."""
    if not (joint := JOINS_CAUSE_AND_EFFECT.search(sentence)):
        return None
    before, after = sentence[: joint.start()], sentence[joint.end() :].rstrip(".")
    return (after, before) if joint["cause_follows"] else (before, after)


def without_restatement(answer: str, question: str) -> str:
    """Of "A failed because B", only "B": a small judge votes for whatever echoes the question."""
    if (preamble := PREAMBLE.match(answer)) and not is_vague(answer):
        answer = capitalised(answer[preamble.end() :])
    halves = ASKS_FOR_A_CAUSE.search(question) and cause_and_effect(answer)
    if not halves or RULES_OUT.search(answer) or GUESSES.search(answer):
        return answer
    cause, effect = halves
    echoes = terms_of(effect) & terms_of(question) or terms_of(effect) <= terms_of(VAGUE_EFFECTS)
    if not (echoes and terms_of(cause) - terms_of(question)):
        return answer
    return capitalised(without_restatement(cause, question))


def capitalised(text: str) -> str:
    """Unless it opens with a name such as `hub-db` or iOS."""
    first_word = text.split()[0]
    return text[0].upper() + text[1:] if first_word.isalpha() and first_word.islower() else text
