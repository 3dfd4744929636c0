import pytest

from bandwatch.errors import BandwatchError
from bandwatch_node import clock as clock_module
from bandwatch_node.clock import Clock

MONTHS_S = 1e7
TRUE_OFFSET_S = 1.7e9


class Computer:
    def __init__(self, monkeypatch):
        self.uptime_s, self.error_s, self.boot, self.has_ntp = 100.0, 0.0, "first", False
        monkeypatch.setattr(clock_module, "time", self)
        monkeypatch.setattr(clock_module, "monotonic", lambda: self.uptime_s)
        monkeypatch.setattr(clock_module, "_boot_id", lambda: self.boot)
        monkeypatch.setattr(clock_module, "_follows_ntp", lambda: self.has_ntp)

    def time(self):
        return TRUE_OFFSET_S + self.uptime_s + self.error_s

    def ask_center(self, clock, up_s=0.005, down_s=0.005):
        asked_s = self.uptime_s
        self.uptime_s += up_s + down_s
        clock.learn(TRUE_OFFSET_S + asked_s + up_s, asked_s, self.uptime_s)


@pytest.fixture
def computer(monkeypatch):
    return Computer(monkeypatch)


@pytest.mark.parametrize("error_s", [-MONTHS_S, -0.5, 3.0, MONTHS_S])
def test_the_center_dates_earlier_reports_too_and_that_outlives_a_reboot(computer, tmp_path, error_s):
    computer.error_s = error_s
    clock, moment = Clock(tmp_path), ("first", 100.0, computer.time())
    assert clock.date(*moment) == (computer.time(), False)
    computer.uptime_s += 3600
    computer.ask_center(clock)
    assert clock.skew_s == pytest.approx(error_s, abs=0.01)
    computer.boot, computer.uptime_s = "second", 5.0
    assert Clock(tmp_path).date(*moment) == (pytest.approx(TRUE_OFFSET_S + 100, abs=0.01), True)


def test_a_right_clock_keeps_its_stamps_whatever_the_link_does(computer, tmp_path):
    clock = Clock(tmp_path)
    for up_s, down_s in [(8, 0.01), (0.01, 8), (0.001, 0.001)]:
        computer.ask_center(clock, up_s, down_s)
        assert clock.date("first", computer.uptime_s + 1e-5, computer.time()) == (computer.time(), True)


def test_a_boot_that_nothing_confirmed_stays_undated(computer, tmp_path):
    Clock(tmp_path).check()
    computer.boot, computer.has_ntp = "second", True
    clock = Clock(tmp_path)
    clock.check()
    assert not clock.date("first", 100.0, 5.0)[1]
    assert clock.date("second", 90.0, 5.0) == (TRUE_OFFSET_S + 90, True)


@pytest.mark.parametrize("jump_s", [-MONTHS_S, 30.0, MONTHS_S])
def test_a_jump_during_a_sweep_does_not_misdate_it(computer, tmp_path, jump_s):
    clock, before_s = Clock(tmp_path), computer.time()
    computer.uptime_s, computer.error_s = 102.0, jump_s
    assert (clock.check(), clock.check()) == (pytest.approx(jump_s), 0.0)
    assert clock.to_monotonic(before_s, about_s=100.5) == pytest.approx(100.0)
    assert clock.to_monotonic(computer.time(), about_s=102.5) == pytest.approx(102.0)


def test_a_damaged_file_is_passed_over_and_a_newer_one_refused(computer, tmp_path):
    (tmp_path / "clock.json").write_bytes(b"\0\xff")
    assert Clock(tmp_path).skew_s == 0
    (tmp_path / "clock.json").write_text('{"version": 2, "value": []}')
    with pytest.raises(BandwatchError, match="newer release"):
        Clock(tmp_path)
