"""How IQ samples are stored, and whether they clipped. Samples are interleaved, I then Q."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import BandwatchError

Raw = bytes | bytearray | memoryview | NDArray[Any]

# Converters with fewer bits than the file's integers clip at their own full scale.
CONVERTER_BITS = (8, 12, 14, 16, 24, 32)
RAIL_TOLERANCE = 0.01  # rails are 127, 127.5 or 128 by the maker's habit
# Noise that touches a rail now and then harms nothing. A clipped packet stays there, however short it is.
CLIPPED_VALUES, CLIPPED_WITHIN_VALUES = 12, 256
CLIPPED_SHARE = 0.005  # of a noise-like signal: its splatter is then about 30 dB under it


class SampleFormat(NamedTuple):
    dtype: np.dtype[Any]  # of I or Q alone
    zero: float
    full_scale: float

    @property
    def sample_bytes(self) -> int:
        return 2 * self.dtype.itemsize

    @property
    def rails(self) -> list[float]:
        """The distances from zero at which a receiver may have clipped."""
        if self.dtype.kind == "f":
            return [self.full_scale]
        return [2.0 ** (bits - 1) for bits in CONVERTER_BITS if bits <= 8 * self.dtype.itemsize]


@cache
def parse_sample_format(name: str) -> SampleFormat:
    """Read `cu8`, `cs8`, `cs16`, `cf32`, or any of SigMF's complex types, such as `ci16_be`."""
    match = re.fullmatch(r"c(?:([usi])(8|16|32)|f(32|64))(_le|_be)?", name.lower())
    if not match:
        raise BandwatchError(f"{name!r} is not a format of complex samples, such as cu8, cs8, cs16 or cf32")
    kind, bits = (match[1] or "f").replace("s", "i"), int(match[2] or match[3])
    dtype = np.dtype(f"{'>' if match[4] == '_be' else '<'}{kind}{bits // 8}")
    if kind == "u":
        return SampleFormat(dtype, (2**bits - 1) / 2, (2**bits - 1) / 2)
    return SampleFormat(dtype, 0.0, 1.0 if kind == "f" else 2.0 ** (bits - 1))


def is_clipped(raw: Raw, sample_format: str = "cu8") -> bool:
    """Whether the samples sit at a converter's limit often enough to splatter."""
    return bool(clipped_extent(raw, sample_format))


def clipped_extent(raw: Raw, sample_format: str) -> list[int]:
    """The first and the last sample of the clipping, or nothing."""
    stored = parse_sample_format(sample_format)
    values = np.frombuffer(raw, stored.dtype)
    if not values.size:
        return []
    lowest, highest = values.min(), values.max()
    reach = max(stored.zero - float(lowest), float(highest) - stored.zero)
    rail = next((rail for rail in stored.rails if abs(reach / rail - 1) <= RAIL_TOLERANCE), None)
    if rail is None:
        return []
    extremes = [end for end in (lowest, highest) if abs(float(end) - stored.zero) >= rail * (1 - 2 * RAIL_TOLERANCE)]
    at_rail = np.flatnonzero((values == extremes[0]) | (values == extremes[-1]))
    if len(at_rail) <= CLIPPED_VALUES:
        return []
    if len(at_rail) <= CLIPPED_SHARE * len(values):
        firsts, lasts = at_rail[:-CLIPPED_VALUES], at_rail[CLIPPED_VALUES:]
        is_dense = lasts - firsts < CLIPPED_WITHIN_VALUES
        at_rail = np.concatenate([firsts[is_dense], lasts[is_dense]])
    return [int(at_rail[0]) // 2, int(at_rail[-1]) // 2] if at_rail.size else []
