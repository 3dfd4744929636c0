import numpy as np
import pytest

from bandwatch.spectrum import Status
from bandwatch.units import DAY_S
from bandwatch.wire import Health, encode
from bandwatch_node.daemon.journal import Journal
from bandwatch_node.daemon.reporter import Reporter
from bandwatch_node.uplink.budget import Budget, cost_bytes
from tests.wire.samples import busy_decision, decision_from

CAP_BYTES = 2_000_000


def reporter_for(folder, interval_s=0.0, cap_bytes=None):
    reports = []
    return Reporter(interval_s, Budget(folder, cap_bytes, 0.0), Journal(), Health, reports.append), reports


def test_an_interval_keeps_the_shortest_burst_and_frees_only_what_was_always_free(tmp_path):
    reporter, reports = reporter_for(tmp_path, interval_s=10)
    for second in range(21):
        power_db, status = np.full(8, -60.0), np.zeros(8)
        if second == 4:
            power_db[2:4], status[2:4], status[6] = -40, Status.OCCUPIED, Status.OVERLOAD
        if second == 7:
            power_db[2], status[2] = np.nan, Status.MISSING
        reporter.add(decision_from(power_db, [-60] * 8, status, time_s=1000.0 + second), second, 0.0, second + 1)
    assert [(report.number, report.peak_held) for report in reports] == [(0, False), (1, True), (2, True)]
    held = reports[1].decision()
    assert held.status.tolist() == [0, 0, 1, 1, 0, 0, Status.OVERLOAD, 0]
    assert (held.time_s, held.sweep.duration_s, held.sweep.dwell_s) == (1001, 10, pytest.approx(1.0))
    ((start_hz, stop_hz, snr_db, confidence, peak_db, *_),) = held.bands
    assert (start_hz, stop_hz, peak_db) == (88.02e6, 88.04e6, -40)
    assert (snr_db, confidence) == pytest.approx((20, 0.97), abs=0.1)
    assert reports[2].decision().free.all()


def test_a_new_grid_ends_the_interval(tmp_path):
    reporter, reports = reporter_for(tmp_path, interval_s=100)
    for second, bins in enumerate([64, 64, 64, 128]):
        reporter.add(busy_decision(bins, 1), second, 0.0, second + 1)
    reporter.flush(5)
    assert [report.decision().grid.bins for report in reports] == [64, 64, 128]


def test_a_daily_cap_stretches_the_interval_over_the_whole_day(tmp_path):
    reporter, reports = reporter_for(tmp_path, cap_bytes=CAP_BYTES)
    decision = busy_decision(2048, 2)
    for second in range(0, DAY_S // 8, 2):
        reporter.add(decision, second, 0.0, second + 2)
    assert 0.5 < 8 * sum(cost_bytes(len(encode(report))) for report in reports) / CAP_BYTES < 0.7
    assert sum(report.decision().sweep.duration_s for report in reports) > 0.97 * DAY_S / 8


@pytest.mark.parametrize("restart_every_s", [3 * DAY_S, 600])
def test_no_day_passes_the_cap_however_greedy_and_often_restarted(tmp_path, monkeypatch, restart_every_s):
    monkeypatch.setattr("os.fsync", lambda _: None)
    spent = np.zeros(3 * DAY_S // 60)
    for minute in range(len(spent)):
        if minute * 60 % restart_every_s == 0:
            budget = Budget(tmp_path, CAP_BYTES, minute * 60)
        while minute > 600 and budget.allows(minute * 60, on_credit=True):  # after saving up
            budget.spend(3000)
            spent[minute] += 3000
    days = np.convolve(spent, np.ones(DAY_S // 60), "valid")
    assert 0.3 * CAP_BYTES < days.max() < 0.91 * CAP_BYTES
