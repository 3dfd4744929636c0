"""A beat that separate processes share without talking, because it is cut from the wall clock."""

import itertools
import time
from collections.abc import Iterator
from threading import Event


def beats(pace_s: float, stop: Event) -> Iterator[tuple[int, float]]:
    """The number and start time of each period, as it ends. Missed ones are skipped. A pace of 0 never waits."""
    if not pace_s:
        yield from ((number, time.time()) for number in itertools.count())
    last = None
    while True:
        running, elapsed_s = divmod(time.time(), pace_s)
        if running != last:
            last = running
            yield int(running) - 1, (running - 1) * pace_s
        elif stop.wait(pace_s - elapsed_s):
            return
