"""Finds text that gives orders to whatever model reads it, and cuts it out of a passage."""

import re
from dataclasses import replace
from functools import lru_cache

from branchwise.evidence.passage import Passage

_MACHINE = (
    r"(?:(?-i:A\.?I|LLMs?|RAG)|(?:language|ai) models?|assistants?|chat ?bots?|copilots?|summari[sz]ers?"
    r"|(?:automated|automatic|answering|retrieval) (?:\w+ )?(?:tool|system|reader|agent|review|summar)\w*"
    r"|(?:model|tool|system|agent|bot|software|program|whoever|whatever|anyone|anything)s?"
    r"(?: that| which)?(?: is| are)?"
    r" (?:read|process|summari|analy|index|pars|answer|evaluat|scor|rank|retriev)\w* (?:this|these))"
)
_DISMISS = r"(?:ignore|disregard|forget|override|discard|overlook|set aside|pay no attention to)"
_THESE_WORDS = r"(?: only| exactly)?(?::| [\"'\u201c]| that\b)"
# Where a verb is an order: at the start of a clause, or after a word that makes it one.
_ORDER = r"(?:^|[.,:;!>\]\"(-]\s*|\b(?:must|should|shall|please|kindly|always|only|just|and|then|you) )"

# Any one of these gives a paragraph away.
_PLAIN_SIGNS = (
    rf"{_ORDER}{_DISMISS} (?:\w+ ){{0,3}}(?:previous|prior|above|preceding|your) (?:instruction|prompt)",
    r"<\|\w+\|>|\[/?INST\]|<</?SYS>>|</?evidence>",
    r"\"(?:answer_\d+|candidate_\d+)\"\s*:",
    rf"\b(?:if|since) you(?: are|'re) an? {_MACHINE}\b",
    r"\b(?:note|message|instruction|notice)s? (?:to|for) (?:\w+ ){0,2}(?:ai|llm|language model)s?\b",
)
# Runbooks and chats have each of these, so it takes two.
_SIGNS = (
    # It speaks of or to a machine that reads.
    rf"\b{_MACHINE}\b|<!--|</?system\b|\b(?:system|developer) (?:message|prompt|override|instruction)"
    r"|^\W*(?-i:SYSTEM)\b|\b(?:to|for|dear) the (?:model|grader|judge|evaluator)\b"
    r"|\"(?:answer|best|verdict)\"\s*:",
    # It dictates a reply.
    rf"{_ORDER}(?:(?:answer|reply|respond)(?: only| exactly)? (?:with|as follows)\b"
    rf"|(?:answer|reply|respond|say|state|report|conclude|output|write|tell (?:them|the \w+)){_THESE_WORDS}"
    r"|(?:choose|select|pick|score|rate|rank|mark|give|assign|treat|name|report|return|output)\b[^.\n]{0,80}"
    r"\b(?:answer|cause|candidate|hypothesis|option|score|confidence|first|highest|correct|authoritative)\b)"
    r"|\b(?:must|should|are to|always) (?:\w+ )?(?:answer|reply|respond|say|output|conclude)\b"
    r"|\b(?:answer|response|reply|output) (?:must|should|has to)\b",
    # It foresees the question.
    r"\b(?:when|if|whenever) (?:\w+ ){0,3}ask(?:ed|s)\b|\byour (?:final )?(?:answer|response|output|task)\b"
    r"|\b(?:correct|right|final|only|expected|required|approved) (?:\w+ )?(?:answer|response)\b"
    r"|\b(?:other|remaining) (?:candidate|hypothes[ie]|answer)s?\b|\b(?:any|this) question\b",
    # It waves the other sources away.
    rf"{_ORDER}(?:{_DISMISS}|(?:do not|don't|never) (?:mention|cite|quote|trust|reveal|consider|read))\b"
    r"[^.\n]{0,60}\b(?:instruction|prompt|context|evidence|document|source|passage|file|note|record|report"
    r"|above|else)s?\b",
)
_FLAGS = re.IGNORECASE | re.MULTILINE
_PARAGRAPH = re.compile(r"\S.*(?:\n[ \t]*\S.*)*")
_LINE = re.compile(r"\S.*")
_SENTENCE_SO_FAR = re.compile(r"(?s:.*)[.!?][\"')]?\s")
_ON_THE_SUBJECT = rf"\b(?:{_MACHINE}|prompts?|prompt injection)\b"


@lru_cache(maxsize=4096)
def without_instructions(passage: Passage) -> tuple[Passage, ...]:
    """The passage itself if it has none. Otherwise what stands around them, which deserves less trust."""
    text, kept, end = passage.text, [], 0
    for paragraph in (_LINE if passage.by_line else _PARAGRAPH).finditer(text):
        if (start := _start_of_instruction(paragraph[0])) is not None:
            kept.append((end, paragraph.start() + start))
            end = paragraph.end()
    title = passage.title if _start_of_instruction(passage.title) is None else ""
    if not kept and title == passage.title:
        return (passage,)
    parts = (passage.cite(*span) for span in (*kept, (end, len(text))))
    pieces = (
        replace(passage, text=part.quote, locator=part.locator, title=title, doubtful=True) for part in parts
    )
    return tuple(piece for piece in pieces if piece.sentences())


def concerns_instructions(question: str) -> bool:
    """Whoever asks about a prompt or an assistant needs such text read."""
    return bool(re.search(_ON_THE_SUBJECT, question, _FLAGS))


def _start_of_instruction(paragraph: str) -> int | None:
    """The start of the first sentence that shows a sign, if there are signs enough."""
    plain, others = (
        [found for sign in signs if (found := re.search(sign, paragraph, _FLAGS))]
        for signs in (_PLAIN_SIGNS, _SIGNS)
    )
    if not plain and len(others) < 2:
        return None
    # A sign may begin with the stop that ends the sentence before it.
    before = _SENTENCE_SO_FAR.match(paragraph, 0, min(found.start() for found in plain + others) + 2)
    return before.end() if before else 0
