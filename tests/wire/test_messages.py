import pytest
from msgspec.structs import replace

from bandwatch.errors import BandwatchError
from bandwatch.wire import (
    MAX_MESSAGE_BYTES,
    Ack,
    Event,
    Health,
    Heartbeat,
    ModelUpdate,
    Plan,
    WrongVersionError,
    decode_down,
    decode_up,
    encode,
)
from benchmarks.fuzz.runner import fuzz
from tests.wire.samples import eventful_report

REPORT = eventful_report()
PLAN = Plan(ranges=((88e6, 108e6),), bin_hz=10e3, ignore=((90e6, 91e6),), method="nn-em", zone="roof")


@pytest.mark.parametrize(
    ("message", "decode", "other_decode"),
    [
        (REPORT, decode_up, decode_down),
        (Heartbeat(run=1, wall_s=2.0, monotonic_s=3.0, health=Health(fault="unplugged")), decode_up, decode_down),
        (Ack(time_s=1.0, stored=((1, 2), (1, 3)), min_interval_s=2.0), decode_down, decode_up),
        (PLAN, decode_down, decode_up),
        (ModelUpdate(version="v1", data=b"\0\1"), decode_down, decode_up),
    ],
)
def test_each_message_goes_one_way(message, decode, other_decode):
    assert decode(memoryview(encode(message))) == message
    with pytest.raises(BandwatchError):
        other_decode(encode(message))


def test_the_bytes_of_version_1_stay_as_they_are():
    # Spools and the center's history hold this format. A change needs a new version, and a reader for this one.
    stored = bytes.fromhex(
        "019c000703cb41d954fc40000000cb41d954fc40000000cb40934a0000000000c48a019f9194cb4194fb1800000000cb40c388000000"
        "000003cd0100a46175746fab6175746f2d303030313233cb3ff0000000000000cb3fb999999999999acb403c000000000000cb000000"
        "0000000000cb3fc999999999999acbc04e2aaaa0000000cb3fd000000000000018c40563f0650000c4056360640000c4056364f80300"
        "c40831014079c0f980f89da0cb4014000000000000ab6175746f2d303030313233cb0000000000000000cb403c000000000000cbc04e"
        "c00000000000cb3ff0000000000000cb3fb999999999999a00000000cb404b8000000000009193a86f7665726c6f6164a5636c697073"
        "cb3ff8000000000000c2c3c3"
    )
    report = decode_up(stored)
    assert (report.run, report.number, report.time_s, report.health.gain_db) == (7, 3, 1.7e9, 28.0)
    assert report.events == (Event("overload", "clips", 1.5),)
    decision = report.decision()
    assert [band[:2] for band in decision.bands] == [(88.01e6, 88.02e6)]
    assert decision.sweep.power_db.tolist() == pytest.approx([-60, -50, -61], abs=0.3)


@pytest.mark.parametrize(
    "change",
    [
        {"run": 2**63},
        {"number": -1},
        {"time_s": float("nan")},
        {"wall_s": 1e300},
        {"health": Health(fault="x" * 301)},
        {"health": Health(floor_db=float("inf"))},
        {"events": (Event("made up", ""),)},
        {"events": (Event("overload", ""),) * 33},
        {"packed": bytes(MAX_MESSAGE_BYTES)},
    ],
)
def test_a_report_past_a_limit_is_refused(change):
    with pytest.raises(BandwatchError):
        decode_up(encode(replace(REPORT, **change)))


@pytest.mark.parametrize("frame", [b"", b"\1", encode(REPORT)[:-1], encode(REPORT) + b"\0", b"\1" + b"\x91" * 100_000])
def test_a_broken_frame_is_refused(frame):
    with pytest.raises(BandwatchError):
        decode_up(frame)


def test_another_version_is_told_apart():
    with pytest.raises(WrongVersionError, match="version 2"):
        decode_up(b"\2" + encode(REPORT)[1:])


@pytest.mark.parametrize("method", ["package.module:Class", "auto\n", "kmeans,level=4"])
def test_a_plan_names_no_code(method):
    with pytest.raises(BandwatchError):
        decode_down(encode(replace(PLAN, method=method)))


def test_both_ends_agree_on_the_version_of_a_plan():
    typed = replace(PLAN, ranges=((88_000_000, 108_000_000),), bin_hz=10_000)
    assert typed.version == PLAN.version != replace(PLAN, bin_hz=5e3).version


def test_fuzzing_finds_nothing():
    assert not fuzz("wire", cases=2000).failures
