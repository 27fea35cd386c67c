"""What changed in the metrics."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from branchwise.evidence.incident import shifts
from branchwise.evidence.incident.findings import UNSEEN, Finding, figure, saturating, sparkline
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.recording import Floats, Series
from branchwise.evidence.incident.vocabulary import Signal, resources_in

ORDINARY_SIZE = 2.0  # among hundreds of series, some always move by this many times their noise
FINEST_STEP = 10.0
NEARLY_FULL = 0.85
# The least noise to assume, as a share of the level: a flat line does not make a 1% move matter.
_LEAST_NOISE: dict[Signal, float] = {
    "errors": 0.25,
    "defects": 0.2,
    "resource": 0.05,
    "volume": 0.1,
    "io": 0.25,
}
_LEAST_LATENCY_NOISE = 0.08


def metric_findings(incident: Incident, series: list[Series], healthy: list[Series]) -> Iterator[Finding]:
    by_metric: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for each in _without_repeats(series):
        by_metric[each.metric or each.entity, each.cohort].append(thinned(each))
    history = defaultdict(list)
    for each in healthy:
        history[each.entity, each.metric, each.caller].append(thinned(each))
    own_metrics = {each.entity for each in series if not each.measure.host_wide}
    for peers in by_metric.values():
        scale = Scale(peers, incident)
        found: list[Finding] = []
        for each in peers:
            past = history[each.entity, each.metric, each.caller]
            past = [same for same in past if same.instance == each.instance] or past
            found += scale.findings(each, [same.values for same in past] or scale.stand_in(each))
        for finding in found:
            is_neighbours = peers[0].measure.host_wide and finding.entity in own_metrics
            share = 0.3 if is_neighbours else _share_of_callers(finding, found, peers)
            yield replace(finding, strength=finding.strength * share)


def _share_of_callers(finding: Finding, found: list[Finding], peers: list[Series]) -> float:
    """An entity that is really slow is slow for all who call it."""
    if not finding.witness:
        return 1
    agreeing = {
        each.witness
        for each in found
        if each.entity == finding.entity and each.strength > finding.strength / 2
    }
    return (len(agreeing) + 1) / (sum(each.entity == finding.entity for each in peers) + 1)


def _without_repeats(series: list[Series]) -> Iterator[Series]:
    """Where a resource is also given as a share of its limit, only the share says whether it matters."""

    def resource(each: Series) -> tuple[str, str, bool, frozenset[str]]:
        return each.entity, each.instance, each.measure.host_wide, resources_in(each.metric)

    resources = [each for each in series if each.measure.signal == "resource"]
    shares = {resource(each) for each in resources if each.measure.is_share and each.values.any()}
    repeats = {each for each in resources if not each.measure.is_share and resource(each) in shares}
    return (each for each in series if each not in repeats)


def thinned(series: Series) -> Series:
    """One real point, the middle one, for every few seconds of a table with a row for each request."""
    if len(series.times) < 120 or (series.step >= FINEST_STEP / 2 and np.diff(series.times).all()):
        return series
    width = min(max(series.step, FINEST_STEP), np.ptp(series.times) / 30) or 1
    buckets = (series.times - series.times[0]) // width
    _, first, counts = np.unique(buckets, return_index=True, return_counts=True)
    return series.only(np.lexsort((series.values, buckets))[first + counts // 2])


class Scale:
    """Measures the series of one metric against a noise floor that all of its entities share."""

    def __init__(self, peers: list[Series], incident: Incident) -> None:
        self._peers, self._incident = peers, incident
        self._measure = peers[0].measure
        self._top = max(float(np.abs(each.values).max()) for each in peers)
        self._whole = 100 if self._top > 1.5 or "%" in peers[0].metric else 1
        calm = [self._scaled(self._calm(each)) for each in peers]
        measured = [values for values in calm if len(values) > 1]
        noises = [
            shifts.spread(each) if len(each) >= shifts.SHORT_HISTORY else each.std() for each in measured
        ]
        noises = [noise for noise in noises if noise > 0]
        is_shared = self._measure.signal not in ("availability", "other") and len(measured) > max(
            2, len(peers) / 3
        )
        self._pooled = float(np.median(noises)) if is_shared and noises else 0.0

    def stand_in(self, series: Series) -> list[Floats]:
        """A new pod has no past, but its service does; so does the column of a new batch or recipe."""
        if len(self._calm(series)) > 1:
            return []
        kin = (each for each in self._peers if each.cohort or each.key[::3] == series.key[::3])
        return [self._calm(each) for each in kin if each is not series]

    def findings(self, series: Series, healthy: list[Floats]) -> Iterator[Finding]:
        if self._measure.signal == "latency":  # zero means that there were no requests
            series = series.only(np.flatnonzero(series.values > 0))
            healthy = [values[values > 0] for values in healthy]
        if not len(series.times):
            return
        past = np.concatenate([np.empty(0), *healthy])
        seen = set()
        for since, until in self._windows(series):
            for direction in [self._measure.bad] if self._measure.bad else [1, -1]:
                values, usual = (direction * self._scaled(each) for each in (series.values, past))
                shift = shifts.rise(series.times, values, usual, self._floor(series, past), since, until)
                if shift and shift.size > ORDINARY_SIZE and shift.start not in seen:
                    seen.add(shift.start)
                    yield self._finding(series, shift, past)
        if self._measure.signal == "other":
            yield from self._unsteadiness(series)

    def _windows(self, series: Series) -> list[tuple[float, float]]:
        """Near the reported time first, where a larger change later on cannot hide it."""
        reported, slack = self._incident.reported, self._incident.slack
        if reported is None:
            return [(float(np.quantile(series.times, 0.15)), np.inf)]
        reach = max(slack, 2 * series.step)
        near = reported - max(reach / 2, series.step), reported + 2 * reach
        return [near, (reported - 2 * reach, np.inf)] if np.ptp(series.times) > 3 * reach else [near]

    def _calm(self, series: Series) -> Floats:
        reported = self._incident.reported
        return series.values[
            series.times < (np.quantile(series.times, 0.3) if reported is None else reported)
        ]

    def _scaled(self, values: Floats) -> Floats:
        """Latency varies by factors, so 6 ms becoming 30 weighs the same as 600 becoming 3,000."""
        return np.log(values[values > 0]) if self._measure.signal == "latency" else values

    def _floor(self, series: Series, past: Floats) -> float:
        signal = self._measure.signal
        if signal == "latency":
            return max(self._pooled, _LEAST_LATENCY_NOISE)
        calm = np.r_[self._calm(series), past]
        level = abs(float(np.median(calm))) if len(calm) else 0.0
        floor = max(self._pooled, level * _LEAST_NOISE.get(signal, 0.001 if self._measure.bad else 1e-4))
        if signal == "other" and len(calm) < shifts.SHORT_HISTORY:
            floor = max(floor, level * 0.05)
        if signal in _LEAST_NOISE or not level:
            are_counts = not (series.values % 1).any() and self._top > 1
            floor = max(floor, self._top * 0.01, are_counts * max(0.5, level**0.5 * (signal != "resource")))
        if signal == "resource" and self._measure.is_share:
            floor = max(floor, self._whole * 0.025)
        return floor

    def _finding(self, series: Series, shift: shifts.Shift, past: Floats) -> Finding:
        earlier = series.values[: shift.start]
        usual = abs(shift.before) if self._measure.signal != "latency" else np.exp(shift.before)
        has_own_past = len(earlier) > 1 or not len(past)
        typical = int(np.argmin(np.abs(np.abs(earlier) - usual))) if has_own_past else None
        before = float(np.median(past) if typical is None else earlier[typical])
        after = float(series.values[shift.peak])
        verb = ("drifted up", "drifted down") if shift.summit else ("rose", "fell")
        text = f"{_subject(series)} {verb[after < before]} from {figure(before)} to {figure(after)}"
        strength = saturating(shift.size - ORDINARY_SIZE, half_at=4)
        if self._measure.signal == "resource":
            strength = 1 - (1 - strength) ** 2 if self._is_nearly_full(after) else strength * 0.9
        is_large = not 1 / 1.5 < after / (before or np.inf) < 1.5
        caveat = "such swings are usual in these data" if is_large and strength < 0.35 else ""
        if series.cohort:
            strength *= (
                contrast := self._contrast(series, shift.start, (before + after) / 2, after > before)
            )
            caveat = f"the trouble does not follow its {series.cohort}" if contrast < 0.5 else caveat
        cited = dict.fromkeys(index for index in (typical, shift.peak, shift.start) if index is not None)
        return Finding(
            series.entity,
            self._measure.signal,
            strength,
            text,
            normal_until=series.times[shift.start - 1] if shift.start else UNSEEN,
            began=series.times[shift.start],
            spots=tuple(series.spot(index) for index in sorted(cited)),
            spark=sparkline(series.values),
            shape="drift" if shift.summit else "step",
            settled=series.times[shift.summit] if shift.summit else None,
            series=series,
            growth=after / before if before else np.inf,
            caveat=caveat,
            witness=series.caller,
        )

    def _contrast(self, series: Series, start: int, limit: float, is_rise: bool) -> float:
        """How much more often this tool's or batch's rows are bad than those of the others beside it."""
        since, until = series.times[start], series.times[-1]
        beside = [
            each.values[(each.times >= since) & (each.times <= until)]
            for each in self._peers
            if each is not series
        ]
        own, others = (
            (values > limit) == is_rise for values in (series.values[start:], np.concatenate([[], *beside]))
        )
        return max(0.1, float(own.mean() - others.sum() / max(1, len(others))))

    def _is_nearly_full(self, level: float) -> bool:
        used = level if self._measure.bad > 0 else self._whole - level
        return self._measure.is_share and used >= NEARLY_FULL * self._whole

    def _unsteadiness(self, series: Series) -> Iterator[Finding]:
        """A sensor that keeps its level, but has begun to swing."""
        calm = self._calm(series)
        later = series.values[len(calm) :]
        if min(len(calm), len(later)) < 3 * shifts.SHORT_HISTORY or not calm.std():
            return
        ratio = float(later.std() / calm.std())
        if ratio > 1.5 and abs(later.mean() - calm.mean()) < later.std():
            start = len(calm) + int(np.argmax(np.abs(later - calm.mean()) > 3 * calm.std()))
            text = f"{_subject(series)} swings {ratio:.1f} times as widely as before"
            spots = (series.spot(len(calm) + int(extreme)) for extreme in (later.argmin(), later.argmax()))
            times = series.times[len(calm) - 1], series.times[start]
            strength = saturating(ratio - 1.5, half_at=1)
            spark = sparkline(series.values)
            yield Finding(
                series.entity,
                "other",
                strength,
                text,
                *times,
                tuple(spots),
                spark,
                "variation",
                series=series,
            )


def _subject(series: Series) -> str:
    whose = f" from {series.caller}" if series.caller else f" ({series.instance})" if series.instance else ""
    return (series.metric.replace("|", " ") or "the reading") + whose
