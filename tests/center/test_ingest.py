"""What the center makes of exactly scripted nodes."""

import logging
import time

import numpy as np
import pytest
from msgspec.structs import replace

from bandwatch.spectrum import Grid
from bandwatch.units import DAY_S
from bandwatch.wire import MAX_MESSAGE_BYTES, PROBE_RUN, Event, Health, Plan
from bandwatch_fusion.ingest import node as node_module
from tests.center.local import LocalCenter, covers
from tests.system.harness import wait_for
from tests.system.scripted import ScriptedNode, decided

A, B, C = (90e6, 90.2e6), (95e6, 95.2e6), (100e6, 100.2e6)


def node_status(center, name):
    return next(node for node in center.get("nodes")["nodes"] if node["name"] == name)


def test_with_no_nodes_everything_is_unknown(center):
    verdict = center.get("occupancy")
    assert verdict["stale"] and verdict["bands"] == []
    assert verdict["unknown"] == [{"start_hz": 87_500_000, "stop_hz": 108_000_000, "reason": "unobserved"}]
    assert center.get("free", width_hz="200k")["channels"] == []
    assert center.metric("bandwatch_channel_occupied") is None
    assert center.metric("bandwatch_band_occupancy_ratio") is None


@pytest.mark.parametrize(
    ("rule", "occupied"), [("or", [A, B, C]), ("majority", [A, B]), ("2-of-n", [A, B]), ("and", [A])]
)
def test_votes_of_nodes_with_different_grids(tmp_path, rule, occupied):
    grids = [Grid.regular(87.5e6, 10e3, 2050), Grid.regular(88e6, 25e3, 600), Grid.regular(89e6, 5e3, 2400)]
    with LocalCenter(tmp_path, f'[zones.default]\nrule = "{rule}"') as center:
        nodes = [center.node(name) for name in "abc"]

        def is_right():
            heard, now_s = [(A, B, C), (A, B), (A,)], time.time() - 0.1
            sweeps = [decided(*signals, grid=grid, time_s=now_s) for signals, grid in zip(heard, grids, strict=True)]
            bands = center.fused(zip(nodes, sweeps, strict=True))["bands"]
            return [(band["start_hz"], band["stop_hz"]) for band in bands] == occupied

        wait_for(is_right, f"the verdict of {rule}")


def test_plan_goes_down_on_connect_and_on_change_and_a_bad_change_is_kept_out(center):
    def plans():
        return [message.ranges for message in node.read() if isinstance(message, Plan)]

    node = center.node("a")
    assert plans() == [((87.5e6, 108e6),)]
    center.folder.config_path.write_text('[zones.default]\nranges = ["433M:435M"]')
    wait_for(lambda: plans()[-1] == ((433e6, 435e6),), "the new plan")
    center.folder.config_path.write_text('[zones.default]\nrule = "vote"')
    assert "vote" in wait_for(lambda: center.get("status")["problems"], "the problem")[0]
    assert center.get("status")["zones"][0]["ranges"] == [{"start_hz": 433e6, "stop_hz": 435e6}]
    center.folder.config_path.write_text('feed = "127.0.0.1:1"')
    wait_for(lambda: "restarted" in str(center.get("status")["problems"]), "the advice to restart")


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([b"\x01garbage"], "malformed"),
        ([b""], "malformed"),
        ([b"\x01", b"two"], "malformed"),
        ([b"\x63\x90"], "version"),
        ([b"\x01" * (MAX_MESSAGE_BYTES + 1)], "oversized"),
    ],
    ids=["garbage", "empty", "two frames", "version", "oversized"],
)
def test_bad_message_is_counted_logged_once_and_harms_nobody(center, caplog, frames, reason):
    bad, good = center.node("bad"), center.node("good")
    bad.socket.send_multipart(frames)
    bad.socket.send_multipart(frames)
    wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason=reason) == 2, "two rejections")
    assert len([record for record in caplog.records if record.levelno >= logging.WARNING]) == 1
    good.deliver(decided(A))
    wait_for(lambda: covers(center.get("occupancy")["bands"], 90.1e6), "the good node's signal")


@pytest.mark.parametrize("live", [True, False])
def test_report_with_damaged_bins_is_acknowledged_and_counted(center, live):
    center.node("a").deliver(decided(A), packed=b"\x01nonsense", live=live)
    wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason="malformed") == 1, "a rejection")
    assert center.get("occupancy")["stale"]


def test_repeated_report_is_acknowledged_and_stored_once(center):
    node, sweep = center.node("a"), decided(A)
    for number in (0, 2, 0, 1, 2, 1):
        node.deliver(sweep, number=number)
    assert center.metric("bandwatch_reports_total", node="a") == 3
    assert center.metric("bandwatch_duplicate_reports_total", node="a") == 3
    assert sum(point["reports"] for point in center.get("history/nodes/a")["points"]) == 3


@pytest.mark.parametrize("live", [False, True], ids=["backlog", "held up on the way"])
def test_late_report_goes_to_history_and_not_to_the_verdict(center, live):
    node, then_s = center.node("a"), time.time() - 3600
    node.deliver(decided(B, time_s=then_s), live=live)
    assert center.get("occupancy")["stale"]
    (event,) = center.events(kind="signal", to=f"{then_s + 60}")
    assert (event["start_hz"], event["stop_hz"], event["heard_by"]) == (*B, ["a"])
    assert center.metric("bandwatch_late_reports_total", node="a") == 1


@pytest.mark.parametrize(
    "fields", [{"time_s": time.time() + 90 * DAY_S}, {"dated": False, "live": False}], ids=["future", "undated"]
)
def test_misdated_report_makes_no_history(center, fields):
    node = center.node("a")
    node.deliver(decided(A), **fields)
    node.deliver(decided(B, time_s=time.time() - 60), live=False)
    assert [event["start_hz"] for event in center.events(kind="signal", to=f"{time.time() + 365 * DAY_S}")] == [B[0]]
    assert center.metric("bandwatch_reports_total", node="a") == 2
    assert center.metric("bandwatch_rejected_messages_total", reason="misdated") == 1


def test_health_skew_faults_and_events_show(center):
    health = Health(skew_s=-90 * DAY_S, fault="the dongle is unplugged", overloads=3, dropped_reports=7, cpu_celsius=61)
    node = center.node("a", health=health)
    sweep, events = decided(A), (Event("receiver_down", "unplugged", 30), Event("overload", "clipping"))
    node.deliver(sweep, events=events, number=0)
    node.deliver(sweep, events=events, number=0)
    logged = center.events(kind=["receiver_down", "overload"])
    assert [(event["kind"], event["node"]) for event in logged] == [("overload", "a"), ("receiver_down", "a")]
    assert node_status(center, "a")["state"] == "fault"
    assert any("90 d behind" in problem for problem in node_status(center, "a")["problems"])
    expected = {
        "clock_skew_seconds": -90 * DAY_S,
        "receiver_fault": 1,
        "overloads_total": 3,
        "dropped_reports_total": 7,
    }
    assert {name: center.metric(f"bandwatch_node_{name}", node="a") for name in expected} == expected


def test_two_nodes_with_one_key_are_reported_and_vote_once(tmp_path, monkeypatch):
    monkeypatch.setattr(node_module, "GRACE_S", 0.05)
    with LocalCenter(tmp_path, '[zones.default]\nrule = "2-of-n"') as center:
        file, other = center.enroll("twin"), center.node("other")
        with ScriptedNode(file) as first, ScriptedNode(file) as second:
            first.beat()
            second.beat()
            wait_for(lambda: "another node uses this key" in first.beat().notice, "the notice")

            def verdict():
                now_s = time.time() - 0.1
                heard = [(first, (A, B)), (second, (A, B)), (other, (B,))]
                bands = center.fused((node, decided(*signals, time_s=now_s)) for node, signals in heard)["bands"]
                return bands if covers(bands, 95.1e6) else None

            assert not covers(wait_for(verdict, "the signal that two keys hear"), 90.1e6)
            assert center.metric("bandwatch_node_duplicate_key", node="twin") == 1
            assert center.events(kind="duplicate_key")[0]["node"] == "twin"


def test_restarted_node_and_doctors_probe_are_no_twins(center):
    node = center.node("a")
    node.deliver(decided(A))
    node.run, node.next_number = node.run + 1, 0
    node.beat()
    restarted, node.run = node.run, PROBE_RUN
    node.beat()
    node.run = restarted
    assert covers(center.fused([(node, decided(B))])["bands"], 95.1e6)
    assert center.metric("bandwatch_node_duplicate_key", node="a") == 0


def test_held_peaks_of_noise_do_not_add_up_to_a_signal(center):
    nodes = [center.node(f"metered {index}") for index in range(5)]
    for _ in range(3):
        now_s = time.time() - 0.1
        for seed, node in enumerate(nodes):
            sweep = decided(A, time_s=now_s, seed=seed)
            sweep.sweep.power_db[1000:1100] += 0.5  # 2.5 spreads: the highest of a hundred sweeps of noise
            node.deliver(sweep, peak_held=True)
    bands = wait_for(lambda: center.get("occupancy")["bands"], "a verdict")
    assert [(band["start_hz"], band["stop_hz"]) for band in bands] == [A]
    assert np.mean(center.get("spectrum", node="metered 0", columns=4096)["power_db"][1000:1100]) > -39.6


def test_listener_cannot_report(center):
    with ScriptedNode(center.enroll("radio", listener=True)) as radio:
        radio.send(decided(A))
        wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason="unenrolled"), "the rejection")
    assert center.get("nodes")["nodes"] == []


def test_failing_rule_makes_its_zone_unknown_and_spares_the_rest(tmp_path, monkeypatch):
    (tmp_path / "broken_rule.py").write_text("class Rule:\n    def combine(self, *_):\n        return 1 / 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with LocalCenter(tmp_path, '[zones.lab]\nrule = "broken_rule:Rule"\n[zones.roof]') as center:
        center.node("a", "lab").deliver(decided(A))
        assert "ZeroDivisionError" in wait_for(lambda: center.get("status")["problems"], "the problem")[0]
        assert center.get("occupancy", zone="lab")["stale"]
        assert center.fused([(center.node("b", "roof"), decided(B))], zone="roof")["bands"]


@pytest.mark.parametrize("jump_s", [200 * DAY_S, -200 * DAY_S])
def test_center_survives_a_jump_of_its_own_clock(center, monkeypatch, jump_s):
    node, true_time = center.node("a"), time.time
    center.fused([(node, decided(A))])
    center.events(kind="signal")
    monkeypatch.setattr(time, "time", lambda: true_time() + jump_s)
    center.events(kind="clock_jump")
    assert center.get("occupancy")["stale"]
    assert center.get("free", width_hz="200k")["channels"] == []
    assert node.beat().time_s == pytest.approx(true_time() + jump_s, abs=60)
    assert covers(center.fused([(node, decided(B))])["bands"], 95.1e6)
    center.stop()
    center.start()
    before = center.get("events", kind="signal", band="89M:91M", to=f"{true_time()}")["events"]
    assert [event["start_hz"] for event in before] == [A[0]]


def test_report_from_before_the_clock_was_set_back_is_taken_once_it_has_the_new_time(center, monkeypatch):
    node, true_time = center.node("a"), time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - DAY_S)
    center.events(kind="clock_jump")
    _, number = node.send(decided(A, time_s=true_time()))
    wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason="clock_jump"), "the refusal")
    node.deliver(decided(A, time_s=time.time() - 5), number=number, live=False)
    assert center.events(kind="signal")[0]["start_hz"] == A[0]


def test_signal_of_a_node_that_is_not_back_after_a_restart_is_not_free(center):
    center.node("hears it").deliver(decided(A, B))
    center.stop()
    center.start()
    verdict = center.fused([(center.node("does not"), decided(A))])
    assert covers(verdict["unknown"], 95.1e6) and not covers(verdict["unknown"], 100e6)


def test_models_named_by_nodes_make_no_new_series(center):
    node = center.node("a")
    assert center.metric("bandwatch_node_model_info", node="a", version="untrained") == 1
    node.health = replace(node.health, model="made-up-1")
    node.beat()
    versions = [one.labels["version"] for one in center.samples() if one.name == "bandwatch_node_model_info"]
    assert versions == ["other"]
