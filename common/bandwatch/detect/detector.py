"""The detector that files, scans and nodes share: it runs a method, and never lets a doubtful bin pass as free."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandwatch.detect.bands import measure_bands
from bandwatch.detect.custom import Custom
from bandwatch.detect.model import UNTRAINED, Model
from bandwatch.detect.overload import clipping_signals
from bandwatch.detect.silence import dead_bins
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision, Grid, Status, Sweep

# A method that takes a model gets what was learned as a second argument of `detect`.
METHODS = {
    "auto": "bandwatch.detect.channels:AutoWithChannels",
    "kmeans": "bandwatch.detect.paper.methods:KMeans",
    "nn": "bandwatch.detect.paper.methods:Neural",
    "nn-em": "bandwatch.detect.paper.methods:NeuralEM",
    "fixed": "bandwatch.detect.paper.methods:Fixed",
}
REMEMBERED_GRIDS = 8  # a file may switch between a few ranges, and each has a floor of its own
MAX_LEVEL_DB = 1000.0  # beyond any receiver's scale: such a number is damage


def _method_class(name: str) -> Callable[..., Any]:
    if ":" in name:
        return partial(Custom, name)
    if name not in METHODS:
        raise BandwatchError(f"no method is called {name!r}: use {', '.join(METHODS)} or package.module:Class")
    return pkgutil.resolve_name(METHODS[name])


class Detector:
    """Decides which bins of each sweep are occupied, free or unknown. Give it one receiver's sweeps, in order.

    `method` is the model's if there is a model, and else `auto`. `model` is a Model or its file.
    `ignore` holds (start_hz, stop_hz) ranges to leave unknown. Other keywords are settings of the method.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        model: Model | str | Path | None = None,
        ignore: Iterable[tuple[float, float]] = (),
        **settings: Any,
    ) -> None:
        model = Model.load(model) if isinstance(model, str | Path) else model
        name = method or (model.method if model else "auto")
        self.method = name if ":" in name else name.lower()
        self._ignore = tuple(ignore)
        self._new_method = partial(_method_class(self.method), **settings)
        try:
            self._new_method()
        except TypeError as error:
            raise BandwatchError(f"cannot set up the method {self.method}: {error}") from error
        self._for_grid = lru_cache(REMEMBERED_GRIDS)(self._start_grid)
        self.use_model(model)

    def use_model(self, model: Model | None) -> None:
        """Run this model, or none, from the next sweep on. What the method knows of the floor stays."""
        if model and model.method != self.method:
            raise BandwatchError(f"model {model.version} is for the method {model.method}, not {self.method}")
        self._model = model

    @property
    def model_version(self) -> str:
        return self._model.version if self._model else UNTRAINED

    def _start_grid(self, grid: Grid) -> tuple[Any, np.ndarray]:
        status = np.zeros(grid.bins, np.uint8)
        for start_hz, stop_hz in self._ignore:
            status[grid.touching(start_hz, stop_hz)] = Status.IGNORED
        return self._new_method(), status

    def detect(self, sweep: Sweep | ArrayLike) -> Decision:
        """Decide on the next sweep. A plain array of levels in dB counts as bins of 1 Hz from 0 Hz."""
        if not isinstance(sweep, Sweep):
            sweep = Sweep.from_array(sweep)
        method, ignored = self._for_grid(sweep.grid)
        status = ignored.copy() if sweep.flags is None else np.where(ignored, ignored, sweep.flags)
        is_level = np.abs(sweep.power_db) < MAX_LEVEL_DB
        if (is_dead := dead_bins(sweep)) is not None:
            is_level &= ~is_dead
        if not is_level.all():
            sweep = replace(sweep, power_db=np.where(is_level, sweep.power_db, np.nan))
            status[~is_level & ((status == 0) | (status == Status.OVERLOAD))] = Status.MISSING

        is_usable = status == 0
        usable = replace(sweep, power_db=np.where(is_usable, sweep.power_db, np.nan)) if status.any() else sweep
        estimate = method.detect(usable, self._model.learned) if self._model else method.detect(usable)
        probability, floor_db, spread_db, floor_jump_db, spurs = estimate
        status[is_usable & (probability > 0.5)] = Status.OCCUPIED
        status[is_usable & np.isnan(probability)] = Status.NO_FLOOR
        if spurs is not None:
            status[is_usable & spurs] = Status.SPUR
        if sweep.flags is not None and (is_overloaded := status == Status.OVERLOAD.value).any():
            is_clipping, floor_db = clipping_signals(sweep, is_overloaded, floor_db)
            status[is_clipping] = Status.OCCUPIED
            probability = np.where(is_clipping, 1.0, probability)

        bands = measure_bands(sweep, status == Status.OCCUPIED.value, probability, floor_db, spread_db)
        return Decision(sweep, status, bands, floor_db, spread_db, self.method, self.model_version, floor_jump_db)
