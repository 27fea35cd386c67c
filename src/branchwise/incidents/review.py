"""With a model: the investigation that `ask` uses, started from the causes that were found."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup, note
from branchwise.incidents.ranking import Cause, CauseRanking, Opinion
from branchwise.investigation.conclusion import conclusion_of
from branchwise.investigation.hypotheses import Assessment, Hypothesis, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges import judge_for
from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.search.budget import LimitReached
from branchwise.search.result import Conclusion, Stop
from branchwise.telemetry.component_names import ComponentNames

LEADERS = 6
NEAR_TIE = 0.9
MOST_QUOTES = 4  # for one cause
LEVELS = 2  # of lookups, after the first reading
WHICH_COMPONENT = "{symptom}\nWhich component is the root cause, and not a victim of another or mere noise?"
WHAT_CAUSE = "{symptom}\nWhat is the root cause? Name the setting, resource or error, as the files spell it."
MEASURED = Lookup("read", source="the measurements")


async def review(symptom: str, ranking: CauseRanking, ctx: Context) -> Opinion | None:
    """A trusted model may look things up and name any cause. Any other only breaks a near tie."""
    leader, standing = ranking.leader, [each for each in ranking.causes if not each.is_excluded]
    if leader and leader.chain.steps and leader.chain.last.signature:
        return None
    question = WHICH_COMPONENT.format(symptom=symptom)
    question += _ruling_out([each.name for each in ranking.causes if each.is_excluded])
    if any(profile_of(model).trusted for model in (ctx.model, ctx.answer_model) if model):
        shown, levels = standing[:LEADERS], LEVELS
        inquiry = Inquiry(question, ctx, tuple(each.name for each in standing if ranking.are_choices))
    else:
        shown, levels = [each for each in standing[:3] if leader and each.score >= NEAR_TIE * leader.score], 0
        inquiry = Inquiry(question, ctx, tuple(each.name for each in shown))
        if len(shown) < 2:
            return None
    start = Assessment(tuple(Hypothesis(f"h{number}", each.name) for number, each in enumerate(shown, 1)))
    findings = Observation(MEASURED, tuple(passage for each in shown for passage in _passages(each)))
    known, model = await _investigate(inquiry, start, [findings], levels)
    return _opinion(model, known, ranking) if known.level else None


async def read_snapshot(
    symptom: str, choices: Sequence[str], excluded: Sequence[str], ctx: Context, stop: Stop
) -> Conclusion:
    """What a model makes of files in which nothing can be measured. It is never `answered`."""
    inquiry = Inquiry(WHAT_CAUSE.format(symptom=symptom) + _ruling_out(excluded), ctx, tuple(choices))
    judge = judge_for(inquiry, final=ctx.model is None)
    known, _ = await _investigate(inquiry, Assessment.of(choices), await judge.first_look(), LEVELS)
    conclusion = conclusion_of(known, inquiry, judge.profile, stop)
    return replace(conclusion, status="needs_review") if conclusion.choice else conclusion


def _ruling_out(names: Sequence[str]) -> str:
    return "".join(f"\nIt is not {name}." for name in names)


async def _investigate(
    inquiry: Inquiry, known: Assessment, new: list[Observation], levels: int
) -> tuple[Assessment, str]:
    """The last assessment, and the name of the model that made it.

    The request that is held back for the answer goes to the answer model, if that is another and no weaker,
    or finishes a reading that a limit cut short.
    """
    reader, writer, name = inquiry.ctx.model, inquiry.ctx.answer_model, ""
    is_owed = writer is not reader and profile_of(writer).trusted >= profile_of(reader).trusted
    try:
        while reader and new and (latest := await _read(inquiry, known, new, levels - known.level)):
            known, name = latest, reader.name
            wanted = dict.fromkeys(lookup for each in known.hypotheses for lookup in each.lookups)
            new = [await inquiry.look_up(each) for each in wanted if not known.has_tried(each)]
    except LimitReached:
        is_owed = True
    with suppress(LimitReached):
        if writer and is_owed and (latest := await _read(inquiry, known, new, 0, final=True)):
            return latest, writer.name
    return known, name


async def _read(
    inquiry: Inquiry, known: Assessment, new: list[Observation], levels_left: int, *, final: bool = False
) -> Assessment | None:
    grown = replace(
        known, observations=(*known.observations, *new), level=known.level + 1, progress="look further"
    )
    return await judge_for(inquiry, final=final).assess(grown, new, max(levels_left, 0))


def _passages(cause: Cause) -> list[Passage]:
    """What was found of a cause, as a note, and the lines that it rests on."""
    if not cause.chain.steps:
        return []
    step = cause.chain.last
    way = " -> ".join(dict.fromkeys(each.component for each in cause.chain.steps))
    weakness = f" But {step.weakness}." if step.weakness else ""
    quotes = (
        Passage(each.quote, each.source, each.locator, by_line=True) for each in step.citations[:MOST_QUOTES]
    )
    return [note(f"{step.statement}{weakness} Reached by {way}."), *quotes]


def _opinion(model: str, known: Assessment, ranking: CauseRanking) -> Opinion | None:
    """The model's choice under the name of the cause that it mentions, if it mentions just one."""
    if not known.choice:
        return Opinion(model, None) if known.progress == "not in the sources" else None
    mentioned = ComponentNames([each.name for each in ranking.causes], ()).mentioned_in(known.choice)
    explanation = " ".join(each.text for each in known.claims)
    quotes = dict.fromkeys(quote for each in known.claims for quote in each.quotes)
    return Opinion(model, mentioned[0] if len(mentioned) == 1 else known.choice, explanation, tuple(quotes))
