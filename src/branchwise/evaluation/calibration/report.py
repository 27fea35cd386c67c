"""What a calibration found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple, get_args

from branchwise.evaluation.calibration.examples import Lesson
from branchwise.evaluation.calibration.routing import Routing
from branchwise.evaluation.calibration.weights import scores_of_truth, sound_leads
from branchwise.evaluation.confidence_intervals import Estimate
from branchwise.evaluation.summaries import Proportion
from branchwise.evaluation.tables import UNKNOWN, Table, percent
from branchwise.llm.profile import Kind, Weights
from branchwise.search.states import json_of

BANDS = 5


class Band(NamedTuple):
    """A row of a reliability table: the answers that were given about this chance."""

    answers: int
    stated: float
    right: float


@dataclass(frozen=True, slots=True)
class Fit:
    """For one kind of question, on the cases that it was fitted to."""

    cases: int
    weights: Weights
    routing: Routing
    scores: dict[str, float]  # by what decides: the evidence, the model, or both
    answered_right: Proportion
    false_prunes: Proportion
    reliability: dict[str, list[Band]]  # of the model's probabilities, and of the final scores

    @classmethod
    def of(cls, lessons: Sequence[Lesson], weights: Weights, routing: Routing) -> "Fit":
        deciders = {
            "evidence": Weights(opinion=0.0, evidence=1.0),
            "model": replace(weights, opinion=1.0, evidence=0.0, head_start=0.0),
            "both": weights,
        }
        clear, truths = weights.clear_lead, [right for each in lessons for right in each.right]
        chances: dict[str, list[float | None]] = {
            "model": [standing.odds for each in lessons for standing in each.standings],
            "both": [score for each in lessons for score in each.beliefs(weights)],
        }
        return cls(
            len(lessons),
            weights,
            routing,
            {name: fmean(each.score(some) for each in lessons) for name, some in deciders.items()},
            Proportion.among(
                [
                    right
                    for lead, right in sound_leads(lessons, weights)
                    if clear is not None and lead >= clear
                ]
            ),
            Proportion.among(
                [not score or score < weights.prune_below for score in scores_of_truth(lessons, weights)]
            ),
            {name: _bands(zip(some, truths, strict=True)) for name, some in chances.items()},
        )


@dataclass(frozen=True, slots=True)
class Calibration:
    model: str
    file: str  # where the profile was saved
    cases: int
    usable: int
    fits: dict[Kind, Fit]  # a kind with too few cases keeps the weights that were assumed
    biases: dict[str, Estimate]

    def to_json(self) -> Any:
        return json_of(self)

    def tables(self) -> list[Table]:
        every = self._weights(), self._outcomes(), self._reliability(), self._biases(), self._router()
        return [table for table in every if table.rows]

    def _weights(self) -> Table:
        names = ["opinion", "evidence", "floor", "head_start", "unproposed", "prune_below", "clear_lead"]
        rows = [
            [kind, *(_figure(getattr(fit.weights, name)) for name in names)]
            for kind, fit in self.fits.items()
        ]
        unfitted = [kind for kind in get_args(Kind) if kind not in self.fits]
        note = f"Too few cases, so left as they were: {', '.join(unfitted)}." if unfitted else ""
        return Table("Weights", ["kind", *(name.replace("_", " ") for name in names)], rows, note)

    def _outcomes(self) -> Table:
        header = ["kind", "n", "evidence alone", "model alone", "both", "answered right", "false prunes"]
        rows = [
            [
                kind,
                str(fit.cases),
                *map(percent, fit.scores.values()),
                *(f"{each.count}/{each.of}" for each in (fit.answered_right, fit.false_prunes)),
            ]
            for kind, fit in self.fits.items()
        ]
        note = (
            "On the cases fitted to: check with `eval` on others. "
            "False prunes include right answers that were refuted, which no threshold can save."
        )
        return Table("Scores", header, rows, note)

    def _reliability(self) -> Table:
        rows = [
            [kind, name, str(band.answers), percent(band.stated), percent(band.right)]
            for kind, fit in self.fits.items()
            for name, bands in fit.reliability.items()
            for band in bands
        ]
        return Table("Reliability", ["kind", "judged by", "answers", "chance given", "were right"], rows)

    def _biases(self) -> Table:
        rows = [
            [
                name,
                f"{shift.mean:+.0%}",
                f"{shift.low:+.0%} to {shift.high:+.0%}",
                "biased" * (shift.verdict != "unclear"),
            ]
            for name, shift in self.biases.items()
        ]
        return Table("The judge's biases", ["a wrong answer", "gains", "95% interval", "verdict"], rows)

    def _router(self) -> Table:
        header = ["kind", "never-tree", "router", "always-tree", "missed", "verdict"]
        rows = [
            [
                kind,
                *(f"{way.score:.0%} at {way.tokens:,.0f}" for way in fit.routing.ways.values()),
                f"{fit.routing.missed.count}/{fit.routing.missed.of}",
                "refused" if fit.routing.refused else "accepted" if fit.routing.missed.of else "untested",
            ]
            for kind, fit in self.fits.items()
        ]
        note = (
            "Score at so many tokens. Missed: of the cases that needed the tree, those kept from it. "
            "Where the router is refused, every question of that kind goes to the tree."
        )
        return Table("The router, on cases held out from its fitting", header, rows, note)


def _bands(answers: Iterable[tuple[float | None, bool]]) -> list[Band]:
    bands: dict[int, list[tuple[float, bool]]] = {}
    for chance, right in answers:
        if chance is not None:
            bands.setdefault(min(int(chance * BANDS), BANDS - 1), []).append((chance, right))
    return [Band(len(some), *map(fmean, zip(*some, strict=True))) for _, some in sorted(bands.items())]


def _figure(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:g}"
