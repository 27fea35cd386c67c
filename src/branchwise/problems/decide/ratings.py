"""How one option fares on one criterion or gate. A model's word counts only with a quote to show for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import branchwise as bw
from branchwise.documents.windows import excerpts
from branchwise.investigation.excerpts import Excerpter
from branchwise.investigation.inquiry import Inquiry
from branchwise.llm.profile import profile_of
from branchwise.problems.decide.decision import Criterion, Option, Requirement

PROMPTS = {"options": "1", "criterion": "1", "gate": "1"}
OPTIONS = """Decision: {question}

Name {count} different options that the evidence discusses, each in a few words. Reply in JSON, with the \
keys: {keys}."""
JUDGE = """Decision: {question}
Option: {option}
{matter}

Go by the evidence alone. Reply in JSON, with these keys.
"evidence": a list of the numbers of the one to three sentences that settle this for {option}
{reason}"verdict": {verdicts}, or "unknown" if the evidence does not say"""
REASON = '"reason": what follows from them, in one sentence\n'
MARKS = {"poor": 0.0, "fair": 1 / 3, "good": 2 / 3, "excellent": 1.0}
PASSES, FAILS, UNKNOWN = "passes", "fails", "unknown"
MOST_QUOTES = 3
PASSAGES = 6


@dataclass(frozen=True, slots=True)
class Rating:
    verdict: str  # a mark, PASSES, FAILS or UNKNOWN
    reason: str = ""
    quotes: tuple[bw.Citation, ...] = ()


def measure(option: Option, gate: Requirement) -> Rating:
    if (value := option.facts.get(gate.fact or "")) is None:
        return Rating(UNKNOWN, f"Its {gate.fact} is not given.")
    stated = f"Its {gate.fact} is {value:,.12g}"
    if gate.at_most is not None and value > gate.at_most:
        return Rating(FAILS, f"{stated}, over the limit of {gate.at_most:,.12g}.")
    if gate.at_least is not None and value < gate.at_least:
        return Rating(FAILS, f"{stated}, short of {gate.at_least:,.12g}.")
    return Rating(PASSES, f"{stated}.")


async def suggest_options(question: str, ctx: bw.Context) -> list[Option]:
    keys = [f"option_{number}" for number in range(1, (ctx.branches or 3) + 1)]
    prompt = OPTIONS.format(question=question, count=len(keys), keys=", ".join(keys))
    evidence = [f"{each.title}\n{each.text}" for each in await _look_up(question, ctx)]
    reply = await ctx.ask(prompt, bw.record(**dict.fromkeys(keys, str)), evidence=evidence)
    names: dict[str, str] = {}
    for name in filter(None, (" ".join(said[:200].split()) for said in (reply or {}).values())):
        names.setdefault(name.casefold(), name)
    return [Option(name=name) for name in names.values()]


async def mark(question: str, option: Option, criterion: Criterion, ctx: bw.Context) -> Rating:
    topic = ". ".join(filter(None, (criterion.name, criterion.question)))
    return await _judge(question, option, "Criterion", topic, list(MARKS), ctx)


async def try_gate(question: str, option: Option, gate: Requirement, ctx: bw.Context) -> Rating:
    return await _judge(question, option, "Requirement", f"{gate.name}. {gate.must}", [PASSES, FAILS], ctx)


async def _judge(
    question: str, option: Option, kind: str, topic: str, verdicts: list[str], ctx: bw.Context
) -> Rating:
    evidence, quotes = _with_numbered_sentences(await _look_up(f"{option.name} {topic}", ctx))
    if not quotes:
        return Rating(UNKNOWN, "The documents say nothing of it.")
    prompt = JUDGE.format(
        question=question,
        option=option.name,
        matter=f"{kind}: {topic}",
        reason=REASON if ctx.trusts_model else "",
        verdicts=", ".join(f'"{verdict}"' for verdict in verdicts),
    )
    reply = await ctx.ask(prompt, _form(quotes, verdicts, reasoned=ctx.trusts_model), evidence=evidence)
    if not reply:
        return Rating(UNKNOWN, "The model's reply could not be read.")
    cited = tuple(quotes[number] for number in dict.fromkeys(reply["evidence"]) if number in quotes)
    if reply["verdict"] == UNKNOWN or not cited:
        return Rating(UNKNOWN, "No sentence was found that settles it.")
    return Rating(reply["verdict"], reply.get("reason", ""), cited[:MOST_QUOTES])


async def _look_up(query: str, ctx: bw.Context) -> list[bw.Passage]:
    """Whole passages or, for a small model, their best sentences."""
    inquiry, profile = Inquiry(query, ctx), profile_of(ctx.model)
    found = await inquiry.first_search()
    found = [each for each in found if not each.doubtful] or found
    if profile.trusted:
        return found[:PASSAGES]
    return excerpts(await Excerpter(inquiry, profile.reranker).ranked(query, found), profile.reading // 2)


def _with_numbered_sentences(passages: list[bw.Passage]) -> tuple[list[str], dict[int, bw.Citation]]:
    """The passages with a number before each sentence, and the quote that each number stands for."""
    shown, quotes = [], dict[int, bw.Citation]()
    for passage in passages:
        text, done = f"{passage.title or passage.source}\n", 0
        for start, end in passage.sentences():
            quotes[number := len(quotes) + 1] = passage.cite(start, end)
            text, done = f"{text}{passage.text[done:start]}[{number}] ", start
        shown.append(text + passage.text[done:])
    return shown, quotes


def _form(quotes: Mapping[int, bw.Citation], verdicts: list[str], *, reasoned: bool) -> Any:
    numbers = {"type": "integer", "enum": list(quotes)}
    return bw.record(
        evidence=bw.hinted(list[int], items=numbers, minItems=1, maxItems=MOST_QUOTES),
        **({"reason": str} if reasoned else {}),
        verdict=Literal[(*verdicts, UNKNOWN)],
    )
