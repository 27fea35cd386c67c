"""Infers a slow network from per-component latencies, where no link is timed.

A delay around one component predicts which percentiles of which callers rise, and by how much. Each component
is scored by the odds of its prediction against chance, so percentiles that stayed put count as evidence too.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from branchwise.telemetry.detectors.findings import Finding, saturating
from branchwise.telemetry.detectors.latency_model import CallModel, Effect, LatencyFault, effect_on
from branchwise.telemetry.detectors.level_shift import SHORT_HISTORY, median, spread
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.metric_kinds import words
from branchwise.telemetry.recording import Floats, Series

INFERRED = 0.6  # the greatest strength, which alone is too little for `answered`
LEAST_NOISE = 0.25  # in the logarithm of a percentile
ROUGHNESS = 0.5  # the error of a prediction, in its logarithm
LUCK = 2.0  # the log-odds that the best of many components reaches by chance
DELAYS_TRIED = 8  # lengths, for each fault
LEAST_BEYOND = 2  # requests of a sample that must lie beyond a percentile, for it to add anything
USUAL_TAIL = 0.07  # for a latency whose name gives no percentile
NETWORK = LatencyFault(inbound=True), LatencyFault(inbound=True, outbound=True)
OWN_WORK = LatencyFault(work=True)


@dataclass(frozen=True, slots=True)
class _Level:
    """One percentile of one component's latency, before and after the onset."""

    tail: float  # the share of requests that exceed it
    usual: float
    now: float
    noise: float

    def log_odds(self, effect: Effect, delay: float) -> float:
        """How much likelier the present level is with this effect than with no fault, as a logarithm."""
        predicted = self.usual + effect.delays * delay
        roughness = min(ROUGHNESS, math.log(predicted / self.usual))
        likelihood = self._density(predicted, math.hypot(self.noise, roughness))
        ratio, chance = likelihood / self._density(self.usual, self.noise), 0.9 * effect.chance
        return math.log(1 - chance + chance * ratio)

    def _density(self, expected: float, noise: float) -> float:
        """The likelihood of the present level under Student's t, since percentiles often have outliers."""
        return (1 + (math.log(self.now / expected) / noise) ** 2 / 3) ** -2 / noise


def _levels(series: list[Series], onset: float, traffic: Mapping[str, float]) -> dict[str, list[_Level]]:
    """The percentiles of each component: the lowest, and those higher ones that rest on enough requests."""
    samples: dict[str, dict[float, tuple[Floats, Floats]]] = defaultdict(dict)
    for each in sorted(series, key=lambda each: -_tail(each.metric)):
        is_later, tail = each.times >= onset, _tail(each.metric)
        before, after = (each.values[(each.values > 0) & side] for side in (~is_later, is_later))
        beyond = traffic.get(each.component, 0) * each.step * tail  # were the traffic given by the second
        if len(before) > 1 and len(after) and (not samples[each.component] or beyond >= LEAST_BEYOND):
            samples[each.component].setdefault(tail, (before, after[:SHORT_HISTORY]))
    noises = [float(np.log(before).std()) for own in samples.values() for before, _ in own.values()]
    floor = max(LEAST_NOISE, float(np.median(noises or [0.0])))
    return {
        name: [
            _Level(tail, median(before), median(after), max(floor, spread(np.log(before))))
            for tail, (before, after) in own.items()
        ]
        for name, own in samples.items()
    }


def _tail(metric: str) -> float:
    """0.01 for a name with P99 in it."""
    digits = (word[1:] for word in words(metric) if re.fullmatch(r"p[1-9]\d+", word) and word != "p100")
    return next((1 - float(f"0.{each}") for each in digits), USUAL_TAIL)


class _Odds:
    """Scores faults by how well they predict the latencies after the onset."""

    def __init__(self, incident: Incident, onset: float) -> None:
        series = [each for each in incident.current.series if not each.caller]
        volumes = (each for each in series if each.kind.signal == "volume")
        traffic = {each.component: float(each.values.mean()) for each in volumes if each.values.mean() > 0}
        latencies = [each for each in series if each.kind.signal == "latency"]
        self._sides = [  # each component's waits for others, and its own replies
            _levels([each for each in latencies if each.kind.caller_side == side], onset, traffic)
            for side in (True, False)
        ]
        self.calls = CallModel(incident.current.calls, traffic)

    def of(self, component: str, *faults: LatencyFault) -> float:
        """The log-odds of whichever of the faults, and whichever length of delay, fit best."""
        best = 0.0
        for fault in faults:
            # A component's percentiles come from the same requests, so they are not independent witnesses.
            predictions = [
                (level, effect, len(side[name]) ** -0.5)
                for name, distributions in self.calls.delays(component, fault).items()
                for side, delays in zip(self._sides, distributions, strict=True)
                for level in side.get(name, ())
                if (effect := effect_on(delays, level.tail)).chance > 0.01
            ]
            rises = [(level.now - level.usual) / effect.delays for level, effect, _ in predictions]
            if lengths := [each for each in rises if each > 0]:
                for delay in np.quantile(lengths, np.linspace(0, 1, DELAYS_TRIED)).tolist():
                    odds = sum(
                        weight * level.log_odds(effect, delay) for level, effect, weight in predictions
                    )
                    best = max(best, odds)
        return best


def waiting_findings(findings: list[Finding], incident: Incident) -> Iterator[Finding]:
    """A `link` finding for each component whose network would explain its callers' longer waits."""
    longer = {
        each.component: each
        for each in sorted(findings, key=lambda each: each.strength)
        if each.signal == "latency" and each.series and each.series.kind.caller_side and not each.observer
    }
    if not longer:
        return
    odds = _Odds(incident, incident.reported or max(longer.values(), key=lambda each: each.strength).began)
    names = sorted({name for call in incident.current.calls for name in call})
    network = {name: odds.of(name, *NETWORK) for name in names}
    best = max([*network.values(), *(odds.of(name, OWN_WORK) for name in names)], default=0)
    for name, own in network.items():
        if own > LUCK and (seen := _as_seen(name, odds.calls.callers.get(name, []), longer)):
            strength = INFERRED * saturating(own - LUCK, half_at=2) * math.exp((own - best) / 10)
            yield replace(seen, component=name, signal="link", strength=strength)


def _as_seen(name: str, callers: list[str], longer: dict[str, Finding]) -> Finding | None:
    """The finding to cite for `name`: the clearest rise in its callers' waits, or its own if none calls."""
    if theirs := [longer[each] for each in callers if each in longer]:
        wait = max(theirs, key=lambda each: each.strength)
        text = f"{len(theirs)} of its {len(callers)} callers wait longer: {wait.component}'s {wait.text}"
        return replace(wait, text=text, observer=wait.component)
    if name in longer and not callers:
        return replace(longer[name], text=f"its calls take longer on their way: {longer[name].text}")
    return None
