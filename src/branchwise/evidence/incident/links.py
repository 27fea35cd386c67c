"""Time lost between a caller and its callee, which neither one's own work explains."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from branchwise.evidence.incident import shifts
from branchwise.evidence.incident.findings import UNSEEN, Finding, figure, saturating, sparkline
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.metrics import ORDINARY_SIZE
from branchwise.evidence.incident.recording import Floats, Series

LEAST_NOISE = 0.45  # in the logarithm of a gap, which is the difference of two noisy figures


def link_findings(incident: Incident) -> list[Finding]:
    """Each slow link, charged to whichever of its two ends has the more of its links slow."""
    gaps, healthy = dict(_gaps(incident.now.series)), dict(_gaps(incident.healthy.series))
    if not gaps:
        return []
    everywhere = np.concatenate([gap.values for gap in gaps.values()])
    latencies = [
        each.values for each in incident.now.series if each.caller and each.measure.signal == "latency"
    ]
    typical_call = float(np.median(np.concatenate(latencies))) or 1e-9
    slow = {}
    for call, gap in gaps.items():
        past = healthy[call].values if call in healthy else np.empty(0)
        if len(past) < 3:  # on any healthy link, next to no time is lost
            past = np.r_[past, np.quantile(everywhere, [0.25, 0.5, 0.75])]
        since = gap.times[0] if incident.reported is None else incident.reported - incident.slack / 2
        # Only a long past can show that a loss smaller than a typical call is unusual.
        least = typical_call / (1 if len(gap.times) + len(past) < 2 * shifts.SHORT_HISTORY else 10)
        now, usual = (np.log(values.clip(least)) for values in (gap.values, past))
        shift = shifts.rise(gap.times, now, usual, LEAST_NOISE, since, np.inf)
        if shift and shift.size > 2 * ORDINARY_SIZE:
            slow[call] = _finding(gap, shift, past)
    return [_charged(call, slow, list(gaps)) for call in slow]


def _gaps(series: list[Series]) -> Iterator[tuple[tuple[str, str], Series]]:
    sides: dict[tuple[str, str], dict[bool, Series]] = defaultdict(dict)
    for each in series:
        if each.caller and each.measure.signal == "latency":
            sides[each.caller, each.entity].setdefault(each.measure.caller_side, each)
    for call, side in sides.items():
        if len(side) == 2:
            _, at_caller, at_callee = np.intersect1d(side[True].times, side[False].times, return_indices=True)
            waited = side[True].only(at_caller)
            if len(at_caller):
                yield call, replace(waited, values=waited.values - side[False].values[at_callee])


def _finding(gap: Series, shift: shifts.Shift, past: Floats) -> Finding:
    usual = figure(float(np.median(gap.values[: shift.start] if shift.start else past)))
    text = (
        f"calls from {gap.caller} to {gap.entity} lost {figure(gap.values[shift.peak])} on the way "
        f"({gap.metric} less the callee's own), against a usual {usual}"
    )
    return Finding(
        gap.entity,
        "link",
        saturating(shift.size - 2 * ORDINARY_SIZE, half_at=1.5),
        text,
        gap.times[shift.start - 1] if shift.start else UNSEEN,
        gap.times[shift.start],
        tuple(gap.spot(index) for index in sorted({max(0, shift.start - 1), shift.peak})),
        sparkline(gap.values),
        series=gap,
        witness=gap.caller,
    )


def _charged(
    call: tuple[str, str], slow: dict[tuple[str, str], Finding], calls: list[tuple[str, str]]
) -> Finding:
    def guilt(end: int) -> float:
        """The share of that end's links that are slow, drawn towards a half when it has few."""
        links = [other for other in calls if other[end] == call[end]]
        return (sum(other in slow for other in links) + 0.5) / (len(links) + 1)

    finding = slow[call]
    if guilt(0) > guilt(1):
        finding = replace(finding, entity=call[0], witness="")
    return replace(finding, strength=finding.strength * min(1, max(guilt(0), guilt(1)) / 0.75))
