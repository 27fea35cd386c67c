"""An incident ready to be examined: read, on one clock, with one name for each component."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from branchwise.errors import InputError
from branchwise.files import SourceFile, Warn, listed, well_formed
from branchwise.telemetry.component_names import ComponentNames, is_generic, is_thread, normalized
from branchwise.telemetry.metrics.kinds import words
from branchwise.telemetry.reading import read_period
from branchwise.telemetry.recording import LogTemplate, Recording, Series, joined
from branchwise.telemetry.time.clock import DAY, Clock, zone_named
from branchwise.telemetry.time.reported_time import ReportedTime, refuse_outside

MIN_TOLERANCE = 300.0  # seconds by which any reported time may be off


@dataclass(frozen=True, slots=True)
class Incident:
    current: Recording
    baseline: Recording
    names: ComponentNames
    reported: float | None
    tolerance: float  # how far from the reported time the onset may lie

    @property
    def is_snapshot(self) -> bool:
        """State at one moment, such as the output of commands, in which nothing can be seen to change."""
        timed = len(self.current.log) + len(self.current.annotations)
        is_mostly_state = self.reported is None and self.current.untimed_lines > timed / 10 + 3
        return not self.current.series and (not timed or is_mostly_state)


def load_incident(
    symptom: str,
    files: list[SourceFile],
    warn: Warn,
    *,
    baseline: Sequence[SourceFile] = (),
    at: str | None = None,
    zone: str | None = None,
    choices: Sequence[str] = (),
    out_of_time: Callable[[], bool] = lambda: False,
) -> Incident:
    clock = Clock(zone_named(zone) if zone else None)
    said = ReportedTime.within(at or symptom)
    if at and not said:
        raise InputError(f"{at!r} is not a time. Try 14:32, or 2025-03-12T14:32:00Z.")
    clock.anchor = reported = said.by_itself(clock) if said else None
    baseline_paths = {file.path for file in baseline}
    now = read_period([file for file in files if file.path not in baseline_paths], clock, warn, out_of_time)
    span = now.span()
    if said and span:
        reported = said.among(clock, *span)
    healthy = read_period(list(baseline), clock, warn, out_of_time)
    _cite_by_path(healthy, baseline)
    names = ComponentNames(choices, _spellings(now))
    for recording in (now, healthy):
        _rename(recording, names)
    steps = [series.step for series in now.series] or [0.0]
    tolerance = max(MIN_TOLERANCE, 2 * float(np.median(steps)), DAY if said and said.whole_day else 0)
    incident = Incident(now, healthy, names, reported, tolerance)
    if reported is not None and span and not incident.is_snapshot and not out_of_time():
        refuse_outside(reported, *span, 3 * tolerance)
        _warn_of_distant_files(now, reported, 3 * tolerance, warn)
    if now.files_without_times and not incident.is_snapshot:
        warn(f"Found nothing with a time in {listed(now.files_without_times)}.")
    for assumption in clock.assumptions():
        warn(assumption)
    return incident


def _cite_by_path(healthy: Recording, files: Sequence[SourceFile]) -> None:
    """The healthy period's files mostly have the same names as the incident's."""
    paths, here = {file.name: file.path for file in files}, Path.cwd()
    for origin in {
        *healthy.log.origins,
        *(series.origins[0] for series in healthy.series if len(series.times)),
    }:
        path = paths[origin.name]
        origin.name = well_formed((path.relative_to(here) if path.is_relative_to(here) else path).as_posix())


def _spellings(recording: Recording) -> list[str]:
    sure = [name for call in recording.calls for name in call] + [each.component for each in recording.series]
    known = ComponentNames((), sure)
    writers = [_writer(template, known) for template in recording.log.templates]
    return (
        sure
        + writers
        + [annotation.component for annotation in recording.annotations if annotation.component]
    )


def _writer(template: LogTemplate, names: ComponentNames) -> str:
    """In a file that several components share, each line names its own."""
    tag, file = template.tag, template.component
    if tag and tag in names and (file not in names or is_generic(file)):
        return tag
    return tag if template.tag_stands_out and is_generic(file) and not is_thread(tag) else file


def _rename(recording: Recording, names: ComponentNames) -> None:
    for template in recording.log.templates:
        template.component = names.of(_writer(template, names))
    calls = {
        (names.of(caller), names.of(callee)): location
        for (caller, callee), location in recording.calls.items()
    }
    recording.calls = {call: location for call, location in calls.items() if call[0] != call[1]}
    pieces = defaultdict(list)
    for series in filter(lambda series: len(series.times), recording.series):
        component = names.of(series.component)
        instance = series.instance or (
            series.component if normalized(component) != normalized(series.component) else ""
        )
        named = replace(
            series, component=component, instance=instance, caller=series.caller and names.of(series.caller)
        )
        pieces[named.key].append(named)
    recording.series = [_as_rate(joined(pieces[key])) for key in sorted(pieces)]


def _as_rate(series: Series) -> Series:
    """A counter only ever rises, so what matters is how fast."""
    rises = np.diff(series.values)
    is_counter = {"total", "count", "sum", "restarts"} & set(words(series.metric))
    least = 3 if series.metric.endswith("_total") else 12  # a few sums may happen to be in rising order
    if (
        not is_counter
        or len(rises) < least
        or np.mean(rises < 0) > 0.05
        or not rises.any()
        or not series.step
    ):
        return series
    rates = replace(series, values=np.r_[0, rises] * series.step / np.r_[1, np.diff(series.times)].clip(1e-3))
    return replace(rates.only(np.flatnonzero(rises >= 0) + 1), metric=f"increase in {series.metric}")


def _warn_of_distant_files(recording: Recording, reported: float, tolerance: float, warn: Warn) -> None:
    """Metrics that miss the incident altogether are most often in another zone."""
    near: dict[str, bool] = defaultdict(bool)
    for series in recording.series:
        near[series.origins[0].name] |= (
            series.times[0] - tolerance <= reported <= series.times[-1] + tolerance
        )
    for name in (name for name, is_near in near.items() if not is_near):
        warn(f"No time in {name} is near the incident. If its times are local, name their zone with --tz.")
