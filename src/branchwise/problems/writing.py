"""Creative writing: four paragraphs that end in four given sentences.

The model proposes plans and votes on them, then writes passages from the best plan and votes again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from textwrap import shorten
from typing import Any

import branchwise as bw

PARAGRAPHS = 4
PROMPTS = {"plan": "1", "passage": "1", "vote": "1", "whole": "1"}
BRIEF = "We need one coherent story in four short paragraphs, each ending in a given sentence.\n{endings}"
PLAN = (
    "{brief}\n\nDo not write it yet. In a few lines, plan a story that makes these endings belong together."
)
PASSAGE = """{brief}

Plan:
{plan}

Write the story. Reply in JSON, with the keys {keys}. Each holds two texts.
"opening": two or three new sentences that lead up to the given one
"ending": the given sentence, copied exactly"""
VOTE = "{brief}\n\nWhich of these {things} makes the most coherent story?"
WHOLE = "{brief}\n\nThe answer is the story, with a blank line between paragraphs."
KEYS = [f"paragraph_{number + 1}" for number in range(PARAGRAPHS)]
# A full stop ends a sentence unless it follows a title or an initial.
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)([\"'\u201d\u2019]?)\s+(?![a-z])"
)
SHAPES: dict[bw.Effort, bw.Shape] = {
    "low": bw.Shape(1, 2, bw.Budget(calls=20, nodes=1000)),
    "medium": bw.Shape(1, 5, bw.Budget(calls=40, nodes=1000)),
    "high": bw.Shape(2, 5, bw.Budget(calls=80, nodes=1000)),
}


@dataclass(frozen=True, slots=True)
class Story:
    plan: str = ""
    paragraphs: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n\n".join(self.paragraphs) or self.plan


def writing(endings: str | Sequence[str]) -> bw.TunedProblem:
    """Return the problem for four `endings`, given as a list, four lines or running text."""
    endings = _read_endings(endings)
    brief = BRIEF.format(endings="\n".join(f"Paragraph {n} ends: {end}" for n, end in enumerate(endings, 1)))
    plan = bw.sample_steps(lambda _: PLAN.format(brief=brief), then=lambda _, plan: Story(plan))
    write = bw.sample_steps(
        lambda story: PASSAGE.format(brief=brief, plan=story.plan, keys=", ".join(KEYS)),
        bw.record(**{key: _paragraph_form(ending) for key, ending in zip(KEYS, endings, strict=True)}),
        then=lambda story, reply: Story(story.plan, tuple(_paragraph(**reply[key]) for key in KEYS)),
        max_tokens=1000,
    )

    async def propose(story: Story, ctx: bw.Context) -> list[Story]:
        return await (write if story.plan else plan)(story, ctx)

    def question(rivals: Sequence[Story]) -> str:
        return VOTE.format(brief=brief, things="passages" if rivals[0].paragraphs else "plans")

    check = partial(check_endings, endings)
    return bw.TunedProblem(
        start=Story(),
        propose=propose,
        check=lambda story: check(story.paragraphs) if story.paragraphs else bw.Verdict.OPEN,
        judge=bw.vote(question, samples=5),
        describe=lambda story: str(story) or " ".join(endings),
        conclude=conclude,
        name="writing",
        prompts=PROMPTS,
        shapes=SHAPES,
        until="best",
        task=bw.Task(WHOLE.format(brief=brief), lambda answer: check(_lines(answer))),
    )


def check_endings(endings: Sequence[str], paragraphs: Sequence[str]) -> tuple[bw.Verdict, str]:
    """Return SOLVED if each paragraph ends with its sentence and some text was added, or else INVALID."""
    if len(paragraphs) != len(endings):
        return bw.Verdict.INVALID, f"it has {len(paragraphs)} paragraphs, not {len(endings)}"
    for number, (paragraph, ending) in enumerate(zip(paragraphs, endings, strict=True), 1):
        written, required = _words(paragraph), _words(ending)
        if written[-len(required) :] != required:
            return bw.Verdict.INVALID, f"paragraph {number} does not end with: {ending}"
    if all(
        _words(paragraph) == _words(ending) for paragraph, ending in zip(paragraphs, endings, strict=True)
    ):
        return bw.Verdict.INVALID, "it has nothing but the given sentences"
    return bw.Verdict.SOLVED, "every paragraph ends as required"


def conclude(outcome: bw.Outcome) -> bw.Conclusion:
    """Return the winning passage. Plans are left out of the answer and the candidates."""
    written = {str(node.state) for node in outcome.tree.nodes if node.state.paragraphs}
    passages = [candidate for candidate in outcome.draft.candidates if candidate.thought in written]
    if outcome.draft.status == "answered":
        story = outcome.draft.state
        return replace(outcome.draft, steps=[], candidates=passages, choice=shorten(str(story), 80))
    return bw.Conclusion(candidates=passages, details={"why": "No passage has the four required endings."})


def _paragraph_form(ending: str) -> Any:
    """Return a paragraph's reply type, which fixes its ending on servers that enforce schemas."""
    is_allowed = '"' not in ending  # strict servers refuse a choice that holds a quotation mark
    return bw.record(opening=str, ending=bw.hinted(str, enum=[ending]) if is_allowed else str)


def _paragraph(opening: str, ending: str) -> str:
    """Join an opening and its ending, without repeating the ending if the opening already has it."""
    return " ".join([*opening.strip().removesuffix(ending.strip()).split(), *ending.split()])


def _read_endings(given: str | Sequence[str]) -> list[str]:
    endings = _lines(bw.mask(given if isinstance(given, str) else "\n".join(given)))
    if len(endings) != PARAGRAPHS:
        endings = _lines(SENTENCE_END.sub(r"\1\n", " ".join(endings)))
    if len(endings) != PARAGRAPHS or not all(map(_words, endings)):
        found = sum(bool(_words(ending)) for ending in endings)
        raise bw.InputError(
            f"Writing takes four sentences, and found {found}. Put each on a line of its own."
        )
    return endings


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _words(text: str) -> list[str]:
    """Return the words of `text`, ignoring case and punctuation."""
    return re.findall(r"\w+", text.casefold())
