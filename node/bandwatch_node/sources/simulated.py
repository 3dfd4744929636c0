"""The simulator as a live receiver."""

from collections.abc import Iterator
from dataclasses import replace

from bandwatch.simulate import Receiver, default_scene
from bandwatch.spectrum import Grid, Sweep
from bandwatch_node.sources.pace import beats
from bandwatch_node.sources.source import Source


class Simulated(Source):
    """All simulated receivers share one world. The name of each picks its place, its noise and its flaws."""

    def __init__(self, grid: Grid, name: str, pace_s: float) -> None:
        super().__init__(f"simulator {name}".strip())
        scene = default_scene([(span.start_hz, span.stop_hz) for span in grid.spans])
        self._receiver = Receiver(scene, grid, name or "0")
        self._pace_s = pace_s
        self._hops = int(grid.hop_of_bin[-1]) + 1

    def _sweeps(self) -> Iterator[Sweep]:
        duration_s, dwell_s = (self._pace_s, self._pace_s / self._hops) if self._pace_s else (None, None)
        for _, time_s in beats(self._pace_s, self._closed):
            yield replace(self._receiver.sweep(time_s), duration_s=duration_s, dwell_s=dwell_s)
