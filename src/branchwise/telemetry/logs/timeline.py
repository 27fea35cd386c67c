"""The entries of the incident's logs and of the healthy ones, numbered alike and in order of time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from branchwise.telemetry.origins import Spot
from branchwise.telemetry.recording import Floats, Ints, Log, Template

MOST_REQUESTS = 2000


@dataclass(frozen=True, slots=True)
class Entries:
    log: Log
    order: Ints  # each entry's place in the log
    time: Floats
    statement: Ints  # an index into the statements that both periods share
    trace: Ints

    def spot(self, index: int) -> Spot:
        return self.log.spot(int(self.order[index]))

    def once_a_request(self, places: Ints) -> Ints:
        """The turns of one loop are not so many witnesses."""
        traces = self.trace[places]
        is_first = traces == 0
        is_first[np.unique(traces, return_index=True)[1]] = True
        return places[np.flatnonzero(is_first)]

    def requests(self, places: Ints) -> dict[int, float]:
        """When each traced request first reached one of these entries."""
        sample = places[self.trace[places] != 0][:MOST_REQUESTS][::-1]
        return dict(zip(self.trace[sample].tolist(), self.time[sample].tolist(), strict=True))

    @property
    def seconds(self) -> float:
        """How long the log was being written, less any gap between separate exports."""
        gaps = np.diff(self.time)
        return float(gaps[gaps < max(3600, 20 * np.median(gaps))].sum()) if len(gaps) else 0.0


def numbered_alike(*logs: Log) -> tuple[list[Template], list[Entries]]:
    statements: dict[tuple[str, str, int], tuple[int, Template]] = {}
    periods = []
    for log in logs:
        keyed = (((each.entity, each.shape, each.severity), each) for each in log.templates)
        numbers = np.array(
            [statements.setdefault(key, (len(statements), each))[0] for key, each in keyed], int
        )
        order = np.argsort(log.time, kind="stable")
        time, template, trace = (np.asarray(column)[order] for column in (log.time, log.template, log.trace))
        periods.append(Entries(log, order, time, numbers[template], trace))
    return [template for _, template in statements.values()], periods


def grouped(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key, with the places at which it stands."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
