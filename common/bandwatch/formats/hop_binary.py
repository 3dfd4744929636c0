"""The binary modes of hackrf_sweep (`-B`) and soapy_power (`-F soapy_power_bin`): a header, then float32 values."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandwatch.formats.assembly import assemble
from bandwatch.formats.fields import to_decibels
from bandwatch.formats.hop_rows import HACKRF_ROW_HZ
from bandwatch.formats.hops import Hops, is_plausible
from bandwatch.formats.source import Pause, Source
from bandwatch.formats.stamps import is_time
from bandwatch.spectrum import MAX_BINS, Sweep

VALUE_BYTES = 4
HACKRF_RANGE_BYTES = 16  # its length field counts the two frequencies too
Fields = dict[str, float]


def _hackrf_fields(length: int, low_hz: int, high_hz: int) -> Fields | None:
    bins, extra = divmod(length - HACKRF_RANGE_BYTES, VALUE_BYTES)
    if extra or bins < 1 or high_hz - low_hz != HACKRF_ROW_HZ:
        return None
    bin_hz = HACKRF_ROW_HZ / bins
    return {"start_hz": low_hz, "bin_hz": bin_hz, "bins": bins, "dwell_s": 1 / bin_hz, "is_interleaved": True}


def _soapy_fields(
    magic: bytes, time_s: float, end_s: float, low_hz: float, high_hz: float, step_hz: float, samples: int, size: int
) -> Fields | None:
    if magic != b"SDRFF\x02" or size % VALUE_BYTES or not (is_time(time_s) and is_time(end_s) and low_hz < high_hz):
        return None
    times = {"time_s": time_s, "end_s": end_s, "dwell_s": samples / (high_hz - low_hz)}
    return {"start_hz": low_hz - step_hz / 2, "bin_hz": step_hz, "bins": size // VALUE_BYTES} | times


class Records(NamedTuple):
    tool: str
    header: struct.Struct
    fields: Callable[..., Fields | None]

    def parse(self, header: bytes) -> Fields | None:
        fields = self.fields(*self.header.unpack_from(header)) if len(header) >= self.header.size else None
        is_sound = fields and is_plausible(fields["start_hz"], fields["bin_hz"], fields["bins"])
        return fields if fields and is_sound and fields["bins"] <= MAX_BINS else None


HACKRF = Records("hackrf_sweep", struct.Struct("<IQQ"), _hackrf_fields)
SOAPY = Records("soapy_power", struct.Struct("<6s5dQQ2x"), _soapy_fields)


def sniff(head: bytes) -> Records | None:
    return next((records for records in (HACKRF, SOAPY) if records.parse(head)), None)


def read_hop_binary(source: Source, records: Records) -> Iterator[Sweep]:
    """hackrf_sweep's records have no stamps, so its sweeps are numbered as if one second apart."""
    for index, sweep in enumerate(assemble(_hops(source, records))):
        yield replace(sweep, time_s=float(index)) if records is HACKRF else sweep


def _hops(source: Source, records: Records) -> Iterator[Hops | Pause]:
    while header := source.read_fully(records.header.size):
        offset = source.offset - len(header)
        fields = records.parse(header)
        size = VALUE_BYTES * int(fields["bins"]) if fields else 0
        payload = source.read_fully(size)
        if fields is None or len(payload) < size:
            source.damage.add(f"byte {offset:,} onward", "cut off or garbled")
            return
        values = np.frombuffer(payload, "<f4")
        levels = np.where(np.isfinite(values), values, np.float32("nan"))
        is_linear = records is SOAPY and not (levels < 0).any()
        yield Hops.one(to_decibels(levels) if is_linear else levels, **fields)
        yield from source.pauses()
