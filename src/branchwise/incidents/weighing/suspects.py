"""Scores each component by the weights of its findings."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from branchwise.incidents.chain import LEAST_SCORE
from branchwise.incidents.weighing.discounts import WEIGHTS, WeighedFinding
from branchwise.incidents.weighing.symptom import RECORDS
from branchwise.incidents.weighing.weigher import TIMES_OUT, Weigher
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.origins import Location

CORROBORATION = 0.3  # how much of the remaining doubt a second sort of evidence can remove
MOST_SHOWN = 4  # findings for one suspect
WORTH_SHOWING = 0.25  # of the weight of its best


@dataclass(frozen=True, slots=True, eq=False)
class Suspect:
    """A component, scored from 0 to 1 by what was measured of it."""

    name: str
    score: float
    evidence: tuple[WeighedFinding, ...] = ()  # the weightiest of each signal, the weightiest first
    timely: tuple[Finding, ...] = ()  # every change of some strength near the onset, the weightiest first

    @property
    def headline(self) -> Finding:
        """The finding to name it by. It must have evidence."""
        return self._headline.finding

    @property
    def weakness(self) -> str:
        """Why its headline weighs less than it looks, as a clause, or nothing."""
        if not self.evidence:
            return ""
        discount = self._headline.discount
        return self.headline.caveat or (discount.reason if discount else "")

    @property
    def shown(self) -> list[Finding]:
        """The findings worth a reader's time, the headline first."""
        if self.score < LEAST_SCORE:
            return [self.headline] if self.evidence else []
        least = WORTH_SHOWING * self.evidence[0].weight
        distinct: dict[tuple[Location, ...], Finding] = {}  # a signature repeats the errors that it matched
        for finding in [self.headline, *(each.finding for each in self.evidence if each.weight >= least)]:
            if finding.locations not in distinct or finding.signal == "signature":
                distinct[finding.locations] = finding
        return list(distinct.values())[:MOST_SHOWN]

    @property
    def telling(self) -> list[Finding]:
        """The findings that its score rests on."""
        return [each.finding for each in self.evidence if _is_telling(each, self.evidence[0])]

    @property
    def new_errors(self) -> list[Finding]:
        return [each for each in self.timely if each.message and each.signal in ("errors", "resource")]

    @property
    def slowness(self) -> Finding | None:
        """A rise in the time that it takes, by enough to make callers give up."""
        return next(
            (each for each in self.timely if each.signal == "latency" and each.growth >= TIMES_OUT), None
        )

    @property
    def strain(self) -> Finding | None:
        """A resource that its metrics show it using up."""
        return next((each for each in self.timely if each.signal == "resource" and each.series), None)

    @property
    def recorded_change(self) -> Finding | None:
        """A deploy or the like, shortly before the onset."""
        return next((each for each in self.telling if each.signal == "change"), None)

    @property
    def _headline(self) -> WeighedFinding:
        """Its weightiest own change or, if none weighs much, the one that a reader would ask about."""
        if self.evidence[0].weight < LEAST_SCORE:
            return max(
                self.evidence, key=lambda each: each.weight / (each.discount.factor if each.discount else 1)
            )
        least = WORTH_SHOWING * self.evidence[0].weight
        own = (each for each in self.evidence if each.finding.signal != "blame" and each.weight >= least)
        return next(own, self.evidence[0])


def rank_suspects(names: Iterable[str], findings: list[Finding], weigher: Weigher) -> list[Suspect]:
    """One suspect for each name and for each finding's component, the highest score first."""
    by_component = defaultdict(list)
    for finding in findings:
        by_component[finding.component].append(weigher.weigh(finding))
    suspects = (_suspect(name, by_component[name], weigher) for name in sorted({*names, *by_component}))
    return sorted(suspects, key=lambda suspect: -suspect.score)


def _suspect(name: str, weighed: list[WeighedFinding], weigher: Weigher) -> Suspect:
    ascending = sorted(weighed, key=lambda each: each.weight)
    evidence = sorted(
        {each.finding.signal: each for each in ascending}.values(), key=lambda each: -each.weight
    )
    timely = (each.finding for each in reversed(ascending) if weigher.is_timely(each.finding))
    return Suspect(name, _score(evidence), tuple(evidence), tuple(timely))


def _is_telling(weighed: WeighedFinding, weightiest: WeighedFinding) -> bool:
    if weighed.finding.signal in RECORDS:
        return _timeliness(weighed) > 0.5
    return weighed.weight >= 0.6 * weightiest.weight


def _timeliness(record: WeighedFinding) -> float:
    return record.weight / WEIGHTS[record.finding.signal]


def _score(evidence: list[WeighedFinding]) -> float:
    """The top weight, raised a little by the next. A sum would favour whoever has the most metrics."""
    counted = ["latency"] if evidence and evidence[0].finding.is_inferred_link else []  # in that inference
    observed = [each.weight for each in evidence if each.finding.signal not in (*RECORDS, *counted)]
    first, second, *_ = [*observed, 0.0, 0.0]
    score = first + (1 - first) * CORROBORATION * second
    for record in (each for each in evidence if each.finding.signal in RECORDS):
        # A record is a weak lead alone, and a strong one for a component that then went wrong.
        score += (1 - score) * max(record.weight * 0.9, _timeliness(record) * min(0.75, score * 1.2))
    return score
