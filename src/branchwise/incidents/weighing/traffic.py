"""How much of one component's trouble another's can account for, given the traffic of each."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

import numpy as np

from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.detectors.level_shift import median
from branchwise.telemetry.metric_kinds import word_set, words
from branchwise.telemetry.recording import Series

_A_RATE = word_set("rps qps tps ops rate per s sec second")


class Traffic:
    """Each component's requests, and the seconds or requests that it lost: a change times its traffic."""

    def __init__(self, series: Iterable[Series]) -> None:
        self._series: dict[tuple[str, str], list[Series]] = defaultdict(list)
        self._traffic: dict[str, dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
        for each in series:
            if not each.caller:
                self._series[each.component, each.metric].append(each)
                if each.kind.signal == "volume":
                    self._traffic[each.component][each.metric].append(each)
        self._totals = {
            component: {metric: sum(each.values.mean() for each in kin) for metric, kin in own.items()}
            for component, own in self._traffic.items()
        }
        self._at_worst = cache(_at_worst)

    def counts_requests(self, component: str) -> bool:
        return bool(self._traffic[component])

    def traffic_share(self, component: str, of: str) -> float | None:
        own, other = self._totals.get(component, {}), self._totals.get(of, {})
        metric = min(own.keys() & other.keys(), default=None)
        return float(own[metric] / other[metric]) if metric is not None and other[metric] > 0 else None

    def request_counts(self, component: str) -> Series | None:
        """Its busiest series of whole counts. A rate does not say how many requests a sample rests on."""
        counts = [each for kin in self._traffic[component].values() for each in kin if _is_a_count(each)]
        return max(counts, key=lambda each: each.values.mean(), default=None)

    def share_of_busiest(self, component: str) -> float:
        shares = (self.traffic_share(component, other) for other in self._busiest)
        return min((share for share in shares if share is not None), default=1)

    @cached_property
    def _busiest(self) -> set[str]:
        """The busiest component by each metric, among those that have the same metrics."""
        alike = defaultdict(list)
        for component, totals in self._totals.items():
            for metric, total in totals.items():
                alike[frozenset(totals), metric].append((total, component))
        return {max(rivals)[1] for rivals in alike.values()}

    def share(self, component: str, trouble: Finding) -> float | None:
        """What the component lost during the trouble, over the troubled one's loss; None if unknown."""
        troubled = trouble.series
        if not troubled or not (own := self._series.get((component, troubled.metric))):
            return None
        traffic = self.traffic_share(component, trouble.component)
        if traffic is None or not (at_worst := self._at_worst(troubled, trouble.began)):
            return None
        times, suffered = at_worst
        lost = sum(_excess_at(each, trouble.began, times) for each in own) / len(own)
        is_a_count = troubled.kind.signal == "errors" and not troubled.kind.is_share
        return max(0.0, lost / suffered) * (1 if is_a_count else traffic) if suffered else None


def _is_a_count(series: Series) -> bool:
    return not (series.values % 1).any() and _A_RATE.isdisjoint(words(series.metric))


def excess_since(series: Series, began: float) -> np.ndarray:
    before = series.values[series.times < began]
    if not len(before):
        return np.empty(0)
    usual = median(before[: max(1, len(before) - 1)])  # a cause may show one sample sooner than its effect
    return np.asarray(series.kind.bad_direction * (series.values[series.times >= began] - usual))


def _at_worst(series: Series, began: float) -> tuple[np.ndarray, float] | None:
    """The times at which it was worst, and its mean excess then."""
    excess = excess_since(series, began)
    if not len(excess) or excess.max() <= 0:
        return None
    times = series.times[series.times >= began][excess >= excess.max() / 2]
    return times, _excess_at(series, began, times)


def _excess_at(series: Series, began: float, times: np.ndarray) -> float:
    excess = excess_since(series, began)
    return float(np.interp(times, series.times[series.times >= began], excess).mean()) if len(excess) else 0.0
