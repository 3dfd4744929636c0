"""The uplink in this process, against the mock center over real sockets."""

import time

import pytest
from msgspec.structs import replace

from bandwatch.errors import BandwatchError
from bandwatch.wire import WINDOW, Health, Heartbeat
from bandwatch_node.clock import Clock, monotonic
from bandwatch_node.uplink import conversation as conversation_module
from bandwatch_node.uplink.budget import Budget
from bandwatch_node.uplink.conversation import Uplink
from bandwatch_node.uplink.link import ping
from bandwatch_node.uplink.spool import Spool
from tests.node.mock_center import MockCenter
from tests.system.harness import wait_for
from tests.wire.samples import busy_decision, report_of

REPORT = report_of(busy_decision(256, 2), run=1)


class Driver:
    def __init__(self, enrolment, folder, daily_cap_bytes=None):
        clock, budget = Clock(folder), Budget(folder, daily_cap_bytes, monotonic())
        self.spool = Spool(folder / "spool", 10_000_000, clock.boot)
        self.uplink = Uplink(enrolment, self.spool, clock, budget, self._heartbeat)
        self.made = 0

    def _heartbeat(self):
        return Heartbeat(run=1, wall_s=time.time(), monotonic_s=monotonic(), health=Health(interval_s=0.1))

    def submit(self, count=1):
        for _ in range(count):
            self.uplink.submit(replace(REPORT, number=self.made, wall_s=time.time(), monotonic_s=monotonic()))
            self.made += 1

    def serve_until(self, condition):
        wait_for(lambda: [self.uplink.serve(), condition()][1], every_s=0.005)


@pytest.fixture
def driver(center, relay, tmp_path, monkeypatch):
    monkeypatch.setattr(conversation_module, "PATIENCE_S", 2.0)
    driver = Driver(center.enrolment(relay.port), tmp_path)
    yield driver
    driver.uplink.close()


def test_a_report_leaves_as_it_is_submitted(driver, center):
    driver.serve_until(lambda: driver.uplink.is_up)
    driver.submit()
    assert wait_for(lambda: center.reports)[0].live


def test_live_reports_pass_a_backlog(driver, center, monkeypatch):
    monkeypatch.setattr(conversation_module, "LIVE_FOR_S", 1000)
    driver.submit(1000)
    driver.serve_until(lambda: len(center.reports) > 50)
    ahead = len(center.reports)
    driver.submit()
    driver.serve_until(lambda: not len(driver.spool))
    numbers = [report.number for report in center.reports]
    assert [report.number for report in center.reports if report.live] == [999, 1000]
    assert numbers[0] == 999 and numbers.index(1000) <= ahead + WINDOW
    assert set(numbers) == set(range(1001))


@pytest.mark.parametrize("ways", [("up", "down"), ("down",)])
def test_a_link_that_drops_traffic_is_given_up_and_nothing_is_lost(driver, center, relay, caplog, ways):
    driver.serve_until(lambda: driver.uplink.is_up)
    relay.stall(*ways)
    driver.submit(100)
    driver.serve_until(lambda: not driver.uplink.is_up)
    assert len(center.reports) <= WINDOW and len(driver.spool) == 100
    relay.mend()
    driver.serve_until(lambda: not len(driver.spool))
    assert center.numbers() == {1: set(range(100))}
    assert "does not answer" in caplog.text


def test_reports_that_the_center_drops_are_sent_again(driver, center):
    center.is_acking = False
    driver.serve_until(lambda: driver.uplink.is_up)
    driver.submit(5)
    beats = len(center.heartbeats)
    driver.serve_until(lambda: len(center.heartbeats) > beats + 1)
    center.is_acking = True
    driver.serve_until(lambda: not len(driver.spool))
    assert center.numbers() == {1: set(range(5))}


def test_a_refused_key_gets_in_once_it_is_enrolled(driver, center, caplog):
    center.is_admitting = False
    driver.serve_until(lambda: "refuses this node's key" in caplog.text)
    center.is_admitting = True
    driver.serve_until(lambda: driver.uplink.is_up)


def test_the_center_can_slow_a_node_down(driver, center, caplog):
    center.ack_fields = {"min_interval_s": monotonic() / 3 + 1, "notice": "hello"}
    driver.serve_until(lambda: driver.uplink.is_up)
    driver.submit(20)
    beats = len(center.heartbeats)
    driver.serve_until(lambda: len(center.heartbeats) > beats + 2)
    assert [report.number for report in center.reports] == [0]
    assert caplog.text.count("slows this node") == 1
    center.ack_fields = {}
    center.push(b"\1garbage")
    driver.serve_until(lambda: not len(driver.spool) and "dropped a message" in caplog.text)
    assert center.numbers() == {1: set(range(20))}
    assert caplog.text.count("the center says: hello") == 1


def test_a_daily_cap_holds_on_the_wire(center, relay, tmp_path):
    driver = Driver(center.enrolment(relay.port), tmp_path, daily_cap_bytes=1_000_000)
    driver.serve_until(lambda: driver.uplink.is_up)
    driver.serve_until(lambda: driver.submit() or driver.made == 300)
    driver.uplink.close()
    wait_for(lambda: len(center.reports) > 5)
    assert relay.bytes_up + relay.bytes_down < 1_000_000 / 48
    assert len(driver.spool) > 250


def test_ping_gives_the_skew_or_the_cause(center, relay):
    center.clock_offset_s = 3600
    assert ping(center.enrolment(), 60) == pytest.approx(-3600, abs=30)
    with MockCenter() as other, pytest.raises(BandwatchError, match="enroll the node again"):
        ping(other.enrolment(center.port), 60)
    relay.stall()
    with pytest.raises(BandwatchError, match="does not answer"):
        ping(center.enrolment(relay.port), 0.3)
    center.is_admitting = False
    with pytest.raises(BandwatchError, match="refuses this node's key"):
        ping(center.enrolment(), 60)
