"""What every source of sweeps has in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Sweep
from bandwatch_node.sources.calibration import Calibration

TIMEOUT_S = 3.0  # far above any pause of a healthy receiver, even on a busy Pi


class ReceiverError(BandwatchError):
    """The receiver is absent or has failed. Opening it again may work."""


class Finished(ReceiverError):
    """A pipe's command has ended without a complaint."""


class Source(ABC):
    """An open receiver. Iterating waits for each sweep, and raises ReceiverError if the receiver fails."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.calibration_for: Callable[[Grid], Calibration | None] = lambda _: None
        self._closed = threading.Event()

    @abstractmethod
    def _sweeps(self) -> Iterator[Sweep]: ...

    def __iter__(self) -> Iterator[Sweep]:
        try:
            for sweep in self._sweeps():
                if self._closed.is_set():
                    return
                calibration = self.calibration_for(sweep.grid)
                yield calibration.apply(sweep) if calibration else sweep
        except BandwatchError:
            if not self._closed.is_set():
                raise

    def close(self) -> None:
        """Free the receiver, and end the iteration. Any thread may call this, and more than once."""
        self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
