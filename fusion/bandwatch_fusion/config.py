"""The center's TOML file. Every setting has a default, so an empty file works."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, HttpUrl, model_validator

from bandwatch.answers.window import band_range
from bandwatch.config import AnyCase, Name, OneOrMany, Seconds, Settings, read_toml, validate
from bandwatch.errors import BandwatchError
from bandwatch_fusion.addresses import EVERYWHERE, HTTP_PORT, LOOPBACK, UPLINK_PORT, Address, parse_address
from bandwatch_fusion.folder import fingerprint
from bandwatch_fusion.learning.settings import LearningSettings
from bandwatch_fusion.zone_plan import ZonePlan, ZoneSettings

DEFAULT_ZONE = "default"
DEFAULT_UPLINK = Address(EVERYWHERE, UPLINK_PORT)
DEFAULT_HTTP = Address(LOOPBACK, HTTP_PORT)

TEMPLATE = """\
# The bandwatch center's settings, shown with their defaults. A running center follows changes within seconds,
# but new addresses need a restart.

# listen = "0.0.0.0:5580"      # for nodes; the feed takes the next port
# http = "127.0.0.1:8580"      # on any other address, the API needs the token in this folder

# [zones.default]
# ranges = ["87.5M:108M"]
# bin_width = "10k"
# plan = "fm"                  # names and channels: shipped plans, or your own TOML files
# rule = "auto"                # or "or", "and", "majority", "2-of-n"

# [history]
# max_size_mb = 2000
# keep_bins = "10min"

# [learning]
# enabled = true
# every = "10min"

# [[alerts]]
# url = "https://example.org/webhook"
# on = ["signal", "floor_rise", "node_lost"]
# band = "433.05M:434.79M"
# min_snr_db = 10
# min_duration = "5s"
"""

AlertKind = Annotated[Literal["signal", "floor_rise", "node_lost"], AnyCase]


class HistorySettings(Settings):
    max_size_mb: Annotated[float, Field(ge=1, le=1e9)] = 2000
    keep_bins: Seconds = 600.0  # how long whole reports are kept, once they are summarised


class AlertSettings(Settings):
    url: HttpUrl
    on: Annotated[tuple[AlertKind, ...], OneOrMany, Field(min_length=1)] = ("signal", "floor_rise", "node_lost")
    zone: Name | None = None
    band: Name | None = None  # a range, or a band of the zone's plan
    min_snr_db: float | None = None
    min_level_db: float | None = None
    min_rise_db: Annotated[float, Field(gt=0)] = 3.0
    min_duration: Seconds = 2.0  # longer than a false alarm lasts
    new_after: Seconds = 600.0  # a signal is new on a frequency that has been quiet for so long

    def applies_to(self, plan: ZonePlan) -> bool:
        """Not if it names another zone, or a band that this zone's plan lacks."""
        try:
            return self.zone in (None, plan.name) and bool(self.band is None or band_range(self.band, plan.bandplan))
        except BandwatchError:
            return False


class CenterConfig(Settings):
    listen: Annotated[Address, BeforeValidator(partial(parse_address, default=DEFAULT_UPLINK))] = DEFAULT_UPLINK
    feed: Annotated[Address, BeforeValidator(partial(parse_address, default=Address("", 0)))] | None = None
    http: Annotated[Address, BeforeValidator(partial(parse_address, default=DEFAULT_HTTP))] = DEFAULT_HTTP
    zones: dict[Name, ZoneSettings] = Field(default_factory=dict)
    history: HistorySettings = HistorySettings()
    alerts: Annotated[tuple[AlertSettings, ...], OneOrMany, Field(max_length=100)] = ()
    learning: LearningSettings = LearningSettings()

    @model_validator(mode="after")
    def _check_ports(self) -> Self:
        if self.feed is None and self.listen.port == 65535:
            raise BandwatchError("the feed takes the port after `listen`, and there is none after 65535")
        return self

    @property
    def addresses(self) -> tuple[Address, ...]:
        return self.listen, self.feed_address, self.http

    @property
    def feed_address(self) -> Address:
        next_port = self.listen.port + 1 if self.listen.port else 0
        return Address((self.feed and self.feed.host) or self.listen.host, self.feed.port if self.feed else next_port)


class ConfigFile:
    """A configuration file, with what the command line overrides in it."""

    def __init__(self, path: Path, *, rule: str | None = None, **overrides: str | None) -> None:
        self.path = path
        self._rule = rule
        self._overrides = {key: value for key, value in overrides.items() if value is not None}
        self._read_print = self._seen_print = fingerprint(path)

    def has_changed(self) -> bool:
        """Since it was read, and not since this was last asked: a file that has just changed may be half written."""
        before, self._seen_print = self._seen_print, fingerprint(self.path)
        return before == self._seen_print != self._read_print

    def read(self) -> CenterConfig:
        """Read the file, and check all of it."""
        self._read_print = fingerprint(self.path)
        config = validate(dict(read_toml(self.path, CenterConfig)) | self._overrides, CenterConfig, "the command line")
        plans = [self.zone_plan(config, name) for name in config.zones or [DEFAULT_ZONE]]
        for number, alert in enumerate(config.alerts, 1):
            if not any(alert.applies_to(plan) for plan in plans):
                names = " and ".join(
                    f"{key} {name!r}" for key, name in [("zone", alert.zone), ("band", alert.band)] if name
                )
                fix = "a zone needs a table in this file, and a band is a range such as 88M:108M or a name in its plan"
                raise BandwatchError(f"{self.path}: alerts[{number}]: nothing fits {names}: {fix}")
        return config

    def zone_plan(self, config: CenterConfig, name: str) -> ZonePlan:
        """A zone that the file does not name has the default settings."""
        settings = config.zones.get(name, ZoneSettings())
        try:
            return ZonePlan(name, settings.model_copy(update={"rule": self._rule or settings.rule}), self.path.parent)
        except BandwatchError as error:
            raise BandwatchError(f"{self.path}: zone {name!r}: {error}") from error
