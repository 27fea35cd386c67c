"""Slow links, where each component reports only how long it waits for others in all.

A slow network around one component predicts who is held up, and by how much. Each gets the odds of its
prediction against chance, so that those who were not held up count as well as those who were.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from branchwise.telemetry.detectors.findings import Finding, saturating
from branchwise.telemetry.detectors.latency_model import CallModel, Effect, Fault
from branchwise.telemetry.detectors.level_shift import SHORT_HISTORY, spread
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.recording import Series

INFERRED = 0.6  # the most that it can weigh, which is never enough for a sure answer by itself
LEAST_NOISE = 0.25  # in the logarithm of a percentile
ROUGHNESS = 0.5  # of a prediction, likewise
LUCK = 2.0  # the log-odds that the best of many components reaches by chance
MOST_DELAYS = 6  # lengths to try for each fault
NETWORK = Fault(inbound=True), Fault(inbound=True, outbound=True)
OWN_WORK = Fault(work=True)


@dataclass(frozen=True, slots=True)
class _Level:
    usual: float
    now: float
    noise: float

    def log_odds(self, effect: Effect, delay: float) -> float:
        predicted = self.usual + effect.delays * delay
        roughness = min(ROUGHNESS, math.log(predicted / self.usual))
        likelihood = self._density(predicted, math.hypot(self.noise, roughness))
        ratio, chance = likelihood / self._density(self.usual, self.noise), 0.9 * effect.chance
        return math.log(1 - chance + chance * ratio)

    def _density(self, expected: float, noise: float) -> float:
        """Student's, since percentiles are often far out by chance."""
        return (1 + (math.log(self.now / expected) / noise) ** 2 / 3) ** -2 / noise


def _levels(series: list[Series], onset: float, *, caller_side: bool) -> dict[str, _Level]:
    """Of each component's waits for others, or of its own replies. The lowest percentile is the steadiest."""
    samples = []
    for each in series:
        if each.kind.signal == "latency" and each.kind.caller_side == caller_side and not each.caller:
            is_later = each.times >= onset
            before, after = (each.values[(each.values > 0) & side] for side in (~is_later, is_later))
            if len(before) > 1 and len(after):
                samples.append((each.component, before, after[:SHORT_HISTORY]))
    samples.sort(key=lambda sample: -np.median(sample[1]))
    lowest = {name: (before, after) for name, before, after in samples}
    noises = [float(np.log(before).std()) for before, _ in lowest.values()]
    floor = max(LEAST_NOISE, float(np.median(noises or [0.0])))
    return {
        name: _Level(float(np.median(before)), float(np.median(after)), max(floor, spread(np.log(before))))
        for name, (before, after) in lowest.items()
    }


class _Odds:
    def __init__(self, incident: Incident, onset: float) -> None:
        series = incident.current.series
        self._sides = [_levels(series, onset, caller_side=side) for side in (True, False)]
        volumes = (each for each in series if each.kind.signal == "volume" and not each.caller)
        traffic = {each.component: float(each.values.mean()) for each in volumes if each.values.mean() > 0}
        self.calls = CallModel(incident.current.calls, traffic)

    def of(self, component: str, *faults: Fault) -> float:
        """Their logarithm, for the fault and the length of delay that fit best."""
        best = 0.0
        for fault in faults:
            predictions = [
                (side[name], effect)
                for name, effects in self.calls.effects(component, fault).items()
                for side, effect in zip(self._sides, effects, strict=True)
                if name in side and effect.chance
            ]
            delays = ((level.now - level.usual) / effect.delays for level, effect in predictions)
            for delay in [each for each in delays if each > 0][:MOST_DELAYS]:
                best = max(best, sum(level.log_odds(effect, delay) for level, effect in predictions))
        return best


def waiting_findings(findings: list[Finding], incident: Incident) -> Iterator[Finding]:
    longer = {
        each.component: each
        for each in sorted(findings, key=lambda each: each.strength)
        if each.signal == "latency" and each.series and each.series.kind.caller_side and not each.observer
    }
    if not longer or any(each.caller and each.kind.signal == "latency" for each in incident.current.series):
        return  # where each link is timed, there is nothing to infer
    odds = _Odds(incident, incident.reported or max(longer.values(), key=lambda each: each.strength).began)
    names = sorted({name for call in incident.current.calls for name in call})
    network = {name: odds.of(name, *NETWORK) for name in names}
    best = max([*network.values(), *(odds.of(name, OWN_WORK) for name in names)], default=0)
    for name, own in network.items():
        if own > LUCK and (seen := _as_seen(name, odds.calls.callers.get(name, []), longer)):
            strength = INFERRED * saturating(own - LUCK, half_at=2) * math.exp((own - best) / 10)
            yield replace(seen, component=name, signal="link", strength=strength)


def _as_seen(name: str, callers: list[str], longer: dict[str, Finding]) -> Finding | None:
    """The clearest of the longer waits, which the finding cites."""
    if theirs := [longer[each] for each in callers if each in longer]:
        wait = max(theirs, key=lambda each: each.strength)
        text = f"{len(theirs)} of its {len(callers)} callers wait longer: {wait.component}'s {wait.text}"
        return replace(wait, text=text, observer=wait.component)
    if name in longer and not callers:
        return replace(longer[name], text=f"its calls take longer on their way: {longer[name].text}")
    return None
