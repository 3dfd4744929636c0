"""Back-pressure. Past its capacity, the center gives all nodes the same allowance, so the busiest slow down first.

Work is counted in reports of ordinary size. A node that is slowed spools the rest, and one that goes on regardless has
its messages dropped unread and unacknowledged.
"""

import math
from collections import defaultdict

from bandwatch.wire import WINDOW

ORDINARY_BYTES = 4096  # up to here a report's cost hardly depends on its size
HEARTBEAT_BYTES = 512  # these are counted apart, so that a node that is slowed does not seem lost
MAX_BUSY_RATIO = 0.9
BUSY_MEMORY_S = 3.0  # a hiccup is caught up with, and slows nobody
MAX_STORE_LAG_S = 3.0  # nodes send again after 10 s without an answer
TIGHTEN, RELAX = 0.7, 1.15  # each second: shed load quickly, and feel the way back
LEAST_PER_S = 0.2  # any slower, and nodes would drop out of the live verdict
MOST_PER_S = 10 * WINDOW  # twice what a node that waits for its acknowledgements can send


def work_of(size_bytes: int) -> float:
    return max(1.0, size_bytes / ORDINARY_BYTES)


class Pacer:
    def __init__(self) -> None:
        self.allowance_per_s = math.inf
        self._busy_ratio = 0.0
        self._spent: defaultdict[str, float] = defaultdict(float)  # by each key, in the present second
        self._owed: defaultdict[tuple[str, bool], float] = defaultdict(float)  # what time has not yet paid off

    @property
    def is_slowing(self) -> bool:
        return self.allowance_per_s < math.inf

    @property
    def _limit_per_s(self) -> float:
        return min(MOST_PER_S, 2 * self.allowance_per_s)

    def admit(self, key: str, size_bytes: int) -> bool:
        account, work = (key, size_bytes <= HEARTBEAT_BYTES), work_of(size_bytes)
        # A window's worth may have been on its way before the node heard of its allowance.
        if self._owed[account] >= self._limit_per_s + WINDOW:
            return False
        self._owed[account] += work
        self._spent[key] += work
        return True

    def min_interval_s(self, report_bytes: int) -> float:
        work = work_of(report_bytes)
        # A backlog of large reports would pass the limit, though it keeps to its window.
        return work / min(self.allowance_per_s, MOST_PER_S if work > WINDOW / 4 else math.inf)

    def review(self, elapsed_s: float, busy_s: float, store_lag_s: float) -> None:
        """Call this about once a second. `busy_s` is the time for which work was being done, or waited."""
        busiest_per_s = max(self._spent.values(), default=0) / elapsed_s
        self._spent.clear()
        paid = self._limit_per_s * elapsed_s
        self._owed = defaultdict(float, {account: owed - paid for account, owed in self._owed.items() if owed > paid})
        self._busy_ratio += (busy_s / elapsed_s - self._busy_ratio) * min(1.0, elapsed_s / BUSY_MEMORY_S)
        if min(self._busy_ratio, busy_s / elapsed_s) > MAX_BUSY_RATIO or store_lag_s > MAX_STORE_LAG_S:
            self.allowance_per_s = max(LEAST_PER_S, TIGHTEN * min(self.allowance_per_s, busiest_per_s))
        elif self.allowance_per_s > 2 * max(busiest_per_s, 1.0):
            self.allowance_per_s = math.inf
        else:
            self.allowance_per_s *= RELAX
