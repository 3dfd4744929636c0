"""The five messages: reports and heartbeats go up; acknowledgements, plans and models come down."""

import hashlib
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from bandwatch.detect.model import UNTRAINED
from bandwatch.spectrum import MAX_HZ, Decision
from bandwatch.wire.decisions import unpack_decision
from bandwatch.wire.framing import Count, Decibels, Label, Record, Seconds, SignedSeconds, Text, decode, encode

HEARTBEAT_S = 5.0
WINDOW = 64  # reports that a node may have sent and not seen acknowledged
PROBE_RUN = 0  # of a heartbeat that only tests the connection, and is no sign of a running node
MAX_EVENTS = 32
MAX_RANGES = 4096

EventKind = Literal[
    "receiver_down", "receiver_up", "overload", "floor_jump", "clock_jump", "model_refused", "spool_full"
]
EVENT_KINDS: tuple[str, ...] = get_args(EventKind)

Hertz = Annotated[float, Meta(ge=0, le=MAX_HZ)]
Ranges = Annotated[tuple[tuple[Hertz, Hertz], ...], Meta(max_length=MAX_RANGES)]


class Health(Record, frozen=True, kw_only=True):
    """How a node is doing. Counts start from zero in each run."""

    fault: Text = ""  # why the receiver is down, if it is
    interval_s: Seconds = HEARTBEAT_S  # the longest silence to expect from the node
    model: Label = UNTRAINED
    skew_s: SignedSeconds = 0.0  # the node's clock minus the center's
    gain_db: Decibels | None = None
    floor_db: Decibels | None = None
    sweep_s: Seconds | None = None
    observed_ratio: Annotated[float, Meta(ge=0, le=1)] | None = None  # the share of time that each bin is heard
    overloads: Count = 0
    spool_reports: Count = 0
    spool_bytes: Count = 0
    dropped_reports: Count = 0
    cpu_celsius: Annotated[float, Meta(ge=-273, le=1000)] | None = None


class Event(Record, frozen=True):
    """Something that befell a node. It travels in the next report, and so reaches history exactly once."""

    kind: EventKind
    text: Text
    before_s: SignedSeconds = 0.0  # how long before the report's time


class Report(Record, frozen=True, kw_only=True, tag=0):
    """One decision. The node's key, the run and the number identify it."""

    run: Count  # random, for each start of the node
    number: Count
    time_s: Seconds  # when the sweep began, on the center's clock
    wall_s: Seconds  # the same moment on the node's two clocks
    monotonic_s: SignedSeconds
    packed: bytes
    health: Health = Health()
    events: Annotated[tuple[Event, ...], Meta(max_length=MAX_EVENTS)] = ()
    peak_held: bool = False  # the highest of several sweeps, so its evidence must not be summed
    live: bool = True  # False for a backlog
    dated: bool = True  # False if `time_s` rests on a clock that nothing ever confirmed

    def decision(self) -> Decision:
        return unpack_decision(self.packed, self.time_s)


class Heartbeat(Record, frozen=True, kw_only=True, tag=1):
    """Health without a sweep. It asks for the center's time, and for any plan or model that the node lacks."""

    run: Count
    wall_s: Seconds
    monotonic_s: SignedSeconds
    health: Health = Health()
    plan: Label = ""  # the versions last received, whether or not they could be used
    model: Label = UNTRAINED


class Ack(Record, frozen=True, kw_only=True, tag=2):
    """The center's answer to reports, once they are stored, or to a heartbeat."""

    time_s: Seconds
    stored: tuple[tuple[Count, Count], ...] = ()  # runs and numbers
    echo_s: SignedSeconds | None = None  # the `monotonic_s` of the heartbeat that this answers
    min_interval_s: Seconds = 0.0  # between reports, until the next acknowledgement says otherwise
    notice: Text = ""  # for the node's log


class Plan(Record, frozen=True, kw_only=True, tag=3):
    """What a zone's nodes are to watch."""

    ranges: Ranges
    bin_hz: Annotated[float, Meta(gt=0, le=MAX_HZ)]
    ignore: Ranges = ()
    method: Annotated[str, Meta(pattern=r"^[A-Za-z-]{1,32}\Z")] = "auto"  # so never the name of code to import
    zone: Text = ""

    @property
    def version(self) -> str:
        # Hashed as the node will decode it, when whole numbers have become floats.
        return hashlib.sha256(encode(decode_down(encode(self)))).hexdigest()[:12]


class ModelUpdate(Record, frozen=True, kw_only=True, tag=4):
    """A trained model, or with no data the order to run untrained."""

    version: Label
    data: bytes


_UP = msgspec.msgpack.Decoder(Report | Heartbeat)
_DOWN = msgspec.msgpack.Decoder(Ack | Plan | ModelUpdate)


def decode_up(frame: bytes | memoryview) -> Report | Heartbeat:
    return decode(frame, _UP)


def decode_down(frame: bytes | memoryview) -> Ack | Plan | ModelUpdate:
    return decode(frame, _DOWN)
