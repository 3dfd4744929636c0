from dataclasses import replace

import numpy as np
import pytest

from bandwatch.spectrum import Status
from bandwatch_node.daemon import vitals as vitals_module
from bandwatch_node.daemon.journal import Journal, Limiter
from bandwatch_node.daemon.vitals import Vitals
from tests.wire.samples import decision_from

QUIET = decision_from([-60] * 4, [-59, -61, -60, np.nan], [0, 0, 0, Status.NO_FLOOR])
CLIPPED = replace(QUIET, sweep=replace(QUIET.sweep, flags=np.array([0, 1, 1, 0], np.uint8) * Status.OVERLOAD))


def test_health_and_events_follow_the_receiver(tmp_path, monkeypatch):
    monkeypatch.setattr(vitals_module, "THERMOMETER", tmp_path / "temp")
    (tmp_path / "temp").write_text("61250\n")
    vitals = Vitals(journal := Journal())
    vitals.note_fault("unplugged\x1b[2J")
    vitals.note_fault("unplugged\x1b[2J")
    assert vitals.health().fault == "unplugged [2J"
    for number, decision in enumerate([QUIET, CLIPPED, CLIPPED, replace(QUIET, floor_jump_db=6.0)]):
        vitals.note_decision(decision, began_s=2.0 * number)
    health = vitals.health()
    assert (health.fault, health.gain_db, health.floor_db, health.overloads) == ("", 28, -60, 2)
    assert (health.sweep_s, health.observed_ratio, health.cpu_celsius) == (2, pytest.approx(0.05), 61.25)
    events = journal.take(0.0)
    assert [event.kind for event in events] == ["receiver_down", "receiver_up", "overload", "floor_jump"]
    assert "88.01 MHz and 88.03 MHz" in events[2].text
    assert not journal.take(0.0)


def test_a_fault_every_second_makes_a_few_lines_an_hour():
    limiter = Limiter()
    lines = [line for second in range(3600) if (line := limiter.admit("hang", "it hangs", float(second)))]
    assert len(lines) == 10
    assert lines[-1].startswith("it hangs (and 59")
    assert limiter.admit("other", "news", 3600.0) == "news"
