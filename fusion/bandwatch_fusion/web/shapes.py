"""What the API answers. Times are ISO 8601 in UTC, unless their name ends in `_s`. What is not known is null."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from bandwatch.answers.cadence import Gap
from bandwatch.answers.events import Event
from bandwatch.answers.occupancy import ChannelUse
from bandwatch.answers.survey import Hour
from bandwatch.bandplan import BandPlan

GAP_PERCENT = 255  # in place of an occupancy, where nobody observed

Next = Annotated[str | None, Field(description="Pass it as `cursor` for the next page. Null on the last.")]


class Shape(BaseModel):
    model_config = ConfigDict(extra="allow")


class Problem(Shape):
    detail: str


class Range(Shape):
    start_hz: float
    stop_hz: float


class NamedRange(Range):
    name: str


class ZoneStatus(Shape):
    name: str
    rule: str
    ranges: list[Range]
    bin_hz: float
    bands: list[NamedRange]
    nodes_enrolled: int
    nodes_up: int
    last_verdict: str | None
    stale: bool
    signals: int
    occupancy_ratio: float | None


class HistoryStatus(Shape):
    since: str | None
    size_bytes: int
    max_bytes: int


class Status(Shape):
    version: str
    time: str
    started: str
    state: str
    problems: list[str]
    uplink_port: int
    feed_port: int
    nodes_enrolled: int
    nodes_up: int
    history: HistoryStatus
    zones: list[ZoneStatus]


class NodeStatus(Shape):
    name: str
    zone: str
    up: bool
    state: str
    last_seen: str | None
    address: str | None
    reports: int
    trust: float | None
    trust_state: str | None
    trust_reason: str
    method: str | None
    model: str | None
    clock_skew_s: float | None
    problems: list[str]
    health: dict[str, Any]


class Nodes(Shape):
    nodes: list[NodeStatus]
    next: Next


class WholeRange(Shape):
    start_hz: int
    stop_hz: int


class Band(WholeRange):
    snr_db: float
    confidence: float
    peak_db: float | None
    floor_db: float | None
    name: str | None
    heard_by: dict[str, float]


class Unknown(WholeRange):
    reason: str


class Occupancy(WholeRange):
    zone: str
    time: str
    stale: bool
    age_s: float | None
    bands: list[Band]
    unknown: list[Unknown]
    method: str
    model: str
    floor_db: float | None


class Picture(Range):
    zone: str
    node: str | None = None
    columns: int


class Spectrum(Picture):
    time: str | None
    age_s: float | None
    stale: bool
    power_db: list[float | None]
    floor_db: list[float | None]
    status: Annotated[str, Field(description="A digit for each column: 0 free, 1 occupied, and the rest unknown.")]


class Levels(Picture):
    times_s: list[float]
    min_db: float
    step_db: float
    levels: Annotated[str, Field(description="Base64 of a byte a cell: min_db + step_db * (byte - 1), or 0 for none.")]


class Waterfall(Levels):
    status: Annotated[str, Field(description="Base64 of a byte a cell: 0 free, 1 occupied, and the rest unknown.")]


class PastWaterfall(Levels):
    step_s: float
    occupancy: Annotated[str, Field(description="Base64 of a byte a cell: percent of sweeps, or 255 for unobserved.")]


class Signal(WholeRange):
    name: str | None
    active: bool
    snr_db: float
    peak_db: float
    on_ratio: float
    first_seen: str
    last_seen: str
    heard_by: dict[str, float]


class Signals(Shape):
    signals: list[Signal]
    next: Next


class Channel(WholeRange):
    centre_hz: int
    used_ratio: float
    level_db: float | None
    clearance_hz: int
    name: str | None


class Free(Shape):
    zone: str
    channels: list[Channel]
    notes: list[str]


class LoggedEvent(Shape):
    id: int
    kind: str
    zone: str
    node: str | None
    start: str
    stop: str
    start_hz: float | None
    stop_hz: float | None
    peak_db: float | None
    snr_db: float | None
    heard_by: list[str]
    detail: str


class Events(Shape):
    events: list[LoggedEvent]
    next: Next


class OccupancyPoint(Shape):
    time: str
    occupancy_ratio: float | None
    floor_db: float | None
    observed_ratio: float


class PastOccupancy(Shape):
    zone: str
    step_s: float
    points: list[OccupancyPoint]


class HealthPoint(Shape):
    time: str
    step_s: int
    reports: int
    floor_db: float | None
    gain_db: float | None
    trust: float | None
    cpu_temperature_c: float | None


class PastHealth(Shape):
    points: list[HealthPoint]
    next: Next


class Summaries(Shape):
    zone: str
    plan: BandPlan
    usages: Annotated[list[str], Field(description="Base64 of each bandwatch.answers.usage.Usage.")]


class Survey(Summaries):
    from_s: float
    to_s: float
    hours: list[Hour]
    channels: list[ChannelUse]
    events: list[Event]
    event_count: int
    gaps: list[Gap]
    notes: list[str]
