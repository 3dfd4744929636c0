"""What crosses the feed: one JSON object in each ZeroMQ frame, so that a radio in any language can read it."""

from typing import Annotated, Any

import msgspec

VERSION = 1
RENEW_S = 0.25  # a subscriber repeats its request this often, and each one is answered
MAX_REQUEST_BYTES = 1024

Message = dict[str, Any]


class Request(msgspec.Struct, frozen=True):
    """Asks for a zone's news, or for more of it."""

    version: int
    # Every message tells when it left on this clock, the subscriber's own. So one that sat in a queue shows its age.
    clock_s: Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
    zone: str | None = None  # None: the zone that the key is enrolled in


def overlaps(span: Message, start_hz: float, stop_hz: float) -> bool:
    """Whether a band or an unknown range reaches into a channel."""
    return span["start_hz"] < stop_hz and start_hz < span["stop_hz"]
