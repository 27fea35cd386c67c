"""What a calibration found."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from statistics import fmean
from typing import Any, NamedTuple, get_args

from branchwise.evaluation.calibration.examples import Example
from branchwise.evaluation.calibration.fitting import confidences, helped_by_depth, scores_of_truth
from branchwise.evaluation.confidence_intervals import Estimate
from branchwise.evaluation.summaries import Proportion
from branchwise.evaluation.tables import UNKNOWN, Table, percent
from branchwise.llm.profile import Kind, Thresholds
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
    thresholds: Thresholds
    scores: dict[str, float]  # the share that is right: at the first reading, at the last, and as fitted
    answered_right: Proportion
    false_prunes: Proportion
    missed: Proportion  # of the cases that a further level helps, those that stop before it
    reliability: list[Band]

    @classmethod
    def of(cls, examples: Sequence[Example], thresholds: Thresholds) -> "Fit":
        ways = {
            "first reading": replace(thresholds, look_further_below=0.0),
            "every level": replace(thresholds, look_further_below=2.0),
            "fitted": thresholds,
        }
        outcomes, least = confidences(examples, thresholds), thresholds.answered_from
        return cls(
            len(examples),
            thresholds,
            {name: fmean(each.is_right(way) for each in examples) for name, way in ways.items()},
            Proportion.among(
                [right for confidence, right in outcomes if least is not None and confidence >= least]
            ),
            Proportion.among(
                [each < thresholds.prune_below for each in scores_of_truth(examples, thresholds)]
            ),
            Proportion.among(
                [each >= thresholds.look_further_below for each in helped_by_depth(examples, thresholds)]
            ),
            _bands(outcomes),
        )


@dataclass(frozen=True, slots=True)
class Calibration:
    model: str
    file: str  # where the profile was saved
    cases: int
    usable: int
    fits: dict[Kind, Fit]  # a kind with too few cases keeps what it had
    biases: dict[str, Estimate]

    def to_json(self) -> Any:
        return json_of(self)

    def tables(self) -> list[Table]:
        every = self._thresholds(), self._outcomes(), self._reliability(), self._biases()
        return [table for table in every if table.rows]

    def _thresholds(self) -> Table:
        names = [each.name.replace("_", " ") for each in fields(Thresholds)]
        rows = [[kind, *map(_figure, astuple(fit.thresholds))] for kind, fit in self.fits.items()]
        unfitted = [kind for kind in get_args(Kind) if kind not in self.fits]
        note = f"Too few cases, so left as they were: {', '.join(unfitted)}." if unfitted else ""
        return Table("Weights and thresholds", ["kind", *names], rows, note)

    def _outcomes(self) -> Table:
        header = [
            "kind",
            "n",
            "first reading",
            "every level",
            "fitted",
            "answered right",
            "false prunes",
            "missed",
        ]
        rows = [
            [
                kind,
                str(fit.cases),
                *map(percent, fit.scores.values()),
                *(f"{each.count}/{each.of}" for each in (fit.answered_right, fit.false_prunes, fit.missed)),
            ]
            for kind, fit in self.fits.items()
        ]
        note = (
            "On the cases fitted to: check with `eval` on others. "
            "Missed: of the cases that a further level helps, those that stop before it."
        )
        return Table("Scores", header, rows, note)

    def _reliability(self) -> Table:
        rows = [
            [kind, str(band.answers), percent(band.stated), percent(band.right)]
            for kind, fit in self.fits.items()
            for band in fit.reliability
        ]
        return Table("Reliability", ["kind", "answers", "confidence", "were right"], rows)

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


def _bands(answers: Iterable[tuple[float, bool]]) -> list[Band]:
    bands: dict[int, list[tuple[float, bool]]] = {}
    for chance, right in answers:
        bands.setdefault(min(int(chance * BANDS), BANDS - 1), []).append((chance, right))
    return [Band(len(some), *map(fmean, zip(*some, strict=True))) for _, some in sorted(bands.items())]


def _figure(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:g}"
