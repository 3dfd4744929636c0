"""The decoders of both ends. Half the cases damage one field, so that they get past msgpack and deflate."""

import json
import random
import zlib
from contextlib import suppress

import msgspec

from bandwatch.errors import BandwatchError
from bandwatch.wire import Ack, Heartbeat, ModelUpdate, Plan, Report, decode_down, decode_up, encode
from benchmarks.fuzz import mutations
from tests.wire.samples import HEALTH, eventful_report

ODD_VALUES = [None, True, -1, 0, 2**23, 2**64 - 1, 1e-320, 1e12, 1e308, float("nan"), float("-inf"), "", b"", [], {}]


def seeds() -> list[bytes]:
    messages = [
        Heartbeat(run=1, wall_s=1.7e9, monotonic_s=5.0, health=HEALTH),
        Ack(time_s=1.7e9, stored=((1, 2),), echo_s=5.0, notice="hello"),
        Plan(ranges=((88e6, 108e6),), bin_hz=1e4),
        ModelUpdate(version="v1", data=b"model"),
    ]
    return [encode(message) for message in messages + [eventful_report()] * 4]


def mutate(rng: random.Random, seeds: list[bytes]) -> bytes:
    return mutations.mutate(rng, seeds) if rng.random() < 0.5 else _damage(rng, rng.choice(seeds))


def _damage(rng: random.Random, value: object) -> object:
    if isinstance(value, list) and value and rng.random() < 0.9:
        (at,) = rng.choices(range(len(value)), [8 if isinstance(item, bytes | list) else 1 for item in value])
        return [*value[:at], _damage(rng, value[at]), *value[at + 1 :]]
    if not isinstance(value, bytes):
        return rng.choice(ODD_VALUES)
    with suppress(ValueError, msgspec.DecodeError):
        return value[:1] + msgspec.msgpack.encode(_damage(rng, msgspec.msgpack.decode(value[1:])))
    with suppress(zlib.error):
        bins = bytearray(zlib.decompress(value, wbits=-9))
        bins[rng.randrange(len(bins))] = rng.choice([0, 1, 8, 127, 128, 255])
        return zlib.compress(bins, wbits=-9)
    return mutations.mutate(rng, [value])


def run(data: bytes) -> None:
    with suppress(BandwatchError):
        if isinstance(order := decode_down(data), Plan):
            assert order.version
    if isinstance(message := decode_up(data), Report):
        json.dumps(message.decision().to_dict(), allow_nan=False)  # what passes must be fit to serve
