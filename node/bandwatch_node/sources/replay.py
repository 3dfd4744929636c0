"""A recording played in a loop, as if it were happening now."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.formats import read
from bandwatch.spectrum import Sweep
from bandwatch_node.sources.pace import beats
from bandwatch_node.sources.source import Source

# The loop is held in memory: these keep it to about 16 MB, and the start to a second or so.
MAX_LEVELS = 4_000_000
MAX_SWEEPS = 10_000

log = logging.getLogger(__name__)


class Replay(Source):
    """The clock picks the sweep, so processes that replay one file agree whenever they were started."""

    def __init__(self, path: Path, pace_s: float) -> None:
        super().__init__(f"replay of {path.name}")
        self._pace_s = pace_s
        self._loop: list[Sweep] = []
        levels = 0
        try:
            with read(path) as recording:
                for sweep in recording:
                    if levels >= MAX_LEVELS or len(self._loop) == MAX_SWEEPS:
                        log.warning("%s is long: only its first %d sweeps are replayed", path, len(self._loop))
                        break
                    self._loop.append(sweep)
                    levels += sweep.grid.bins
        except OSError as error:
            raise BandwatchError(f"cannot read {path}: {error.strerror}") from error

    def _sweeps(self) -> Iterator[Sweep]:
        for number, time_s in beats(self._pace_s, self._closed):
            sweep = self._loop[number % len(self._loop)]
            yield replace(sweep, time_s=time_s, duration_s=self._pace_s or None, dwell_s=None)
