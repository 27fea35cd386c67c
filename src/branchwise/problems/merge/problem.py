"""Merging by Graph of Thoughts: merge documents in pairs, and refine each draft by the faults code finds."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from textwrap import shorten

import branchwise as bw
from branchwise.problems.merge.review import Review
from branchwise.problems.merge.statements import SourceStatement, statements, text_of, union

MOST_DOCUMENTS = 32
MOST_CHARACTERS = 30_000  # a model has to write the result in one reply
PROMPTS = {"merge": "1", "refine": "1"}
MERGE = """Merge these documents into one. Keep every fact, in its own words where you can. Say each once, \
and add none. Where they disagree, keep both versions. Reply with the merged document alone."""
REFINE = """Correct the draft: put back what is lost, say each repeated thing once, and take out what is not \
in the sources. Change nothing else. Reply with the whole corrected document alone."""
UNCONFIRMED = "Code has compared the wording of this draft with its sources, but not the meaning."
MOST_WARNINGS = 3  # of each kind


@dataclass(frozen=True, slots=True)
class MergedText:
    """A range of documents to merge, with a draft once one is written."""

    documents: range  # their indices
    text: str = ""  # none, until it is written
    by_model: bool = False  # in any part


def merge(*paths: str | os.PathLike[str], warn: Callable[[str], None] = warnings.warn) -> bw.TunedProblem:
    """Return the problem of merging `paths`: files in any format that Branchwise reads, or folders."""
    steps = _MergeSteps(bw.read_documents(*paths, warn=warn))

    def shape(branches: int, rounds: int) -> bw.Shape:
        graph = bw.Graph(steps.split, steps.combine, rounds, enough=1)
        calls = 2 * branches * (1 + rounds) * len(steps.whole) + 1
        return bw.Shape(1, branches, bw.Budget(calls=calls, depth=1000, nodes=100_000), graph)

    return bw.TunedProblem(
        start=MergedText(steps.whole),
        propose=steps.propose,
        check=steps.check,
        score=steps.score,
        describe=steps.describe,
        conclude=steps.conclude,
        name="merge",
        prompts=PROMPTS,
        shapes={"low": shape(1, 1), "medium": shape(2, 2), "high": shape(5, 3)},
    )


class _MergeSteps:
    def __init__(self, documents: list[list[bw.Passage]]) -> None:
        if not 2 <= len(documents) <= MOST_DOCUMENTS:
            raise bw.InputError(
                f"Merge takes from 2 to {MOST_DOCUMENTS} documents, and found {len(documents)}."
            )
        self._texts = list(map(text_of, documents))
        if (size := sum(map(len, self._texts))) > MOST_CHARACTERS:
            raise bw.InputError(
                f"Merge takes {MOST_CHARACTERS:,} characters in all, and these have {size:,}."
            )
        self.whole = range(len(documents))
        self._names = [passages[0].source for passages in documents]
        self._passages = dict(zip(self._names, documents, strict=True))
        self._statements = list(map(statements, self._texts, self._names))
        for name, found in zip(self._names, self._statements, strict=True):
            if not found:
                raise bw.InputError(f"{name} has headings, but no sentence to merge.")
        self._review = cache(self._compare)

    def split(self, task: MergedText) -> list[MergedText]:
        if not (middle := len(task.documents) // 2):
            return []
        halves = task.documents[:middle], task.documents[middle:]
        return [MergedText(half, self._texts[half[0]] if len(half) == 1 else "") for half in halves]

    async def combine(self, drafts: list[MergedText], ctx: bw.Context) -> list[MergedText]:
        """Return the plain union of the parts and, unless it is faultless, the model's drafts after it."""
        task, *parts = drafts
        plain = _union(task, parts)
        if self._review(plain).score == 1:
            return [plain]
        quoted = [f"Document {number}:\n{part.text}\n" for number, part in enumerate(parts, 1)]
        return [plain, *await _write(task, MERGE, quoted, ctx)]

    async def propose(self, draft: MergedText, ctx: bw.Context) -> list[MergedText]:
        if len(draft.documents) == 1:
            return []
        if not draft.text:  # a strategy that does not split merges them all at once
            return await self.combine(
                [draft, *(MergedText(draft.documents, self._texts[n]) for n in draft.documents)], ctx
            )
        faults = [
            "\n- ".join([f"{name.capitalize()}:", *(each.quote for each in found)])
            for name, found in self._review(draft).faults.items()
        ]
        return await _write(draft, REFINE, [f"Draft:\n{draft.text}\n", *faults], ctx) if faults else []

    def check(self, draft: MergedText) -> bw.Verdict:
        """Return SOLVED only for a faultless merge of all the documents that no model has rewritten."""
        if draft.documents != self.whole or draft.by_model:
            return bw.Verdict.OPEN
        review = self._review(draft)
        is_done = review.is_verbatim and not (review.faults or review.conflicts() or review.displaced())
        return bw.Verdict.SOLVED if is_done else bw.Verdict.OPEN

    def score(self, draft: MergedText) -> tuple[float | None, str]:
        if not draft.text:
            return None, ""
        review = self._review(draft)
        return review.score, ", ".join(f"{len(found)} {name}" for name, found in review.faults.items())

    def describe(self, draft: MergedText) -> str:
        names = " + ".join(self._names[number] for number in draft.documents)
        return f"{names}: {draft.text}" if draft.text else f"Merge {names}"

    async def conclude(self, outcome: bw.Outcome, ctx: bw.Context) -> bw.Conclusion:
        """Return the best merge or, if the search stopped early, the union of its best partial drafts."""
        best = outcome.draft.state or self._best(MergedText(self.whole), outcome)
        review, notes = self._review(best), bw.Footnotes()
        for name, found in review.faults.items():
            quotes = ", ".join(f'"{shorten(each.quote, 100)}"' for each in found[:MOST_WARNINGS])
            ctx.warn(f"{name.capitalize()} ({len(found)}): {quotes}")
        for number, pair in enumerate(review.conflicts()):
            notes.add(map(self._cite, pair))
            if number < MOST_WARNINGS:
                sides = (f'{each.source} says "{shorten(each.quote, 200)}"' for each in pair)
                ctx.warn(f"The sources may disagree: {' and '.join(sides)}")
        for each in review.displaced()[:MOST_WARNINGS]:
            place = f'under "{shorten(each.heading, 100)}" in {each.source}'
            ctx.warn(f'"{shorten(each.quote, 100)}" stood {place}, and is now only under another heading.')
        if best.by_model or not review.is_verbatim:
            ctx.warn(UNCONFIRMED)
        return bw.Conclusion(
            status="answered" if self.check(best) is bw.Verdict.SOLVED else "needs_review",
            answer=best.text,
            choice=self.describe(MergedText(self.whole)),
            state=best.text,
            citations=notes.citations,
            details={"score": review.score, "lost": len(review.lost), "repeated": len(review.repeated)},
        )

    def _best(self, task: MergedText, outcome: bw.Outcome) -> MergedText:
        drafts = [
            node for node in outcome.tree.nodes if node.state.documents == task.documents and node.score
        ]
        if drafts:
            best: MergedText = max(drafts, key=lambda node: node.score_key).state
            return best
        return task if task.text else _union(task, [self._best(part, outcome) for part in self.split(task)])

    def _cite(self, statement: SourceStatement) -> bw.Citation:
        for passage in self._passages[statement.source]:
            if (start := passage.text.find(statement.quote)) >= 0:
                return passage.cite(start, start + len(statement.quote))
        return bw.Citation(statement.source, "", statement.quote)

    def _compare(self, draft: MergedText) -> Review:
        return Review(draft.text, [each for number in draft.documents for each in self._statements[number]])


def _union(task: MergedText, parts: list[MergedText]) -> MergedText:
    return MergedText(
        task.documents, union([part.text for part in parts]), any(part.by_model for part in parts)
    )


async def _write(task: MergedText, prompt: str, evidence: list[str], ctx: bw.Context) -> list[MergedText]:
    if ctx.model is None:
        return []
    most = len("".join(evidence).encode()) // 2 + 100
    requests = (
        ctx.ask(prompt, evidence=evidence, temperature=0.7, max_tokens=most) for _ in range(ctx.branches or 1)
    )
    return [MergedText(task.documents, text, by_model=True) for text in await bw.gather_known(ctx, requests)]
