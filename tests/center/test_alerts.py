"""Alerts, delivered to a real HTTP server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bandwatch.wire import Health
from bandwatch_fusion.alerts import webhook
from bandwatch_fusion.alerts.rule import Rule
from bandwatch_fusion.config import AlertSettings
from bandwatch_fusion.live.floor import FloorWatch
from bandwatch_fusion.zone_plan import ZonePlan, ZoneSettings
from tests.center.local import LocalCenter
from tests.system.harness import wait_for
from tests.system.scripted import decided

A, B = (90e6, 90.2e6), (95e6, 95.2e6)


@pytest.fixture
def receiver(monkeypatch):
    """It answers with each of `statuses` in turn and then with 200, once `is_open` is set."""
    monkeypatch.setattr(webhook, "RETRY_AFTER_S", (0.01, 0.01))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.is_open.wait()
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.statuses, server.is_open = [], [], threading.Event()
        server.is_open.set()
        server.table = f'[[alerts]]\nurl = "http://127.0.0.1:{server.server_port}/hook"\nmin_duration = 0\n'
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.is_open.set()
        server.shutdown()


def alerts_of(tmp_path, sweeps, **settings):
    """The seconds at which a rule tells of a signal, given (signals, snr_db) for each second."""
    rule = Rule(AlertSettings(url="http://127.0.0.1/", **settings), ZonePlan("z", ZoneSettings(), tmp_path))
    decisions = [decided(*signals, snr_db=db, time_s=1e9 + at, duration_s=1) for at, (signals, db) in enumerate(sweeps)]
    return [at for at, decision in enumerate(decisions) for _ in rule.new_signals(decision, at)]


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ({"min_duration": 0}, [0, 3]),
        ({"min_duration": "3s"}, [5]),
        ({"min_duration": 0, "band": "89M:91M"}, [0]),
        ({"min_duration": 0, "band": "FM 95.1"}, [3]),
        ({"min_duration": 0, "min_snr_db": 25}, [3]),
        ({"min_duration": 0, "min_level_db": -15}, [3]),
        ({"min_duration": 0, "new_after": "4s"}, [0, 3, 9]),
    ],
    ids=str,
)
def test_filters_choose_which_signals_are_news(tmp_path, settings, seconds):
    sweeps = [([A], 20), *[([], 0)] * 2, *[([B], 30)] * 4, *[([], 0)] * 2, ([A], 20)]
    assert alerts_of(tmp_path, sweeps, **settings) == seconds


def test_floor_is_told_once_for_each_rise_and_not_for_drift_or_gain():
    watch = FloorWatch(3.0, 2.0)
    floors_db = [-40] * 5 + [-30] + [-40] * 4 + [-35] * 10 + [-40] * 5 + [-35] * 5
    assert [at for at, floor_db in enumerate(floors_db) if watch.rise_db(floor_db, "gain 1", at)] == [12, 27]
    assert not any(watch.rise_db(-20 + at / 3600, "gain 2", at) for at in range(30, 86400, 10))


def test_failed_delivery_is_retried_with_the_same_id_and_then_given_up(tmp_path, receiver):
    receiver.statuses = [503, 200, 500, 500, 500]
    with LocalCenter(tmp_path, receiver.table) as center:
        node = center.node("a")
        center.fused([(node, decided(A))])
        wait_for(lambda: center.metric("bandwatch_alerts_total", outcome="sent"), "a delivery")
        first, again = receiver.alerts
        assert first == again
        assert (first["kind"], first["zone"], first["start_hz"], first["heard_by"]) == (
            "signal",
            "default",
            A[0],
            ["a"],
        )
        center.fused([(node, decided(A, B))])
        wait_for(lambda: center.metric("bandwatch_alerts_total", outcome="failed"), "a failure")


def test_signal_is_no_news_after_a_restart(tmp_path, receiver):
    with LocalCenter(tmp_path, receiver.table) as center:
        center.fused([(center.node("before"), decided(A))])
        wait_for(lambda: receiver.alerts, "the first alert")
        center.stop()
        center.start()
        center.fused([(center.node("after"), decided(A, B))])
        wait_for(lambda: receiver.alerts[-1]["start_hz"] == B[0], "the second signal")
        assert [alert["start_hz"] for alert in receiver.alerts] == [A[0], B[0]]


def test_receiver_that_hangs_does_not_hold_up_fusion(tmp_path, receiver, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_S", 600)
    monkeypatch.setattr(webhook, "MAX_WAITING", 2)
    receiver.is_open.clear()
    with LocalCenter(tmp_path, receiver.table) as center:
        node = center.node("a")
        for start_hz in range(90_000_000, 96_000_000, 1_000_000):
            bands = center.fused([(node, decided((start_hz, start_hz + 1e5)))])["bands"]
            assert bands[-1]["start_hz"] == start_hz
        assert center.metric("bandwatch_alerts_total", outcome="dropped") >= 3
        assert center.metric("bandwatch_alerts_total", outcome="sent") == 0


def test_rising_floor_and_lost_node(tmp_path, receiver):
    with LocalCenter(tmp_path, receiver.table + 'on = ["floor_rise", "node_lost"]') as center:
        node, began_s = center.node("a"), time.monotonic()

        def report():
            floor_db = -40 + 4 * (time.monotonic() - began_s)
            node.health = Health(floor_db=floor_db)
            node.deliver(decided(A, floor_db=floor_db))
            return receiver.alerts and center.get("events", kind="floor_rise")["events"]

        wait_for(report, "the rise")
        node.health = Health(interval_s=0)
        node.beat()
        wait_for(lambda: receiver.alerts[-1]["kind"] == "node_lost", "the loss")
        assert [(alert["kind"], alert["node"]) for alert in receiver.alerts] == [
            ("floor_rise", "a"),
            ("node_lost", "a"),
        ]
        assert center.events(kind="node_lost") and center.metric("bandwatch_node_up", node="a") == 0
        assert center.metric("bandwatch_node_floor_db") is None
