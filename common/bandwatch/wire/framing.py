"""A frame is one byte of version and then msgpack, whose types and limits are checked while it is decoded."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from bandwatch.errors import BandwatchError

VERSION = 1
MAX_MESSAGE_BYTES = 16 << 20  # a report on the largest grid takes about half of it
MAX_SECONDS = 1e11  # beyond any clock's error, and still a date that can be printed
MAX_TEXT = 300
MAX_LABEL = 100

# Each float has both bounds, which keeps NaN and infinity out.
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
SignedSeconds = Annotated[float, Meta(ge=-MAX_SECONDS, le=MAX_SECONDS)]
Decibels = Annotated[float, Meta(ge=-2000, le=2000)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]  # fits SQLite's integer
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Label = Annotated[str, Meta(max_length=MAX_LABEL)]

T = TypeVar("T")


class WrongVersionError(BandwatchError):
    """The other side, or whoever stored these bytes, runs a release with another format."""


class Record(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """Sent as an array of its fields, so their order is part of the format."""


def encode(message: Record) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(message)


def decode(frame: bytes | memoryview, decoder: "msgspec.msgpack.Decoder[T]") -> T:
    if not 0 < len(frame) <= MAX_MESSAGE_BYTES:
        raise BandwatchError(f"a message must have 1 to {MAX_MESSAGE_BYTES:,} bytes, not {len(frame):,}")
    if frame[0] != VERSION:
        raise WrongVersionError(f"a message has version {frame[0]}, but this release has {VERSION}: upgrade the older")
    try:
        return decoder.decode(memoryview(frame)[1:])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BandwatchError(f"a message is malformed: {str(error)[:MAX_TEXT]}") from error
