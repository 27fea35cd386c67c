"""An index of findings, so that none need be compared with all the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from branchwise.telemetry.detectors.findings import Finding


class FindingIndex:
    """Findings by component, time and request. Each look-up keeps their order, which settles ties."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self._began = np.array([each.began for each in findings])
        self._by_component: dict[str, list[int]] = defaultdict(list)
        self._by_request: dict[int, list[int]] = defaultdict(list)
        for place, finding in enumerate(findings):
            self._by_component[finding.component].append(place)
            for request in finding.requests:
                self._by_request[request].append(place)

    def within(self, components: Iterable[str]) -> Iterator[Finding]:
        places = sorted(place for component in components for place in self._by_component.get(component, ()))
        return (self._findings[place] for place in places)

    def between(self, since: float, until: float) -> Iterator[Finding]:
        places = np.flatnonzero((since < self._began) & (self._began < until))
        return (self._findings[place] for place in places)

    def earlier_in(self, requests: Mapping[int, float]) -> Iterator[tuple[Finding, int]]:
        """Those that struck any of these requests before the time given, and how many of them."""
        counts = Counter(
            place
            for request, time in requests.items()
            for place in self._by_request.get(request, ())
            if self._findings[place].requests[request] < time
        )
        return ((self._findings[place], counts[place]) for place in sorted(counts))
