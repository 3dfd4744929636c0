"""What a receiver shows with no antenna, kept in a file and taken out of its sweeps.

Only the passband's shape is subtracted, and that averages zero, so levels stay on the receiver's own scale. Spurs are
marked and never subtracted: they waver too much for what remains to be trusted.
"""

import hashlib
import json
import logging
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bandwatch.config import Settings, validate
from bandwatch.errors import BandwatchError
from bandwatch.files import write_whole
from bandwatch.spectrum import Floats, Grid, Span, Status, Sweep
from bandwatch_node.kept import state_folder
from bandwatch_node.sources.settings import SourceSettings

VERSION = 1
MAX_FILE_BYTES = 16 << 20  # a million bins in one hop
# Tuners and antennas move a spur by a few dB. A bin that holds more than this multiple of it holds a signal too.
SPUR_LEEWAY = 4.0
DROWNED_SHARE = 0.02  # a spur that adds under 0.1 dB to what is around it cannot be mistaken for anything

log = logging.getLogger(__name__)

Level = Annotated[float, Field(ge=-300, le=300)]


class Spur(NamedTuple):
    first_bin: int
    last_bin: int
    power_db: Level  # of its strongest bin, without the noise


class Calibration(Settings):
    version: int = VERSION
    time: str
    receiver: str
    gain_db: float | None
    spans: tuple[Span, ...]
    floor_db: Level  # the mean over all bins
    passbands_db: tuple[tuple[Level, ...], ...]  # for each span, the shape of one hop
    spurs: tuple[Spur, ...]

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        hops_fit = [len(shape) for shape in self.passbands_db] == [span.hop_bins or span.bins for span in self.spans]
        bins = self.grid.bins
        if not (hops_fit and all(0 <= spur.first_bin <= spur.last_bin < bins for spur in self.spurs)):
            raise BandwatchError("its levels do not fit its frequencies")
        return self

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.spans)

    @cached_property
    def shape_db(self) -> Floats:
        shapes_db = [np.resize(shape, span.bins) for shape, span in zip(self.passbands_db, self.spans, strict=True)]
        return np.concatenate(shapes_db).astype(np.float32)

    def apply(self, sweep: Sweep) -> Sweep:
        """The sweep with a flat passband and its spurs marked, or as it was if this is for another gain."""
        if sweep.gain_db != self.gain_db:
            _warn_once(f"the calibration is not used, as it is for a gain of {self.gain_db} dB and not {sweep.gain_db}")
            return sweep
        power_db = sweep.power_db - self.shape_db
        flags = np.zeros(self.grid.bins, np.uint8) if sweep.flags is None else sweep.flags.copy()
        for spur in self.spurs:
            if _explains(spur, power_db):
                marks = flags[spur.first_bin : spur.last_bin + 1]
                marks[marks == 0] = Status.SPUR
        return replace(sweep, power_db=power_db, flags=flags)

    def save(self) -> Path:
        """Replace the calibration of this receiver and grid, and no other."""
        path = _path(self.receiver, self.grid)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, self.model_dump_json().encode())
        return path

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
            content = json.loads(path.read_bytes())
            is_newer = content["version"] > VERSION
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise BandwatchError(f"cannot read the calibration {path}: {error}") from error
        if is_newer:
            raise BandwatchError(f"the calibration {path} is from a newer bandwatch")
        return validate(content, cls, str(path))


def _explains(spur: Spur, power_db: Floats) -> bool:
    """Whether the spur matters beside what is around it now, and could account for what stands out there."""
    power = 10 ** (power_db[max(0, spur.first_bin - 1) : spur.last_bin + 2].astype(float) / 10)
    around, own = min(power[0], power[-1]), 10 ** (spur.power_db / 10)
    return not (own < DROWNED_SHARE * around or power.max() - around > SPUR_LEEWAY * own + around)


def calibration_folder() -> Path:
    return state_folder() / "calibrations"


def _path(receiver: str, grid: Grid) -> Path:
    spans = ";".join(f"{start_hz:.3f},{bin_hz:.3f},{bins},{hop}" for start_hz, bin_hz, bins, hop in grid.spans)
    return calibration_folder() / f"{hashlib.sha256(f'{receiver};{spans}'.encode()).hexdigest()[:16]}.json"


def receiver_key(settings: SourceSettings, name: str) -> str:
    """All that shapes a receiver's floor, beside its gain and its grid."""
    return f"{name}, {settings.sample_rate:.0f} S/s, {settings.ppm} ppm, direct sampling {settings.direct_sampling}"


def find_calibration(receiver: str, grid: Grid) -> Calibration | None:
    """A calibration is optional, so a file that cannot be used costs a warning and no more."""
    if not (path := _path(receiver, grid)).exists():
        return None
    try:
        calibration = Calibration.load(path)
    except BandwatchError as error:
        _warn_once(f"{error}; going on without it")
        return None
    return calibration if calibration.grid == grid else None


@lru_cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
