"""What is known of an option so far, and whether that is enough to choose it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from branchwise.llm.sampling import weighted_mean
from branchwise.problems.decide.decision import Decision, Option
from branchwise.problems.decide.ratings import FAILS, MARKS, PASSES, UNKNOWN, Rating

CLEAR_LEAD = 0.05
NOT_REACHED = Rating(UNKNOWN, "The search did not get to it.")


@dataclass(frozen=True, slots=True)
class Appraisal:
    decision: Decision
    option: Option
    thought: str
    ratings: Mapping[str, Rating] = field(default_factory=dict)  # by the name of the criterion or gate
    chosen: bool = False

    def __getitem__(self, name: str) -> Rating:
        return self.ratings.get(name, NOT_REACHED)

    @property
    def failed(self) -> list[str]:
        return [name for name, rating in self.ratings.items() if rating.verdict == FAILS]

    def total(self, unknown: float | None = None) -> float | None:
        """The weighted mean of its marks. Those that are not known count as `unknown`, or else not at all."""
        weights = {each.name: each.weight for each in self.decision.criteria}
        return weighted_mean({name: MARKS.get(self[name].verdict, unknown) for name in weights}, weights)

    @property
    def standing(self) -> tuple[bool, bool, float]:
        total = self.total()
        return not self.failed, self.chosen, -1 if total is None else total


def doubts(winner: Appraisal, rivals: Sequence[Appraisal]) -> Iterator[str]:
    """What stands between the leading option and a firm decision."""
    for gate in winner.decision.gates:
        if winner[gate.name].verdict != PASSES:
            yield f"It is not shown to pass the gate {gate.name}."
    if winner.total() is None:
        yield "It could be marked on no criterion."
        return
    at_worst = winner.total(unknown=0) or 0
    for rival in (each for each in rivals if not each.failed):
        if (winner.total() or 0) - (rival.total() or 0) < CLEAR_LEAD:
            yield f"It does not clearly lead {rival.option.name}."
        elif at_worst - (rival.total(unknown=1) or 0) < CLEAR_LEAD:
            yield f"Marks that are unknown could undo its lead over {rival.option.name}."
