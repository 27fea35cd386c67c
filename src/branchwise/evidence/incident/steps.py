"""Steps that vanished from requests: "B followed A in 29 of 31, and now in 0 of 58"."""

from collections.abc import Iterator

import numpy as np

from branchwise.evidence.incident.counts import best_split
from branchwise.evidence.incident.database import connect
from branchwise.evidence.incident.entries import Entries, grouped
from branchwise.evidence.incident.findings import UNSEEN, Finding, sparkline
from branchwise.evidence.incident.recording import Ints, Template

REGULAR = 0.6  # a step that followed less often than this was never part of the routine
LEAST_SEEN = 3
CUT_OFF = 2.0  # seconds before the end of an export, in which a request may simply be unfinished
NOTHING = -1

_FOLLOWERS = f"""
    SELECT coalesce(lead(entry) OVER (PARTITION BY request ORDER BY entry), {NOTHING}) AS follower
    FROM entries ORDER BY entry
"""


def step_findings(statements: list[Template], now: Entries, healthy: Entries) -> Iterator[Finding]:
    if not len(now.time):
        return
    followers, healthy_followers = (_followers(statements, period) for period in (now, healthy))
    following = np.r_[now.statement, NOTHING][followers]
    usually = {
        step: np.r_[healthy.statement, NOTHING][healthy_followers[places]]
        for step, places in _finished(healthy)
    }
    for step, places in _finished(now):
        past = usually.get(step, np.empty(0, int))
        early = np.r_[past, following[places[: max(LEAST_SEEN, len(places) // 4)]]]
        sequels, counts = np.unique(early[early != NOTHING], return_counts=True)
        for sequel in sequels[counts >= max(LEAST_SEEN, len(early) / 4)]:
            if statements[sequel].severity < 2 and sequel != step:
                missed = following[places] != sequel
                pair = statements[step], statements[sequel]
                yield from _vanished(pair, now, places, followers, missed, past != sequel)


def _followers(statements: list[Template], entries: Entries) -> Ints:
    """The entry that comes next in the same request or, with no request ids, in the same entity."""
    if not len(entries.time):
        return np.empty(0, int)
    _, entity = np.unique([each.entity for each in statements], return_inverse=True)
    request = np.where(entries.trace != 0, entries.trace, -1 - entity[entries.statement])
    with connect() as database:
        database.register("entries", {"entry": np.arange(len(request)), "request": request})
        return np.asarray(database.sql(_FOLLOWERS).fetchnumpy()["follower"])


def _finished(entries: Entries) -> Iterator[tuple[int, Ints]]:
    is_finished = entries.time < entries.time.max(initial=0) - CUT_OFF
    return (
        (step, entries.once_a_request(places)) for step, places in grouped(entries.statement[is_finished])
    )


def _vanished(
    pair: tuple[Template, Template],
    now: Entries,
    places: Ints,
    followers: Ints,
    missed: np.ndarray,
    missed_when_healthy: np.ndarray,
) -> Iterator[Finding]:
    index = np.arange(len(places), dtype=float)
    earlier_misses = np.cumsum(missed) - missed
    misses = earlier_misses + float(missed_when_healthy.sum()), float(missed.sum()) - earlier_misses
    trials = index + len(missed_when_healthy), len(places) - index
    was_regular = (trials[0] >= LEAST_SEEN) & (misses[0] <= (1 - REGULAR) * trials[0])
    split = best_split(misses, trials, missed & was_regular, of_trials=True)
    if not split:
        return
    at, (step, sequel) = split.index, pair
    kept, kept_now = (int(trials[side][at] - misses[side][at]) for side in (0, 1))
    share_missed = misses[1][at] / trials[1][at]
    struck = places[at:][missed[at:]]
    is_traced = bool(now.trace[struck[0]])
    if not is_traced and step.entity == sequel.entity and share_missed < 0.9:
        return  # without request ids, any new line comes between the two
    whose = "" if step.entity == sequel.entity else f"{step.entity}'s "
    text = (
        f'"{sequel.shape}" followed {whose}"{step.shape}" {kept} times in {trials[0][at]:.0f}, '
        f"and now {kept_now} in {trials[1][at]:.0f}"
    )
    intact = places[:at][~missed[:at]][-1:]
    cited = [*intact, *followers[intact], struck[0]]
    yield Finding(
        sequel.entity,
        "step",
        split.strength * min(1, share_missed / 0.85) * (1 if is_traced else 0.6),
        text,
        now.time[places[at - 1]] if at else UNSEEN,
        now.time[places[at]],
        tuple(now.spot(entry) for entry in cited),
        sparkline(1.0 - missed),
        requests=now.requests(struck),
    )
