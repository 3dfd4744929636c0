"""`bandwatch node` as a real process, against the mock center."""

import os
import signal
import socket
import subprocess
import time
from dataclasses import replace

import pytest

import bandwatch
from bandwatch.formats.writer import format_rtl_power
from bandwatch.spectrum import Status
from bandwatch.wire import UNTRAINED, ModelUpdate, Plan
from tests.command import BANDWATCH, run_command
from tests.detect.models import some_model
from tests.node.false_clock import FalseClock
from tests.node.spooled import spooled
from tests.receivers.standin import StandIn
from tests.system.harness import environment, wait_for
from tests.wire.samples import busy_decision

MONTHS_S = 1e7


def latest(center, condition):
    """Wait until the newest report meets the condition."""
    return wait_for(lambda: next(filter(condition, center.reports[-1:]), None), "a fitting report")


def events(center):
    return [event.kind for report in list(center.reports) for event in report.events]


def test_it_reports_from_one_file_stays_light_and_stops_cleanly(start_node, center, tmp_path):
    node = start_node('record_cap = "1MB"', PYTHONPROFILEIMPORTTIME="1")
    report = latest(center, lambda report: report.number > 10)
    decision = report.decision()
    assert (decision.grid.start_hz, decision.grid.bins) == (100e6, 256)
    assert report.dated and report.time_s == report.wall_s
    assert report.health.floor_db == pytest.approx(decision.floor_db.mean(), abs=0.2)

    again = run_command(*node.arguments, env=environment(tmp_path))
    assert again.returncode == 1 and "running already" in again.stderr
    assert node.stop() == 0
    imported = {line.rpartition("|")[2].strip() for line in node.log().splitlines()}
    assert "zmq" in imported and not imported & {"sklearn", "matplotlib", "fastapi", "uvicorn", "scipy"}
    recorded = [sweep for file in tmp_path.glob("node-*/recordings/*.csv") for sweep in bandwatch.read(file)]
    (same,) = [sweep for sweep in recorded if abs(sweep.time_s - report.time_s) < 1e-3]
    assert same.power_db == pytest.approx(decision.sweep.power_db, abs=1.5)


def test_it_keeps_plan_and_model_and_loses_nothing_to_an_outage_and_a_kill(start_node, center, relay, tmp_path):
    node = start_node()
    latest(center, lambda _: True)
    center.plan = Plan(ranges=((433e6, 434e6),), bin_hz=5e3, ignore=((433e6, 433.1e6),))
    center.push(center.plan)
    center.push(ModelUpdate(version="v1", data=some_model("v1").to_bytes()))
    center.push(ModelUpdate(version="v2", data=some_model("v2").to_bytes().replace(b"3.0", b"4.0")))
    wait_for(lambda: "model_refused" in events(center))
    first_run = latest(center, lambda report: report.decision().grid.start_hz == 433e6).run

    relay.cut()
    wait_for(lambda: len(spooled(tmp_path)) > 10)
    node.kill()
    on_disk = len(spooled(tmp_path))
    node.start()
    wait_for(lambda: len(spooled(tmp_path)) > on_disk + 5)
    relay.mend()
    latest(center, lambda report: report.run != first_run and report.live and report.health.spool_bytes == 0)

    for numbers in center.numbers().values():
        assert numbers == set(range(len(numbers)))
    assert sum(not report.live for report in center.reports if report.run == first_run) >= on_disk
    offline = next(report for report in center.reports if report.run != first_run and report.number == 0).decision()
    assert (offline.grid.bins, offline.model, offline.status[0]) == (200, "v1", Status.IGNORED)

    center.push(ModelUpdate(version=UNTRAINED, data=b""))
    latest(center, lambda report: report.health.model == UNTRAINED)
    assert not list(tmp_path.glob("node-*/model"))


def test_a_clock_that_is_months_wrong_and_jumps_makes_no_false_history(start_node, center, relay, tmp_path):
    began_s, clock = time.time(), FalseClock(tmp_path / "clock", -MONTHS_S)
    relay.cut()
    start_node('ranges = "100M:101M"', **clock.variables)
    wait_for(lambda: len(spooled(tmp_path)) > 3)
    relay.mend()
    for error_s in (-MONTHS_S, MONTHS_S, 0):
        clock.set(error_s)
        latest(center, lambda report, error_s=error_s: report.live and abs(report.health.skew_s - error_s) < 30)
    wait_for(lambda: events(center).count("clock_jump") == 2)
    latest(center, lambda report: report.health.spool_bytes == 0)

    reports, ended_s = list(center.reports), time.time()
    assert all(report.dated and began_s < report.time_s < ended_s for report in reports)
    assert max(report.number for report in reports) < (ended_s - began_s) / 0.05


def test_it_starts_without_its_dongle_and_waits_for_it(start_node, center, tmp_path):
    dongle = StandIn(tmp_path / "dongle")
    dongle.set(dongles=0)
    start_node(source="gain = 20\n", **dongle.variables)
    wait_for(lambda: center.heartbeats and "no RTL-SDR" in center.heartbeats[-1].health.fault)
    dongle.reset()
    wait_for(lambda: events(center)[:2] == ["receiver_down", "receiver_up"])
    assert center.reports[0].health.gain_db == pytest.approx(20, abs=1)


def test_the_watchdog_is_fed_only_while_the_loop_turns(start_node, center, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import pathlib, time\nfrom bandwatch.detect.auto import Auto\n"
        "class Stuck(Auto):\n"
        "    def detect(self, sweep):\n"
        "        folder = pathlib.Path(__file__).parent\n"
        "        while (folder / 'block').exists():\n"
        "            (folder / 'blocked').touch()\n"
        "            time.sleep(0.02)\n"
        "        return super().detect(sweep)\n"
    )
    name = f"bandwatch-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        variables = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "200000", "PYTHONPATH": str(tmp_path)}
        node = start_node('method = "stuck:Stuck"', **variables)
        assert [systemd.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        (tmp_path / "block").touch()
        wait_for((tmp_path / "blocked").exists)
        systemd.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                systemd.recv(100)
        (tmp_path / "block").unlink()
        systemd.settimeout(60)
        assert systemd.recv(100) == b"WATCHDOG=1"
    node.popen.send_signal(signal.SIGINT)
    assert node.popen.wait(60) == 0


def run_on_input(center, folder, rows):
    command = [BANDWATCH, "node", center.enroll(folder / "node.toml", ""), "--source", "-", "--data-dir", folder]
    return subprocess.run(command, input=rows, capture_output=True, text=True, env=environment(folder))


def test_it_delivers_all_of_standard_input_but_the_repeats_of_a_lost_dongle(center, tmp_path):
    seeds = [*range(10), *[9] * 6, *range(10, 20)]
    sweeps = [replace(busy_decision(512, 4, seed).sweep, time_s=1.7e9 + at) for at, seed in enumerate(seeds)]
    done = run_on_input(center, tmp_path, "".join(map(format_rtl_power, sweeps)))
    assert done.returncode == 0, done.stderr
    assert list(center.numbers().values()) == [set(range(20))]
    assert done.stderr.count("repeats one sweep") == done.stderr.count("works again") == 1


def test_it_ends_when_standard_input_holds_no_sweeps(center, tmp_path):
    done = run_on_input(center, tmp_path, "No supported devices found.\n")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("bandwatch: cannot read sweeps from standard input: it ")
