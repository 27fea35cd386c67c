"""What changed in how often things are logged: new errors, and entities that fell silent."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from branchwise.telemetry.component_names import Names, is_generic
from branchwise.telemetry.detectors.findings import SPARK_WIDTH, UNSEEN, Finding, saturating, sparkline
from branchwise.telemetry.detectors.rate_change import Split, best_split
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.logs.messages import ERROR
from branchwise.telemetry.logs.timeline import Entries, grouped
from branchwise.telemetry.recording import Floats, Ints, Series, Template
from branchwise.telemetry.time.clock import lasting, shown

STRAY = 0.65  # the strength of an error too rare to count, when it is the first in a long while
MOST_ONE_OFFS = 8
LONG_ENOUGH = 240  # seconds of a log, to show what bursts and pauses are ordinary
_EXHAUSTED = re.compile(
    r"(?i)out ?of ?memory|\boom|no space left|disk (?:is )?full|too many (?:open|conn|clients)|"
    r"(?:pool|heap|quota|memory)\b.{0,30}(?:exhausted|exceeded|full|limit)|cannot allocate"
)
_CALLED = re.compile(
    r"\b(?:calling|connect(?:ing|ion)? to|reach(?:ing)?|upstream[ =:])\s*(?:the )?([a-z][\w-]+)"
)
_ADDRESS = re.compile(
    r"(?:://|\b(?:to|from|calling|upstream|host)[ =:]+\"?)([a-z][\w-]*[a-z0-9])[\w.-]*:\d{2,5}\b"
)


def error_findings(
    statements: list[Template], now: Entries, healthy: Entries, incident: Incident
) -> Iterator[Finding]:
    usual = np.zeros(len(statements), int)
    for number, places in grouped(healthy.statement):
        usual[number] = len(healthy.once_a_request(places))
    healthy_seconds = healthy.seconds
    for kin in _error_groups(statements, now):
        statement = statements[now.statement[kin[0]]]
        healthy_count = int(usual[np.unique(now.statement[kin])].sum())
        for finding in _Errors(statement, kin, now, healthy_count, healthy_seconds).findings(incident):
            yield finding
            yield from _blame(finding, incident.names)


def _error_groups(statements: list[Template], now: Entries) -> Iterator[Ints]:
    """Each statement's entries. An entity's one-offs are also counted together: their words may be data."""
    one_offs: dict[tuple[str, int], list[Ints]] = defaultdict(list)
    for number, every in grouped(now.statement):
        if severity := statements[number].severity:
            places = now.once_a_request(every)
            rare = one_offs[statements[number].entity, severity]
            rare += [places] * (len(places) <= 2)
            if len(places) > 2 or len(rare) <= MOST_ONE_OFFS:
                yield places
    yield from (np.sort(np.concatenate(rare)) for rare in one_offs.values() if len(rare) >= MOST_ONE_OFFS)


@dataclass(frozen=True, slots=True)
class _Errors:
    statement: Template
    places: Ints
    now: Entries
    healthy_count: int
    healthy_seconds: float

    def findings(self, incident: Incident) -> Iterator[Finding]:
        splits = list(filter(None, (self._split(last, incident.slack) for last in self._horizons(incident))))
        best = max(splits, key=lambda split: split.strength, default=None)
        if best:
            yield self._finding(best, incident.slack)
        clean_for = 0 if self.healthy_count else self._seconds_before(0)
        if clean_for > incident.slack / 5 and (not best or best.strength < STRAY):
            strength = STRAY if clean_for >= 2 * incident.slack else STRAY / 3
            yield replace(self._finding(Split(0, strength), incident.slack), is_stray=True)
        elif not best:
            text, first = _counted(self.statement, len(self.places)), self.places[0]
            times, spots = (UNSEEN, self.now.time[first]), (self.now.spot(first),)
            yield Finding(
                self.statement.entity, "errors", 0, text, *times, spots, caveat="that is its usual rate"
            )

    def _horizons(self, incident: Incident) -> list[float]:
        """The calm after a burst dilutes it, so it is also counted up to a nearer end."""
        end = self.now.time[-1]
        return [end] if incident.reported is None else [end, min(end, incident.reported + incident.slack)]

    def _split(self, last: float, slack: float) -> Split | None:
        times = self.now.time[self.places]
        index = np.flatnonzero(times <= last)
        before = index.astype(np.float64)
        events = before + self.healthy_count, len(index) - before
        seconds = self._seconds_before(index), (last - times[index]).clip(slack / 10)
        return best_split(events, seconds, events[1] > 1, of_trials=False) if len(index) else None

    def _seconds_before(self, index: Any) -> Any:
        return self.now.time[self.places[index]] - self.now.time[0] + self.healthy_seconds

    def _finding(self, split: Split, slack: float) -> Finding:
        statement, now, struck = self.statement, self.now, self.places[split.index :]
        began, ended = now.time[struck[[0, -1]]]
        past = self._seconds_before(split.index)
        before = f"{split.index + self.healthy_count} in the {lasting(past)} before"
        gravity = 1 if statement.severity == ERROR else 0.7 * min(1, past / LONG_ENOUGH) ** 0.5
        return Finding(
            statement.entity,
            "resource" if _EXHAUSTED.search(statement.example) else "errors",
            split.strength * gravity,
            f"{_counted(statement, len(struck))}, against {before}",
            normal_until=began - (ended - began) / len(struck) if began - now.time[0] > slack / 5 else UNSEEN,
            began=began,
            spots=tuple(now.spot(place) for place in dict.fromkeys(struck[[0, -1]])),
            spark=_histogram(now.time[self.places], now),
            spark_times=np.linspace(now.time[0], now.time[-1] + 1, 10 * SPARK_WIDTH),
            message=statement.example,
            requests=now.requests(struck),
        )


def _blame(finding: Finding, names: Names) -> Iterator[Finding]:
    """ "Timeout calling ledger" is evidence against the ledger, even one that has no log here."""
    addressed = [names.of(host) for host in _ADDRESS.findall(finding.message) if host != "localhost"]
    if is_generic(finding.entity):  # a lone log, whose own name says nothing
        addressed += _CALLED.findall(finding.message)
    addressed = [name for name in addressed if name in names or not names.are_given]
    named = [name for name in addressed + names.mentioned_in(finding.message) if name != finding.entity]
    if named and finding.signal == "errors":
        text = f"{finding.entity} names it in {finding.text}"
        yield replace(
            finding, entity=named[0], signal="blame", text=text, witness=finding.entity, requests={}
        )


def silence_findings(statements: list[Template], now: Entries) -> Iterator[Finding]:
    """An entity that wrote steadily, and stopped while the others went on."""
    for entity, places in _by_entity(statements, now):
        times = now.time[places]
        quiet = now.time[-1] - times[-1]
        if len(times) >= 20 and np.ptp(times) >= 60 and (pauses := quiet / max(np.diff(times).max(), 1)) > 3:
            text = f"logged nothing after {shown(times[-1])}, having logged {len(times)} lines until then"
            spots = (now.spot(places[-1]),)
            strength = saturating(pauses - 3, half_at=4) * min(1, np.ptp(times) / LONG_ENOUGH)
            yield Finding(
                entity, "silence", strength, text, times[-1], times[-1], spots, _histogram(times, now)
            )


def logged_series(statements: list[Template], entries: Entries) -> Iterator[Series]:
    """The durations that an entity logs, and how much it logs, as if they had been metrics."""
    log = entries.log
    origins = np.array(log.origins, object)

    def series(entity: str, metric: str, places: Ints, values: Floats) -> Series:
        at = entries.order[places]
        where = np.asarray(log.line)[at], np.zeros_like(at), origins[np.asarray(log.origin)[at]]
        return Series(entity, metric, entries.time[places], values, *where)

    routine = np.array([not statement.severity for statement in statements], bool)
    for entity, places in _by_entity(statements, entries):
        durations = np.asarray(log.duration)[entries.order[places]].astype(float)
        if (timed := np.isfinite(durations)).sum() >= 10:
            yield series(entity, "logged latency (ms)", places[timed], durations[timed])
        requests = places[timed | routine[entries.statement[places]]]
        _, first, counts = np.unique(entries.time[requests] // 60, return_index=True, return_counts=True)
        if len(counts) >= 8:  # the first minute and the last are partial
            yield series(
                entity, "logged requests a minute", requests[first[1:-1]], counts[1:-1].astype(float)
            )


def _by_entity(statements: list[Template], entries: Entries) -> Iterator[tuple[str, Ints]]:
    names, entity = np.unique([each.entity for each in statements], return_inverse=True)
    return ((str(names[number]), places) for number, places in grouped(entity[entries.statement]))


def _counted(statement: Template, count: int) -> str:
    level = "error" if statement.severity == ERROR else "warning"
    return f'{count} {level}{"s" * (count > 1)} "{_gist(statement)}"'


def _gist(statement: Template) -> str:
    """The message without the ids that lead it."""
    plain = [word for word in statement.example.split() if not re.search(r"\d.*\d.*\d.*\d.*\d|ID:$", word)]
    said = " ".join(word for word in plain if word.strip("[]:").upper() not in ("ERROR", "WARN", "WARNING"))
    said = said.lstrip("]: ")
    return said if len(said) <= 110 else f"{said[:110]}…"


def _histogram(times: Floats, now: Entries) -> str:
    return sparkline(np.histogram(times, SPARK_WIDTH, (now.time[0], now.time[-1] + 1))[0].astype(float))
