"""Waiting longer after each failure."""

import random


class Backoff:
    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s

    def next_wait_s(self) -> float:
        wait_s, self._next_s = self._next_s, min(2 * self._next_s, self._longest_s)
        return wait_s * random.uniform(0.5, 1.0)  # so that a fleet does not return in step

    def reset(self) -> None:
        self._next_s = self._first_s
