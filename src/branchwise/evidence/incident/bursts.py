"""What changed in how often things are logged: new errors, and entities that fell silent."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from branchwise.evidence.incident.clock import lasting, shown
from branchwise.evidence.incident.counts import best_split
from branchwise.evidence.incident.entries import Entries, grouped
from branchwise.evidence.incident.findings import SPARK_WIDTH, UNSEEN, Finding, saturating, sparkline
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.messages import ERROR
from branchwise.evidence.incident.names import Names, is_generic
from branchwise.evidence.incident.recording import Floats, Ints, Series, Template
from branchwise.evidence.masking import mask

LONE_ERROR = 0.2  # the strength of an error that is new, but too rare to count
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
    usual, healthy_seconds = np.bincount(healthy.statement, minlength=len(statements)), healthy.seconds
    for number, places in grouped(now.statement):
        statement = statements[number]
        if statement.severity:
            for finding in _bursts(statement, now, places, (float(usual[number]), healthy_seconds), incident):
                yield finding
                yield from _blame(finding, incident.names)


def _bursts(
    statement: Template, now: Entries, places: Ints, healthy: tuple[float, float], incident: Incident
) -> Iterator[Finding]:
    times, first = now.time[places], now.time[0]
    horizons = {now.time[-1]}
    if incident.reported is not None:  # a burst that has ended is diluted by the calm after it
        horizons.add(min(now.time[-1], incident.reported + incident.slack))
    best = {}
    for last in horizons:
        seen = times[times <= last]
        index = np.arange(len(seen), dtype=float)
        events = index + healthy[0], len(seen) - index
        seconds = seen - first + healthy[1], (last - seen).clip(incident.slack / 10)
        if len(seen) and (split := best_split(events, seconds, events[1] > 1, of_trials=False)):
            best[split.strength] = split.index
    is_new = not healthy[0] and times[0] - first + healthy[1] > incident.slack / 5
    if is_new:
        best.setdefault(LONE_ERROR, 0)
    if not best:
        text, spots = _counted(statement, len(times)), (now.spot(places[0]),)
        yield Finding(
            statement.entity, "errors", 0, text, UNSEEN, times[0], spots, caveat="that is its usual rate"
        )
        return
    strength, at = max(best.items())
    before = f"{at + healthy[0]:.0f} in the {lasting(times[at] - first + healthy[1])} before"
    count = len(times) - at
    yield Finding(
        statement.entity,
        "resource" if _EXHAUSTED.search(statement.example) else "errors",
        strength * (1 if statement.severity == ERROR else 0.7),
        f"{_counted(statement, count)}, against {before}",
        times[at] - (times[-1] - times[at]) / count if times[at] - first > incident.slack / 5 else UNSEEN,
        times[at],
        tuple(now.spot(place) for place in dict.fromkeys([places[at], places[-1]])),
        _histogram(times, now),
        message=statement.example,
        requests=now.requests(places[at:]),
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
            strength = saturating(pauses - 3, half_at=4)
            yield Finding(
                entity, "silence", strength, text, times[-1], times[-1], spots, _histogram(times, now)
            )


def logged_series(statements: list[Template], entries: Entries) -> Iterator[Series]:
    """The durations that an entity logs, and how much it logs, as if they had been metrics."""
    log = entries.log
    origins = np.array(log.origins, object)

    def series(entity: str, metric: str, places: Ints, values: Floats) -> Series:
        at = entries.order[places]
        where = np.asarray(log.line)[at], origins[np.asarray(log.origin)[at]]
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
    plain = [
        word for word in mask(statement.example).split() if not re.search(r"\d.*\d.*\d.*\d.*\d|ID:$", word)
    ]
    said = " ".join(word for word in plain if word.strip("[]:").upper() not in ("ERROR", "WARN", "WARNING"))
    return said if len(said) <= 110 else f"{said[:110]}…"


def _histogram(times: Floats, now: Entries) -> str:
    return sparkline(np.histogram(times, SPARK_WIDTH, (now.time[0], now.time[-1] + 1))[0].astype(float))
