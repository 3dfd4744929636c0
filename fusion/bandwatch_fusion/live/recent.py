"""The last sweeps of a node or a zone, for the waterfall."""

from collections import deque
from collections.abc import Iterator

from bandwatch.spectrum import Decision
from bandwatch.wire import unpack_decision

MAX_SWEEPS = 240
TOTAL_BYTES = 96 << 20  # for all nodes and zones together: 1,000 nodes keep about 35 sweeps each


class RecentSweeps:
    """They stay packed as on the wire, in a tenth of the memory, until somebody looks."""

    def __init__(self) -> None:
        self.max_bytes = TOTAL_BYTES
        self._sweeps: deque[tuple[float, bytes]] = deque()

    def add(self, time_s: float, packed: bytes) -> None:
        if self._sweeps and time_s < self._sweeps[-1][0]:
            self._sweeps.clear()  # the clock was set back
        self._sweeps.append((time_s, packed))
        while len(self._sweeps) > max(1, min(MAX_SWEEPS, self.max_bytes // len(packed))):
            self._sweeps.popleft()

    def last(self, count: int, after_s: float | None) -> Iterator[Decision]:
        """Oldest first. Any thread may ask."""
        sweeps = list(self._sweeps.copy())[-count:]
        # A time from the future means that the clock was set back since the asker last looked.
        if after_s is not None and sweeps and after_s <= sweeps[-1][0] + 1:
            sweeps = [sweep for sweep in sweeps if sweep[0] > after_s]
        return (unpack_decision(packed, time_s) for time_s, packed in sweeps)
