"""The center's TOML file. Every setting has a default, so an empty file works."""

from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, HttpUrl, model_validator

from bandwatch.answers.ranges import intersection, union
from bandwatch.answers.window import band_range
from bandwatch.bandplan import BandPlan, PlanBand, load_plan, shipped_plans
from bandwatch.config import Hertz, Name, RangeHz, Seconds, Settings, read_toml, validate
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Span
from bandwatch.units import format_range_hz
from bandwatch.wire import Plan
from bandwatch_fusion.addresses import EVERYWHERE, HTTP_PORT, LOOPBACK, UPLINK_PORT, Address, parse_address
from bandwatch_fusion.combine.zone import Zone
from bandwatch_fusion.folder import fingerprint
from bandwatch_fusion.learning.settings import LearningSettings

DEFAULT_ZONE = "default"
FM_BAND_HZ = (87.5e6, 108e6)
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

OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
AnyCase = BeforeValidator(lambda word: str(word).strip().lower())
AlertKind = Annotated[Literal["signal", "floor_rise", "node_lost"], AnyCase]


class ZoneSettings(Settings):
    ranges: Annotated[tuple[RangeHz, ...], OneOrMany, Field(max_length=1000)] = ()  # by default those of the bands
    bin_width: Annotated[Hertz, Field(ge=1)] = 10e3
    plan: Annotated[tuple[str, ...], OneOrMany] | None = None  # by default the shipped plans that fit the ranges
    bands: tuple[PlanBand, ...] = ()
    ignore: Annotated[tuple[RangeHz, ...], OneOrMany, Field(max_length=1000)] = ()
    rule: str = "auto"
    k: Annotated[int, Field(ge=1)] = 2
    method: Annotated[Literal["auto", "kmeans", "nn", "nn-em", "fixed"], AnyCase] = "auto"

    @model_validator(mode="after")
    def _check_k(self) -> Self:
        if "k" in self.model_fields_set and self.rule.strip().lower() != "k-of-n":
            raise BandwatchError('`k` has no effect without rule = "k-of-n"')
        return self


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

    def applies_to(self, plan: "ZonePlan") -> bool:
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

    def zone_plan(self, config: CenterConfig, name: str) -> "ZonePlan":
        """A zone that the file does not name has the default settings."""
        settings = config.zones.get(name, ZoneSettings())
        try:
            return ZonePlan(name, settings.model_copy(update={"rule": self._rule or settings.rule}), self.path.parent)
        except BandwatchError as error:
            raise BandwatchError(f"{self.path}: zone {name!r}: {error}") from error


class ZonePlan:
    """A zone's settings with every default worked out, and checked."""

    def __init__(self, name: str, settings: ZoneSettings, folder: Path) -> None:
        self.name, self.settings = name, settings
        named = load_plan(*(plan if plan.lower() in shipped_plans() else folder / plan for plan in settings.plan or ()))
        bands = [*named.bands, *settings.bands]
        self.ranges = tuple(union(settings.ranges or [band.range for band in bands] or [FM_BAND_HZ]))
        if settings.plan is None and not bands:
            bands = [band for band in _undisputed_bands() if intersection(self.ranges, [band.range])]
        # Metrics go by band, so each range needs one.
        bare = [span for span in self.ranges if not intersection([band.range for band in bands], [span])]
        bands += [PlanBand(name=f"{format_range_hz(start, stop)}", range=(start, stop)) for start, stop in bare]
        ignore = (*named.ignore, *settings.ignore)
        self.bandplan = validate({"name": named.name, "bands": bands, "ignore": ignore}, BandPlan, "")
        self.grid = Grid(tuple(_span(start_hz, stop_hz, settings.bin_width) for start_hz, stop_hz in self.ranges))
        self.message = Plan(
            ranges=self.ranges, bin_hz=settings.bin_width, ignore=ignore, method=settings.method, zone=name
        )
        self.name_at = lru_cache(4096)(self.bandplan.name_at)
        self.version = self.message.version
        self.new_combiner()

    def new_combiner(self) -> Zone:
        return Zone(self.settings.rule, k=self.settings.k, grid=self.grid)


def _span(start_hz: float, stop_hz: float, bin_hz: float) -> Span:
    if stop_hz - start_hz < bin_hz:
        raise BandwatchError(f"the range from {format_range_hz(start_hz, stop_hz)} is narrower than a bin")
    return Span(start_hz, bin_hz, int((stop_hz - start_hz) / bin_hz + 1e-6))


@cache
def _undisputed_bands() -> list[PlanBand]:
    """The shipped bands, without those on which regional plans disagree: only the user knows the region."""
    plans = [load_plan(name) for name in shipped_plans()]
    return [
        band
        for plan in plans
        for band in plan.bands
        if not intersection(
            (rival.range for other in plans if other is not plan for rival in other.bands), [band.range]
        )
    ]
