"""State at one moment, such as the output of commands. Nothing can be seen to change, so a model reads it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from branchwise.files import SourceFile, UnreadableError
from branchwise.incidents.consulting import Consultation, Exhibit, Opinion
from branchwise.llm import Context
from branchwise.llm.profile import Profile, profile_of
from branchwise.masking import mask
from branchwise.search.citation import Citation, Footnotes, numbered
from branchwise.search.result import Candidate, Conclusion
from branchwise.telemetry.logs.messages import ERROR_WORDS
from branchwise.telemetry.origins import TextFile
from branchwise.threads import in_thread

NEEDS_MODEL = (
    "These files are a snapshot, with no measurements over time to compare. "
    "A model is needed to read them: give --model local, or name a hosted one. "
    "If they are logs, give the time of the incident instead."
)
TASK = "What is its root cause? Name the setting, resource or error itself, as the exhibits spell it."
CLUES_FOR_SMALL, CLUES_FOR_STRONG = 8, 25
LONGEST_CLUE = 260
PAGE_LINES = 25
_STATES_A_REASON = re.compile(r"(?i)\W*(?:reason|message|cause)\W*:")
_AMISS = re.compile(
    r"(?i)warning|pending|back-?off|crash|unhealthy|insufficient|not ?found|missing|undefined|invalid|"
    r"can(?:no|')t|could ?n[o']t|did ?n[o']t|unable|exceed|throttl|expired|mismatch|\bslow|\bdeny|no such"
)


async def read_snapshot(
    symptom: str, files: Sequence[SourceFile], choices: Sequence[str], ctx: Context
) -> Conclusion:
    """What the run's model makes of the files. With no model, a conclusion that asks for one."""
    reading = Consultation(symptom, TASK, [], choices)
    if model := ctx.model or ctx.answer_model:
        reading.exhibits = await in_thread(_exhibits, symptom, files, profile_of(model))
    if reading.exhibits and (opinion := await reading.opinion(ctx)) and opinion.cause:
        return _conclusion(opinion, choices)
    ctx.warn(why := "The model named no cause." if model else NEEDS_MODEL)
    unweighed = [Candidate(choice, choice, "open", None, "") for choice in choices]
    return Conclusion(candidates=unweighed, details={"why": why})


def _conclusion(opinion: Opinion, choices: Sequence[str]) -> Conclusion:
    notes = Footnotes()
    quotes = (f'"{each.quote}" {notes.marks([each])}' for each in opinion.citations if "\n" not in each.quote)
    answer = "\n".join(
        [f"{opinion.explanation} {notes.marks(opinion.citations)}".strip() or opinion.cause, *quotes]
    )
    passed_over = dict.fromkeys(choices, f"{opinion.model} found {opinion.cause} the likelier.")
    reasons = {
        name: why
        for name, why in (passed_over | dict(opinion.rivals)).items()
        if name not in ("", opinion.cause)
    }
    cause = Candidate(
        opinion.cause, opinion.cause, "final", None, opinion.explanation, notes.add(opinion.citations)
    )
    return Conclusion(
        status="needs_review",  # no measurement stands behind it
        answer=answer,
        choice=opinion.cause,
        candidates=[cause, *(Candidate(name, name, "pruned", None, why) for name, why in reasons.items())],
        citations=notes.citations,
    )


def _exhibits(symptom: str, files: Sequence[SourceFile], profile: Profile) -> list[Exhibit]:
    """The lines that look most amiss; for a strong model, as much of the rest as fits after them."""
    texts = {}
    for file in files:
        with suppress(UnreadableError, OSError):  # reading the incident has already said so
            texts[file.name] = mask("\n".join(TextFile(file).lines())).split("\n")
    clues = _clues(symptom, texts)
    if not profile.trusted:
        return [Exhibit(" ".join(clue.quote.split()), (clue,)) for clue in clues[:CLUES_FOR_SMALL]]
    exhibits, room = [Exhibit.of(clue) for clue in clues[:CLUES_FOR_STRONG]], 3 * profile.reading
    for page in _pages(texts):
        if len(page.quote) <= room:
            room -= len(page.quote)
            exhibits.append(Exhibit.of(page))
    return exhibits


def _clues(symptom: str, texts: dict[str, list[str]]) -> list[Citation]:
    subjects = {word for word in re.findall(r"\w[\w.-]+\w", symptom) if "-" in word}
    scored: dict[str, tuple[float, Citation]] = {}
    for name, lines in texts.items():
        is_about_subject = any(subject in line for line in lines[:5] for subject in subjects)
        for number, line in enumerate(lines, 1):
            hits = sorted([*ERROR_WORDS.finditer(line), *_AMISS.finditer(line)], key=re.Match.start)
            start = max(0, hits[0].start() - LONGEST_CLUE // 4) if hits and len(line) > LONGEST_CLUE else 0
            quote = line[start : start + LONGEST_CLUE].strip()
            said = re.findall(r"[a-z]{3,}", quote.lower())
            is_prose = len(re.findall(r"[a-z] [a-z]", quote)) > 2  # a sentence says why; a table only that
            on_subject = is_about_subject + any(subject in line for subject in subjects)
            score = min(3, len({hit[0].lower() for hit in hits})) * (1 + is_prose) + on_subject + is_prose / 2
            score += 2 * bool(hits and _STATES_A_REASON.match(quote))
            if said and score > scored.get(shape := " ".join(said[-8:]), (-1,))[0]:
                scored[shape] = score, Citation(name, f"line {number}", quote)
    return [clue for _, clue in sorted(scored.values(), key=lambda each: -each[0])]


def _pages(texts: dict[str, list[str]]) -> Iterator[Citation]:
    for name, lines in sorted(texts.items(), key=lambda each: sum(map(len, each[1]))):
        for start in range(0, len(lines), PAGE_LINES):
            if text := "\n".join(lines[start : start + PAGE_LINES]).rstrip():
                yield Citation(name, numbered("line", start + 1, text), text)
