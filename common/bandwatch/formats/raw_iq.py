"""IQ samples with no header. Their centre and rate come from the file's name or from options."""

import re
from collections.abc import Iterator

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats.iq import Capture, IqCutter
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.source import Source
from bandwatch.spectrum import Sweep
from bandwatch.units import parse_hz

# The endings that rtl_433, GNU Radio, UHD, Gqrx and Universal Radio Hacker use.
ENDINGS = {
    "cu8": ("cu8", "complex16u"),
    "cs8": ("cs8", "ci8", "sc8", "complex16s"),
    "cs16": ("cs16", "ci16", "sc16", "complex32s"),
    "cf32": ("cf32", "fc32", "cfile", "complex", "fc.raw"),
}
MIN_SNIFFED_BYTES = 1024
MAX_RATE_HZ = 62e6  # no common receiver samples faster, so a larger number in a name is a frequency
_QUANTITY = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([kmg]?)(hz|sps|s/s|)(?![a-z\d])")
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc")


def format_by_name(name: str) -> str | None:
    name = name.lower().removesuffix(".gz")
    return next((key for key, ends in ENDINGS.items() if any(re.search(rf"[._]{end}$", name) for end in ends)), None)


@np.errstate(all="ignore")
def format_by_content(head: bytes) -> str | None:
    """Samples gather round their zero, which each format stores in its own way. It is None where that is not plain."""
    if len(head) < MIN_SNIFFED_BYTES:
        return None
    floats = abs(np.frombuffer(head, "<f4", len(head) // 4))
    if floats.any() and (((floats > 1e-12) & (floats < 1e5)) | (floats == 0)).mean() > 0.999:
        return "cf32"
    signed = np.frombuffer(head, np.int8, len(head) // 2 * 2)
    even, odd = abs(signed.reshape(-1, 2) + 0.5).mean(axis=0)  # 64 for random bytes
    if min(even, odd) > 80:
        return "cu8"
    if odd < even / 2:
        return "cs16"
    return "cs8" if max(even, odd) < min(48, 1.25 * min(even, odd)) and floats.any() else None


def tuning_by_name(name: str) -> tuple[float | None, float | None]:
    """The centre and the rate in names such as `g001_433.92M_250k.cu8` and `433.92MHz_2Msps.cs16`."""
    if gqrx := _GQRX.search(name):
        return float(gqrx[1]), float(gqrx[2])
    centres_hz: list[float] = []
    rates_hz: list[float] = []
    for number, prefix, unit in _QUANTITY.findall(name.lower()):
        if prefix or unit:
            hz = parse_hz(number + prefix)
            is_rate = "s" in unit or (hz <= MAX_RATE_HZ and (bool(centres_hz) or (prefix, unit) == ("k", "")))
            (rates_hz if is_rate else centres_hz).append(hz)
    return (centres_hz[0] if len(centres_hz) == 1 else None), (rates_hz[0] if len(rates_hz) == 1 else None)


def read_raw_iq(source: Source, name: str, sample_format: str, options: ReadOptions) -> Iterator[Sweep]:
    named_centre_hz, named_rate_hz = tuning_by_name(name)
    centre_hz = named_centre_hz if options.centre_hz is None else options.centre_hz
    rate_hz = options.sample_rate_hz or named_rate_hz
    if centre_hz is None or not rate_hz:
        needed = " and ".join(["--frequency"] * (centre_hz is None) + ["--sample-rate"] * (not rate_hz))
        raise BandwatchError(f"raw IQ needs {needed}, or a name such as capture_433.92M_250k.{sample_format}")
    return IqCutter(sample_format, rate_hz, options).sweeps(source, [Capture(centre_hz)])
