"""What the user may say about a receiver."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from bandwatch.config import Hertz, Seconds, Settings
from bandwatch.dsp.hops import SAMPLE_RATE_HZ
from bandwatch.errors import BandwatchError

SOURCES = "rtlsdr, rtlsdr:SERIAL, rtl_tcp://HOST:PORT, sim, replay:FILE, pipe:COMMAND or - (standard input)"
_SOURCE = re.compile(r"(rtlsdr|sim)(:.+)?|rtl_tcp://.+|(replay|pipe):\s*\S.*|-", re.IGNORECASE | re.DOTALL)


def _parse_gain(gain: Any) -> Any:
    text = str(gain).lower().removesuffix("db").strip()
    return None if gain is None or text == "auto" else text


class SourceSettings(Settings):
    """Durations are in seconds. Where one is None, the source knows best."""

    source: str = "rtlsdr"
    gain: Annotated[Annotated[float, Field(ge=-10, le=60)] | None, BeforeValidator(_parse_gain)] = None  # dB
    ppm: int = Field(0, ge=-488, le=488)  # the demodulator's register holds no more
    bias_tee: bool = False
    direct_sampling: Annotated[Literal["off", "i", "q"], BeforeValidator(lambda text: str(text).lower())] = "off"
    sample_rate: Hertz = Field(SAMPLE_RATE_HZ, ge=1e6, le=3.2e6)  # the most: the hop plan may take a little less
    dwell: Annotated[Seconds, Field(ge=0.001, le=2)] | None = None  # a capture is held in memory
    settle: Annotated[Seconds, Field(le=5)] | None = None
    timeout: Annotated[Seconds, Field(gt=0, le=86400)] | None = None
    pace: Seconds = Field(0.25, le=3600)
    calibration: Path | None = None

    @field_validator("source")
    @classmethod
    def _check_source(cls, source: str) -> str:
        if not _SOURCE.fullmatch(source.strip()):
            raise BandwatchError(f"{source!r} is not one of {SOURCES}")
        return source.strip()

    @property
    def kind(self) -> str:
        return self.source.partition(":")[0].lower()

    @property
    def target(self) -> str:
        """What follows the kind: a serial, an address, a name, a path or a command."""
        return self.source.partition(":")[2].strip()

    @property
    def follows_ranges(self) -> bool:
        """Whether the source tunes where it is told. Recordings and pipes bring their own frequencies."""
        return self.kind in ("rtlsdr", "rtl_tcp", "sim")
