"""What passes between node and center. docs/protocol.md describes the conversation."""

from bandwatch.wire.decisions import as_reported, pack_decision, unpack_decision
from bandwatch.wire.framing import MAX_MESSAGE_BYTES, VERSION, WrongVersionError, encode
from bandwatch.wire.messages import (
    EVENT_KINDS,
    HEARTBEAT_S,
    PROBE_RUN,
    UNTRAINED,
    WINDOW,
    Ack,
    Event,
    Health,
    Heartbeat,
    ModelUpdate,
    Plan,
    Report,
    decode_down,
    decode_up,
)

__all__ = [
    "EVENT_KINDS",
    "HEARTBEAT_S",
    "MAX_MESSAGE_BYTES",
    "PROBE_RUN",
    "UNTRAINED",
    "VERSION",
    "WINDOW",
    "Ack",
    "Event",
    "Health",
    "Heartbeat",
    "ModelUpdate",
    "Plan",
    "Report",
    "WrongVersionError",
    "as_reported",
    "decode_down",
    "decode_up",
    "encode",
    "pack_decision",
    "unpack_decision",
]
