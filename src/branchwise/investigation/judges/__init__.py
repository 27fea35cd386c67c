"""The three judges: a strong model that reasons, a small model's probabilities, and wording alone."""

from collections.abc import Sequence
from typing import Protocol

from branchwise.investigation.hypotheses import Assessment, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.no_model import NoModelJudge
from branchwise.investigation.judges.small.judge import SmallModelJudge
from branchwise.investigation.judges.strong.judge import StrongModelJudge
from branchwise.llm.profile import Profile
from branchwise.llm.profile_store import fitted_profile

# Change a prompt's version with its text: stored evaluations and profiles hold for one version.
PROMPTS = {"investigate": "1", "answer": "1", "small": "10"}


class Judge(Protocol):
    """Reads evidence for an investigation. A method that returns None got no usable reply from its model."""

    @property
    def inquiry(self) -> Inquiry: ...

    @property
    def profile(self) -> Profile: ...

    async def first_look(self) -> list[Observation]:
        """Make the lookups that come before any reading."""

    async def assess(
        self, known: Assessment, new: Sequence[Observation], levels_left: int
    ) -> Assessment | None:
        """Compare the hypotheses on all that is `known` and the `new` part of it, and say what is next."""

    async def answer(
        self, known: Assessment, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment | None:
        """Answer by one reading, with no rivals and no lookups, as plain RAG does."""


def judge_for(inquiry: Inquiry, *, final: bool = False, profile: Profile | None = None) -> Judge:
    """The judge that suits the run's model or, if `final`, its answer model."""
    ctx = inquiry.ctx
    model = ctx.answer_model if final else ctx.model
    profile = profile or fitted_profile(model, PROMPTS, ctx.warn)
    if model is None:
        return NoModelJudge(inquiry, profile)
    return (StrongModelJudge if profile.trusted else SmallModelJudge)(inquiry, profile, final)
