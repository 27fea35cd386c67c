"""Discounts for changes that healthy systems show too. Being faint earns none: many real causes are."""

from collections.abc import Iterator

import numpy as np

from branchwise.incidents.weighing.discounts import Discount
from branchwise.incidents.weighing.symptom import SPREADING, Symptom
from branchwise.incidents.weighing.traffic import Traffic, excess_since
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.recording import Series

RARELY_CALLED = 0.05  # of the busiest component's requests
FEW_REQUESTS = 50  # among so few, a cold start or two moves every percentile
FEW_FAILURES = 6


def signs_of_health(finding: Finding, symptom: Symptom, traffic: Traffic) -> Iterator[Discount]:
    if symptom.is_absent:
        yield Discount(0.45, f"{symptom.component} itself shows no such trouble")
    if not finding.series or finding.signal not in SPREADING or finding.component == symptom.component:
        return
    counts = traffic.request_counts(finding.component)
    if counts and _is_rarely_called(counts, finding.began, traffic):
        if _was_a_blip(finding.series, finding.began, counts):
            yield Discount(0.3, "that touched only a few requests, and passed by itself")
        elif not symptom.component:  # otherwise its traffic is set against the symptom's
            yield Discount(0.6, "it is rarely called, so that a few requests move its figures")


def _is_rarely_called(counts: Series, since: float, traffic: Traffic) -> bool:
    recent = counts.values[counts.times >= min(since, counts.times[-1])].mean()
    share = traffic.share_of_busiest(counts.component) * recent / (counts.values.mean() or 1)
    return bool(recent <= FEW_REQUESTS and share <= RARELY_CALLED)


def _was_a_blip(series: Series, began: float, counts: Series) -> bool:
    excess = excess_since(series, began)
    if not len(excess):
        return False
    is_high = excess > excess.max() / 4
    has_passed = np.maximum.accumulate(is_high) & ~is_high
    is_back_to_stay = is_high[-1] and is_high.mean() > 0.5
    if has_passed.sum() < 2 or is_back_to_stay:
        return False
    end = int(np.argmax(has_passed))
    requests = np.interp(series.times[-len(excess) :][:end], counts.times, counts.values)
    if series.kind.signal == "latency":
        return bool(requests.sum() <= FEW_REQUESTS)
    if series.kind.signal == "errors" and not series.kind.is_share:
        return bool(excess[:end].sum() <= FEW_FAILURES)
    return bool(excess[:end] @ requests / (100 if series.values.max() > 1 else 1) <= FEW_FAILURES)
