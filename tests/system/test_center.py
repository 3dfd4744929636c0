"""The center with real node processes, and as a process that is killed and starved."""

import json
import os
import resource
import sqlite3
import time
from contextlib import closing

import psutil
import pytest
import zmq
from msgspec.structs import replace

from bandwatch.wire.enrolment import read_enrolment, write_enrolment
from tests.system.harness import RunningCenter, wait_for
from tests.system.scripted import ScriptedNode, decided

A = (90e6, 90.2e6)


def stored(center):
    """The database passes its check. Gives each run's ranges of numbers, and the count of reports in history."""
    with closing(sqlite3.connect(center.folder.history_path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        ranges = db.execute("SELECT first, last FROM received").fetchall()
        return ranges, db.execute("SELECT total(reports) FROM health").fetchone()[0]


def test_unenrolled_and_revoked_keys_are_refused(tmp_path):
    with RunningCenter(tmp_path) as center:
        file = tmp_path / center.run("enroll", "[red]a").strip()
        forged = tmp_path / "forged.toml"
        write_enrolment(forged, replace(read_enrolment(file), secret_key=zmq.curve_keypair()[1].decode()))
        center.start_node("stranger", "--source", "sim", file=forged)
        wait_for(lambda: center.metric("bandwatch_refused_connections_total"), "the stranger's refusal")
        assert center.get("status")["nodes_up"] == 0 and stored(center) == ([], 0)

        center.start_node("a", "--source", "sim", file=file)
        wait_for(lambda: center.get("occupancy")["bands"], "the enrolled node's signals")
        assert "[red]a" in center.run("status")
        assert json.loads(center.run("free", "--width", "200k", "--format", "jsonl").splitlines()[0])["start_hz"]
        center.run("revoke", "[red]a")
        wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason="unenrolled"), "its rejection")
        assert center.get("occupancy")["stale"] and center.metric("bandwatch_node_up") is None


def test_nodes_return_after_a_kill_with_each_report_once_and_a_killed_node_expires(tmp_path):
    with RunningCenter(tmp_path) as center:
        node = center.start_node("a", "--source", "sim")
        wait_for(lambda: center.metric("bandwatch_reports_total", node="a"), "reports")
        center.kill()
        center.start()
        wait_for(lambda: center.metric("bandwatch_late_reports_total", node="a"), "the backlog")
        wait_for(lambda: center.get("occupancy")["bands"] and len(stored(center)[0]) == 1, "the node's return")

        node.kill()
        wait_for(lambda: center.get("occupancy")["stale"], "its bands to expire")
        verdict = center.get("occupancy")
        assert verdict["bands"] == [] and [unknown["reason"] for unknown in verdict["unknown"]] == ["stale"]
        assert center.get("free", width_hz="200k")["channels"] == []
        assert center.metric("bandwatch_channel_occupied") is None
        center.run("report", "-o", "survey.html", "--from", "1h", "--band", "FM")
        assert "Zone default" in (tmp_path / "survey.html").read_text()
        assert center.stop() == 0
        [(first, last)], count = stored(center)
        assert (first, count) == (0, last + 1)


def test_second_center_on_one_folder_is_refused_and_a_backup_runs_meanwhile(tmp_path):
    with RunningCenter(tmp_path / "first") as center, ScriptedNode(file := center.enroll("a")) as node:
        node.deliver(decided(A))
        second = center.command("fusion", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
        assert second.returncode == 1 and "already runs" in second.stderr and "Traceback" not in second.stderr
        node.deliver(decided(A))
        center.run("backup", tmp_path / "copy" / "data")
        assert "exists already" in center.command("backup", tmp_path / "copy" / "data").stderr

    with RunningCenter(tmp_path / "copy") as copy:
        assert stored(copy) == ([(0, 1)], 2)
        wait_for(lambda: copy.get("events", kind="signal")["events"], "the signal in the copy's history")
        write_enrolment(file, replace(read_enrolment(file), center=copy.uplink))
        with ScriptedNode(file) as node:
            node.deliver(decided(A))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux to limit another process's files")
def test_full_disk_acknowledges_nothing_keeps_the_verdict_live_and_heals(tmp_path):
    with RunningCenter(tmp_path) as center, ScriptedNode(center.enroll("a")) as node:
        node.deliver(decided())
        process = psutil.Process(center.pid)
        usual = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (os.sysconf("SC_PAGESIZE"), usual[1]))
        refused = decided(A, duration_s=40, time_s=time.time() - 39.9)
        key = node.send(refused)
        wait_for(lambda: center.metric("bandwatch_rejected_messages_total", reason="storage"), "the write to fail")
        assert center.http.get(f"{center.url}/healthz").status_code == 503
        assert "cannot store" in node.beat().notice and key not in node.acknowledged
        wait_for(lambda: center.get("occupancy")["bands"], "the live verdict")

        process.rlimit(resource.RLIMIT_FSIZE, usual)
        node.deliver(refused, number=key[1], live=False)
        wait_for(lambda: center.get("events", kind="signal")["events"], "the signal in history")
        assert center.http.get(f"{center.url}/healthz").status_code == 200
        assert stored(center) == ([(0, 1)], 2)
