"""A period's log entries in order of time, as the detectors read them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from branchwise.telemetry.origins import Location
from branchwise.telemetry.recording import Floats, Ints, Log, LogTemplate

MOST_REQUESTS = 2000


@dataclass(frozen=True, slots=True)
class Timeline:
    """A log's entries in order of time. A place is an index into these arrays."""

    log: Log
    order: Ints  # each entry's place in the log
    time: Floats
    template: Ints  # an index into the templates that both periods share
    trace: Ints

    def location(self, index: int) -> Location:
        return self.log.location(int(self.order[index]))

    def once_a_request(self, places: Ints) -> Ints:
        """The places, less the repeats within one request, so that a loop counts once."""
        traces = self.trace[places]
        is_first = traces == 0
        is_first[np.unique(traces, return_index=True)[1]] = True
        return places[np.flatnonzero(is_first)]

    def successive_in_requests(self) -> tuple[Ints, Ints]:
        """Each traced entry that has a next one in the same request, and that next one."""
        traced = np.flatnonzero(self.trace)
        order = traced[np.argsort(self.trace[traced], kind="stable")]
        has_next = self.trace[order[:-1]] == self.trace[order[1:]]
        return order[:-1][has_next], order[1:][has_next]

    def requests(self, places: Ints) -> dict[int, float]:
        """For each trace id among these entries, the time of its first."""
        sample = places[self.trace[places] != 0][:MOST_REQUESTS][::-1]
        return dict(zip(self.trace[sample].tolist(), self.time[sample].tolist(), strict=True))

    @property
    def seconds(self) -> float:
        """The time that the log covers, less any gap between separate exports."""
        gaps = np.diff(self.time)
        return float(gaps[gaps < max(3600, 20 * np.median(gaps))].sum()) if len(gaps) else 0.0


def timelines(*logs: Log) -> tuple[list[LogTemplate], list[Timeline]]:
    """One list of templates for all the logs, and a timeline for each that refers to it."""
    templates: dict[tuple[str, str, int], tuple[int, LogTemplate]] = {}
    periods = []
    for log in logs:
        keyed = (((each.component, each.pattern, each.severity), each) for each in log.templates)
        numbers = np.array([templates.setdefault(key, (len(templates), each))[0] for key, each in keyed], int)
        order = np.argsort(log.time, kind="stable")
        time, template, trace = (np.asarray(column)[order] for column in (log.time, log.template, log.trace))
        periods.append(Timeline(log, order, time, numbers[template], trace))
    return [template for _, template in templates.values()], periods


def grouped(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, with the indexes at which it occurs."""
    if not len(keys):
        return iter(())
    narrow = keys.astype(np.uint16) if keys.min() >= 0 and keys.max() < 2**16 else keys  # sorts by radix
    order = np.argsort(narrow, kind="stable")
    starts = np.flatnonzero(np.diff(narrow[order])) + 1
    return zip(keys[order[np.r_[0, starts]]].tolist(), np.split(order, starts), strict=True)
