"""Fusion goes first.

Python runs one thread at a time, and the fusion thread lets go at most array operations. A thread with a second of
work, such as a scrape of a thousand nodes, would hold up every verdict for that long, however many cores there are.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

SLICE_S = 0.003  # of other work between two turns of fusion, even when that is never idle
PATIENCE_S = 0.05  # a huge round, or a rule that is stuck, does not stop the rest altogether

Item = TypeVar("Item")


class Priority:
    def __init__(self) -> None:
        self._is_idle = threading.Event()
        self._is_idle.set()

    @contextmanager
    def fusing(self) -> Iterator[None]:
        self._is_idle.clear()
        try:
            yield
        finally:
            self._is_idle.set()

    def giving_way(self, items: Iterable[Item]) -> Iterator[Item]:
        """The same items, with a pause between them while fusion has work."""
        until_s = time.monotonic() + SLICE_S
        for item in items:
            yield item
            if time.monotonic() > until_s:
                self._is_idle.wait(PATIENCE_S)
                until_s = time.monotonic() + SLICE_S
