"""What a band plan holds. The models have the shape of the TOML file."""

from collections import Counter
from functools import cached_property
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from bandwatch.config import Hertz, Name, RangeHz, Settings
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import EDGE_TOLERANCE_HZ, MAX_HZ
from bandwatch.units import format_hz

MAX_CHANNELS = 20_000  # the airband in steps of 8.33 kHz has 2,280
MAX_BANDS = 2_000  # a national table of allocations has several hundred
MAX_WIDTH_IN_CHANNELS = 3  # a strong signal's skirts reach into the next channels; anything wider has the band's name
LEAST_WIDTH_HZ = 1000  # a number under this was surely meant in kHz or MHz


def _check_width(width_hz: float) -> float:
    if not LEAST_WIDTH_HZ <= width_hz < MAX_HZ:
        raise BandwatchError(f"{format_hz(width_hz)} is no channel's width: check the unit, as in '200k'")
    return width_hz


Width = Annotated[Hertz, AfterValidator(_check_width)]


class Channel(NamedTuple):
    band: str
    name: str
    start_hz: float
    stop_hz: float

    @property
    def centre_hz(self) -> float:
        return (self.start_hz + self.stop_hz) / 2

    @property
    def width_hz(self) -> float:
        return self.stop_hz - self.start_hz


class Raster(Settings):
    """Evenly spaced channels, as many as fit in the band."""

    spacing: Width
    width: Width | None = None  # by default the spacing
    first_centre: Hertz | None = None  # by default the first channel starts where the band does
    first_number: int | None = None  # without one, channels are named by their centre in MHz


class NamedChannel(Settings):
    name: Name
    centre: Hertz
    width: Width


class PlanBand(Settings):
    name: Name
    range: RangeHz
    raster: Raster | None = None
    channels: tuple[NamedChannel, ...] = ()
    whole_channels: bool = False  # as with TV: when part of a channel is in use, none of it is free

    @property
    def start_hz(self) -> float:
        return self.range[0]

    @property
    def stop_hz(self) -> float:
        return self.range[1]

    @cached_property
    def all_channels(self) -> tuple[Channel, ...]:
        """The raster's channels and the listed ones, ascending."""
        listed = [self._channel(entry.name, entry.centre, entry.width) for entry in self.channels]
        return tuple(sorted(listed + self._raster_channels(), key=lambda channel: channel.centre_hz))

    def _channel(self, name: str, centre_hz: float, width_hz: float) -> Channel:
        return Channel(self.name, name, centre_hz - width_hz / 2, centre_hz + width_hz / 2)

    def _raster_channels(self) -> list[Channel]:
        if not (raster := self.raster):
            return []
        width_hz = raster.width or raster.spacing
        first_hz = raster.first_centre or self.start_hz + width_hz / 2
        count = int((self.stop_hz + EDGE_TOLERANCE_HZ - width_hz / 2 - first_hz) // raster.spacing) + 1
        if not 0 < count <= MAX_CHANNELS:
            raise BandwatchError(f"the raster gives {max(count, 0):,} channels, not 1 to {MAX_CHANNELS:,}: check units")
        channels = []
        for index in range(count):
            centre_hz = first_hz + index * raster.spacing
            name = f"{centre_hz / 1e6:.10g}" if raster.first_number is None else str(raster.first_number + index)
            channels.append(self._channel(name, centre_hz, width_hz))
        return channels

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        for channel in self.all_channels:
            if not self.start_hz <= channel.centre_hz <= self.stop_hz:
                raise BandwatchError(f"channel {channel.name} at {format_hz(channel.centre_hz)} is outside the range")
        _require_distinct([channel.name for channel in self.all_channels], "channels")
        return self


class BandPlan(Settings):
    name: str = ""
    bands: Annotated[tuple[PlanBand, ...], Field(max_length=MAX_BANDS)] = ()
    ignore: tuple[RangeHz, ...] = ()

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for band in self.bands for channel in band.all_channels)

    def name_at(self, start_hz: float, stop_hz: float) -> str:
        """The narrowest band that holds the middle of a range, with the channel that the range fits best."""
        centre_hz, width_hz = (start_hz + stop_hz) / 2, stop_hz - start_hz
        bands = [band for band in self.bands if band.start_hz <= centre_hz < band.stop_hz]
        channels = [
            channel
            for band in bands
            for channel in band.all_channels
            if channel.start_hz <= centre_hz < channel.stop_hz and width_hz <= MAX_WIDTH_IN_CHANNELS * channel.width_hz
        ]
        if channels:
            best = min(channels, key=lambda channel: abs(channel.start_hz - start_hz) + abs(channel.stop_hz - stop_hz))
            return f"{best.band} {best.name}"
        return min(bands, key=lambda band: band.stop_hz - band.start_hz).name if bands else ""

    @model_validator(mode="after")
    def _check_bands(self) -> Self:
        if len(self.channels) > MAX_CHANNELS:
            raise BandwatchError(f"{len(self.channels):,} channels are more than the limit of {MAX_CHANNELS:,}")
        _require_distinct([band.name for band in self.bands], "bands")
        return self


def _require_distinct(names: list[str], things: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise BandwatchError(f"{count} {things} are called {name!r}: give each its own name")
