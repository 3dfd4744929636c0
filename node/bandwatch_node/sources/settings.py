"""What the user may say about a receiver."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

from bandwatch.config import Hertz, Seconds, Settings
from bandwatch.dsp.hops import SAMPLE_RATE_HZ
from bandwatch.errors import BandwatchError

SOURCES = "rtlsdr, rtlsdr:SERIAL, rtl_tcp://HOST:PORT, sim, replay:FILE, pipe:COMMAND or - (standard input)"
_SOURCE = re.compile(r"(rtlsdr|sim)(:.+)?|rtl_tcp://.+|(replay|pipe):\s*\S.*|-", re.IGNORECASE | re.DOTALL)
_DIRECT_SAMPLING_NAMES = {"false": "off", "0": "off", "1": "i", "2": "q"}  # the numbers are those of librtlsdr
RTL_TCP_PORT = 1234
MAX_PPM = 488  # the demodulator's register holds no more


def _parse_gain(gain: Any) -> Any:
    text = str(gain).lower().removesuffix("db").strip()
    return None if gain is None or text == "auto" else text


def _parse_ppm(ppm: Any) -> int:
    """Tools that measure a crystal give fractions, and the dongle takes none."""
    try:
        return round(float(str(ppm).lower().removesuffix("ppm")))
    except (ValueError, OverflowError):
        raise BandwatchError(f"{ppm!r} is not a number such as -31") from None


def _parse_direct_sampling(mode: Any) -> str:
    return _DIRECT_SAMPLING_NAMES.get(str(mode).lower(), str(mode).lower())


def _parse_server(url: str) -> tuple[str, int]:
    with suppress(ValueError):
        address = urlsplit("//" + url.partition("://")[2])
        if address.hostname:
            return address.hostname, RTL_TCP_PORT if address.port is None else address.port
    raise BandwatchError(f"{url!r} is not an address such as rtl_tcp://192.168.1.5:1234")


class SourceSettings(Settings):
    """Durations are in seconds. Where one is None, the source knows best."""

    source: str = "rtlsdr"
    gain: Annotated[Annotated[float, Field(ge=-10, le=60)] | None, BeforeValidator(_parse_gain)] = None  # dB
    ppm: Annotated[int, BeforeValidator(_parse_ppm)] = Field(0, ge=-MAX_PPM, le=MAX_PPM)
    bias_tee: bool = False
    direct_sampling: Annotated[Literal["off", "i", "q"], BeforeValidator(_parse_direct_sampling)] = "off"
    sample_rate: Hertz = Field(SAMPLE_RATE_HZ, ge=1e6, le=3.2e6)  # the most: the hop plan may take a little less
    dwell: Annotated[Seconds, Field(ge=0.001, le=2)] | None = None  # a capture is held in memory
    settle: Annotated[Seconds, Field(le=5)] | None = None
    timeout: Annotated[Seconds, Field(gt=0, le=86400)] | None = None
    pace: Seconds = Field(0.25, le=3600)

    @field_validator("source")
    @classmethod
    def _check_source(cls, source: str) -> str:
        spelt = re.sub(r"(?i)^rtl[-_ ]?tcp", "rtl_tcp", re.sub(r"(?i)^rtl[-_ ]?sdr", "rtlsdr", source.strip()))
        if not _SOURCE.fullmatch(spelt):
            raise BandwatchError(f"{source!r} is not one of {SOURCES}")
        if spelt.startswith("rtl_tcp"):
            _parse_server(spelt)
        return spelt

    @property
    def kind(self) -> str:
        return self.source.partition(":")[0].lower()

    @property
    def target(self) -> str:
        """What follows the kind: a serial, an address, a name, a path or a command."""
        return self.source.partition(":")[2].strip()

    @property
    def server(self) -> tuple[str, int]:
        """The host and port of rtl_tcp."""
        return _parse_server(self.source)

    @property
    def follows_ranges(self) -> bool:
        """Whether the source tunes where it is told. Recordings and pipes bring their own frequencies."""
        return self.kind in ("rtlsdr", "rtl_tcp", "sim")
