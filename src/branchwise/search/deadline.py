"""Predicts when a search must switch to one greedy pass in order to meet its deadline."""

import time

from branchwise.search.meter import Meter

PASS_SHARE = 0.3  # the largest share of the time limit that is kept for that pass
MOST_GROWTH = 4  # cap on the predicted growth in time from one round to the next


class DeadlineWatch:
    """Times the rounds of a search, and extrapolates the next one."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._round_began: float | None = None
        self._last_round = 0.0

    def is_short(self, steps_left: float) -> bool:
        """Return whether another round would leave too little time for the pass. Call it before each."""
        now = time.monotonic()
        began, self._round_began = self._round_began, now
        if began is None:
            return False
        previous, self._last_round = self._last_round, now - began
        growth = min(max(self._last_round / previous, 1), MOST_GROWTH) if previous else 1
        for_pass = min(steps_left * self._last_round, PASS_SHARE * (self._meter.budget.seconds or 0))
        return steps_left > 1 and self._meter.deadline - now < growth * self._last_round + for_pass
