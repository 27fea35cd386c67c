"""A model's review of the ranked causes."""

from branchwise.incidents.consulting import UNDETERMINED, Consultation, Exhibit, Opinion
from branchwise.incidents.ranking import Cause, Ranking
from branchwise.llm import Context
from branchwise.llm.profile import profile_of

LEADERS = 6
NEAR_TIE = 0.9
TASK = (
    "The exhibits are what went wrong in the leading suspects, in the order in which measurement ranks them. "
    "Which suspect is the root cause, and not a victim of another or mere noise?"
)


async def review(symptom: str, ranking: Ranking, ctx: Context) -> Opinion | None:
    """A strong model may name any cause, and a small one only break a near tie. A signature needs none."""
    causes, leader = {each.name: each for each in ranking.causes if not each.is_excluded}, ranking.leader
    if not causes or (leader and leader.chain.steps and leader.chain.last.signature):
        return None
    if any(model and profile_of(model).trusted for model in (ctx.model, ctx.answer_model)):
        exhibits = [exhibit for each in list(causes.values())[:LEADERS] for exhibit in _exhibits(each)]
        options = [*causes, UNDETERMINED]
        return await Consultation(
            symptom, TASK, exhibits, options, lambda name: _exhibits(causes.get(name))
        ).opinion(ctx)
    tied = [each for each in ranking.causes[:3] if leader and each.score >= NEAR_TIE * leader.score]
    exhibits = [exhibit for each in tied for exhibit in _exhibits(each)[:1]]
    return (
        await Consultation(symptom, TASK, exhibits, [each.name for each in tied]).opinion(ctx)
        if len(tied) > 1
        else None
    )


def _exhibits(cause: Cause | None) -> list[Exhibit]:
    if not cause or not cause.chain.steps:
        return [Exhibit(f"Nothing points to {cause.name}.")] if cause else []
    step = cause.chain.last
    way = " -> ".join(dict.fromkeys(each.component for each in cause.chain.steps))
    weakness = f" But {step.weakness}." if step.weakness else ""
    observed = (Exhibit(f"{each.component}: {each.text}", each.citations) for each in step.observations[:3])
    return [Exhibit(f"{step.statement}{weakness} Reached by: {way}.", step.citations[:3]), *observed]
