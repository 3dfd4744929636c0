"""What a user may have to say about a recording."""

import math
from dataclasses import dataclass

from bandwatch.errors import BandwatchError

UNITS_HZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class ReadOptions:
    """Each option applies to the formats that need it, and overrides what the file or its name says."""

    sweep_time_s: float = 0.01  # IQ is cut into sweeps this long
    bins: int | None = None  # in a sweep of IQ
    centre_hz: float | None = None  # of IQ
    sample_rate_hz: float | None = None
    sample_format: str | None = None  # of raw IQ: cu8, cs8, cs16, cf32 or a SigMF type
    unit: str | None = None  # of a trace's frequencies: Hz, kHz, MHz or GHz
    timezone: str = "UTC"  # of stamps that name none: an IANA name, an offset such as +02:00, or "local"
    date_order: str | None = None  # of dates such as 01/02/2026: "dmy" or "mdy"

    def __post_init__(self) -> None:
        for name, value in (("sweep time", self.sweep_time_s), ("sample rate", self.sample_rate_hz)):
            if value is not None and not 0 < value < math.inf:
                raise BandwatchError(f"the {name} must be above zero")
        if self.unit is not None and self.unit.lower() not in UNITS_HZ:
            raise BandwatchError(f"the unit must be Hz, kHz, MHz or GHz, not {self.unit!r}")
        if self.date_order is not None and self.date_order.lower() not in DATE_ORDERS:
            raise BandwatchError(f"the date order must be dmy or mdy, not {self.date_order!r}")
