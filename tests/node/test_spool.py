import errno
import random

import pytest
from msgspec.structs import replace

from bandwatch.errors import BandwatchError
from bandwatch_node.uplink import spool as spool_module
from bandwatch_node.uplink.segment import Segment
from bandwatch_node.uplink.spool import Spool
from tests.wire.samples import busy_decision, report_of

REPORT = report_of(busy_decision(512, 5), run=1)
CAP_BYTES = 80_000


def fill(spool, numbers, now_s=0.0):
    for number in numbers:
        spool.add(replace(REPORT, number=number), now_s)
        spool.save(now_s, in_flight=())


def drain(spool):
    numbers = []
    while batch := [report.number for _, report in spool.backlog()]:
        for number in batch:
            spool.remove((1, number))
        numbers += batch
    assert len(spool) == spool.size_bytes == 0
    return numbers


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.fixture
def spool(tmp_path):
    return Spool(tmp_path, CAP_BYTES, "boot-1")


def test_a_report_acknowledged_in_time_never_touches_the_disk(spool, tmp_path):
    spool.add(REPORT, 0.0)
    spool.save(0.9, in_flight={(1, 0)})
    assert not list(tmp_path.iterdir())
    spool.save(1.1, in_flight={(1, 0)})
    assert drain(Spool(tmp_path, CAP_BYTES, "boot-1")) == [0]


def test_reports_outlive_a_run_that_never_closed_and_keep_their_boot(spool, tmp_path):
    fill(spool, range(50))
    later = Spool(tmp_path, CAP_BYTES, "boot-2")
    fill(later, [50])
    assert len(later) == 51
    assert next(later.backlog()) == ("boot-1", REPORT)
    assert drain(later) == list(range(51))
    assert not list(tmp_path.iterdir())


def test_the_card_is_synced_in_batches(spool, monkeypatch):
    syncs = []
    monkeypatch.setattr(spool_module.os, "fsync", syncs.append)
    for number in range(8):
        fill(spool, [number], now_s=number * 3.0)
    spool.close()
    assert len(syncs) == 3  # at 0 s and 12 s, and on closing


def test_past_the_cap_the_oldest_go_and_are_counted(spool, tmp_path):
    fill(spool, range(500))
    assert 0.8 * CAP_BYTES < disk_bytes(tmp_path) == spool.size_bytes <= CAP_BYTES
    assert spool.dropped > 0
    assert drain(spool) == list(range(spool.dropped, 500))


@pytest.fixture
def shrink_disk(tmp_path, monkeypatch):
    append = Segment.append

    def shrink(size_bytes):
        def append_within_disk(segment, frame):
            if disk_bytes(tmp_path) + len(frame) > size_bytes:
                raise OSError(errno.ENOSPC, "No space left on device")
            append(segment, frame)

        monkeypatch.setattr(Segment, "append", append_within_disk)

    return shrink


@pytest.mark.parametrize("disk_size_bytes", [30_000, 0])
def test_on_a_full_disk_the_oldest_go_and_are_counted(spool, shrink_disk, disk_size_bytes):
    shrink_disk(disk_size_bytes)
    for number in range(300):
        fill(spool, [number], now_s=number)
    assert 0 < spool.dropped < 290
    assert drain(spool) == list(range(spool.dropped, 300))


def test_a_disk_that_is_full_for_a_while_costs_nothing(spool, shrink_disk, tmp_path):
    fill(spool, range(20))
    shrink_disk(0)
    for number in range(20, 50):
        fill(spool, [number], now_s=number)
    shrink_disk(CAP_BYTES)
    spool.save(60.0, in_flight=())
    assert drain(Spool(tmp_path, CAP_BYTES, "boot-1")) == list(range(50))


def test_a_disk_on_which_deleting_frees_nothing_does_not_cost_the_whole_spool(spool, shrink_disk, monkeypatch):
    monkeypatch.setattr(spool_module, "SEGMENT_BYTES", 5000)
    fill(spool, range(80))
    shrink_disk(0)
    for number in range(80, 300):
        fill(spool, [number], now_s=number)
    kept = drain(spool)
    assert set(kept) >= {*range(20, 80), *range(250, 300)} and len(kept) + spool.dropped == 300


def test_stopping_on_a_full_disk_keeps_the_newest(spool, shrink_disk, tmp_path):
    shrink_disk(30_000)
    fill(spool, range(60))
    spool.close()
    assert drain(Spool(tmp_path, CAP_BYTES, "boot-1")) == list(range(spool.dropped, 60))
    assert spool.dropped < 40


def test_a_disk_that_fails_otherwise_costs_no_stored_report(spool, monkeypatch):
    def fail(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    fill(spool, range(30))
    monkeypatch.setattr(Segment, "append", fail)
    fill(spool, range(30, 40))
    assert drain(spool) == list(range(40))


def test_damage_costs_only_the_damaged_reports(spool, tmp_path):
    fill(spool, range(20))
    first, last = sorted(tmp_path.iterdir())
    data = bytearray(first.read_bytes())
    data[100] ^= 1
    first.write_bytes(data)
    last.write_bytes(last.read_bytes()[:-10] + bytes(4096))  # as a power cut leaves it
    (tmp_path / "000000000099.spool").write_bytes(bytes(100))
    later = Spool(tmp_path, CAP_BYTES, "boot-2")
    assert drain(later) == list(range(1, 19))
    assert later.dropped == 1


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "000000000001-5.spool").write_bytes(b"bandwatch-spool 2 boot\n")
    with pytest.raises(BandwatchError, match="newer release"):
        Spool(tmp_path, CAP_BYTES, "boot")
    assert disk_bytes(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_what_is_acknowledged_in_any_order_is_not_offered_again(tmp_path, seed):
    spool = Spool(tmp_path, 2 * CAP_BYTES, "boot")
    rng, waiting = random.Random(seed), set()
    for number in range(150):
        spool.add(replace(REPORT, number=number), 0.0)
        waiting.add(number)
        if rng.random() < 0.7:
            spool.save(0.0, in_flight=())
        if rng.random() < 0.3:
            assert next(spool.backlog())[1].number in waiting
        if rng.random() < 0.6:
            waiting.remove(acknowledged := rng.choice(sorted(waiting)))
            spool.remove((1, acknowledged))
        assert len(spool) == len(waiting)
    assert drain(spool) == sorted(waiting)
