"""Back-pressure, against a model of a center whose work takes time."""

import threading
import time

import pytest

from bandwatch_fusion import priority
from bandwatch_fusion.history.latecomers import Latecomers
from bandwatch_fusion.ingest.pacing import Pacer, work_of
from tests.system.harness import wait_for
from tests.system.scripted import decided

CAPACITY_PER_S = 300
SIZE_BYTES = 2500


def second(pacer, wishes_per_s, rude=()):
    """How many reports of each node get through in one second."""
    interval_s = pacer.min_interval_s(SIZE_BYTES)
    sent = {
        key: wish if key in rude or not interval_s else min(wish, 1 / interval_s) for key, wish in wishes_per_s.items()
    }
    taken = {key: sum(pacer.admit(key, SIZE_BYTES) for _ in range(round(count))) for key, count in sent.items()}
    pacer.review(1.0, sum(taken.values()) / CAPACITY_PER_S, 0.0)
    return taken


def test_busy_nodes_are_slowed_before_quiet_ones_and_let_go_afterwards():
    pacer, wishes = Pacer(), {f"quiet {n}": 1 for n in range(100)} | {f"busy {n}": 100 for n in range(5)}
    seconds = [second(pacer, wishes) for _ in range(40)][10:]
    assert all(taken["quiet 0"] == 1 for taken in seconds)
    assert 0.6 * CAPACITY_PER_S < sum(sum(taken.values()) for taken in seconds) / len(seconds) < CAPACITY_PER_S
    second(pacer, {"quiet 0": 1})
    assert not pacer.is_slowing


def test_node_that_ignores_its_allowance_cannot_take_the_others_share():
    pacer, wishes = Pacer(), {f"quiet {n}": 1 for n in range(100)} | {"flooder": 5000}
    seconds = [second(pacer, wishes, rude={"flooder"}) for _ in range(40)][15:]
    assert all(taken["quiet 0"] == 1 for taken in seconds)
    assert sum(sum(taken.values()) for taken in seconds) / len(seconds) < CAPACITY_PER_S


def test_flood_of_large_reports_is_held_to_the_allowance_and_its_heartbeats_pass():
    pacer, taken = Pacer(), 0
    for _ in range(100):
        pacer.allowance_per_s = 10
        taken += sum(pacer.admit("flooder", 1 << 20) for _ in range(5))
        assert pacer.admit("flooder", 100)
        pacer.review(1.0, 0.5, 0.0)
    assert taken == pytest.approx(100 * 2 * 10 / work_of(1 << 20), abs=1.5)


def test_one_busy_second_slows_nobody():
    pacer = Pacer()
    for busy_s in [0.6] * 10 + [1.0, 0.6]:
        pacer.admit("a", SIZE_BYTES)
        pacer.review(1.0, busy_s, 0.0)
        assert not pacer.is_slowing


def test_other_work_waits_while_fusion_has_some(monkeypatch):
    monkeypatch.setattr(priority, "SLICE_S", -1.0)
    monkeypatch.setattr(priority, "PATIENCE_S", 600)
    first, done = priority.Priority(), []
    other = threading.Thread(target=lambda: [done.append(step) for step in first.giving_way(range(3))])
    with first.fusing():
        other.start()
        wait_for(lambda: done, "the first step")
        other.join(0.1)
        assert done == [0]
    other.join()
    assert done == [0, 1, 2]


def test_backlog_waits_for_room_while_live_reports_go_on(center, monkeypatch):
    node, old = center.node("a"), decided(time_s=time.time() - 60)
    with monkeypatch.context() as patched:
        patched.setattr(Latecomers, "fill_ratio", 1.5)
        key = node.send(old, live=False)
        node.deliver(decided())
        assert key not in node.acknowledged
        assert center.metric("bandwatch_rejected_messages_total", reason="throttled") == 1
    node.deliver(old, number=key[1], live=False)


def test_center_behind_a_slow_disk_says_so_and_slows_its_nodes(center, monkeypatch):
    node = center.node("a")
    monkeypatch.setattr(type(center.core.recorder), "lag_s", 60.0)
    wait_for(lambda: node.deliver(decided()) and node.received[-1].min_interval_s, "an order to slow down")
    assert center.metric("bandwatch_center_overloaded") == 1
    assert "capacity" in center.get("status")["problems"][0]
