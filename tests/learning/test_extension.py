"""Learning in a center of many zones, with the trainings' process and the clock stood in for."""

import tracemalloc
from types import SimpleNamespace

import pytest

from bandwatch import Grid
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone
from bandwatch_fusion.learning import extension
from bandwatch_fusion.learning.results import Result
from bandwatch_fusion.learning.sample import FEWEST_ROUNDS, MOST_ROUNDS
from bandwatch_fusion.learning.settings import LearningSettings
from tests.system.scripted import decided

GRID = Grid.regular(100e6, 10e3, 1000)
TRAINING_S = 3


def center_of(zones, folder, **settings):
    decisions = {str(node): [decided(time_s=5.0, grid=GRID, seed=node)] for node in range(4)}
    verdict = next(fuse_decisions(decisions, Zone()))
    zone = SimpleNamespace(latest=verdict, plan=SimpleNamespace(settings=SimpleNamespace(method="auto")))
    return SimpleNamespace(
        zones={f"zone{at}": zone for at in range(zones)},
        config=SimpleNamespace(learning=LearningSettings(**settings)),
        folder=SimpleNamespace(models_path=folder),
        trust=lambda _: verdict.trust,
        set_model=lambda *_: None,
    )


def fill(learning, rounds):
    for _ in range(rounds):
        for name, zone in learning.center.zones.items():
            learning.on_verdict(name, zone.latest.decision)


def test_the_zones_share_one_bound_on_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(extension, "ALL_SAMPLES_BYTES", 2 << 20)
    learning = extension.Learning(center_of(10, tmp_path))
    tracemalloc.start()
    fill(learning, MOST_ROUNDS)  # 7 MB of evidence
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < 1.2 * extension.ALL_SAMPLES_BYTES
    assert not any(map(learning.obstacle, learning.center.zones))


def test_a_hundred_zones_are_trained_in_turn_on_a_tenth_of_a_core(tmp_path, monkeypatch):
    clock, running, started_s = SimpleNamespace(now_s=0), [], []
    monkeypatch.setattr(extension, "time", SimpleNamespace(monotonic=lambda: clock.now_s, process_time=lambda: 0))

    def process(_job, on_result, _load):
        started_s.append(clock.now_s)
        return SimpleNamespace(start=lambda: running.append(on_result), is_alive=lambda: bool(running))

    monkeypatch.setattr(extension, "TrainingProcess", process)
    learning = extension.Learning(center_of(100, tmp_path))
    fill(learning, FEWEST_ROUNDS)
    for clock.now_s in range(4000):
        if running and clock.now_s == started_s[-1] + TRAINING_S:
            running.pop()(Result("rejected", ""))
        learning.on_tick(clock.now_s)
        assert len(running) <= 1
    assert [len(learning.library.shelf(zone).trainings) for zone in learning.center.zones] == [1] * 100
    assert 100 * TRAINING_S / started_s[-1] == pytest.approx(0.1, abs=0.005)


def test_switched_off_it_says_so(tmp_path):
    learning = extension.Learning(center_of(1, tmp_path, enabled=False))
    fill(learning, FEWEST_ROUNDS)
    learning.on_tick(0)
    assert (learning.requests, learning.obstacle("zone0")) == ({}, "learning is switched off")
