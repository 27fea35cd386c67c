"""Tells when a deadline is about to leave too little time for one linear pass."""

import time

from branchwise.search.meter import Meter

PASS_SHARE = 0.3  # of the time allowed: the most that is kept for the pass
MOST_GROWTH = 4  # from one round to the next: more than this was a hiccup, not a trend


class DeadlineWatch:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._round_began: float | None = None
        self._last_round = 0.0

    def is_short(self, steps_left: float) -> bool:
        """Asked before each round: whether the pass would no longer fit after it."""
        now = time.monotonic()
        began, self._round_began = self._round_began, now
        if began is None:
            return False
        previous, self._last_round = self._last_round, now - began
        growth = min(max(self._last_round / previous, 1), MOST_GROWTH) if previous else 1
        for_pass = min(steps_left * self._last_round, PASS_SHARE * (self._meter.budget.seconds or 0))
        return steps_left > 1 and self._meter.deadline - now < growth * self._last_round + for_pass
