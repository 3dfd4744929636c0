"""`bandwatch demo`, as a process."""

import signal
import socket
from contextlib import suppress

import numpy as np
import psutil
import pytest

from bandwatch_fusion.demo import stage
from tests.center.local import covers
from tests.system.harness import RunningDemo, wait_for


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_replay_follows_the_file_and_shows_its_station(tmp_path):
    power_db = np.random.default_rng(0).normal(-40, 0.2, (8, 256))
    power_db[:, 100:120] += 20  # 146.0 to 146.2 MHz
    rows = [
        f"2020-01-01, 00:00:0{second}, 145000000, 147560000, 10000.00, 64, " + ", ".join(f"{db:.2f}" for db in row)
        for second, row in enumerate(power_db)
    ]
    (tmp_path / "old.csv").write_text("\n".join(rows) + "\n")
    with RunningDemo(tmp_path, "--replay", tmp_path / "old.csv") as demo:
        wait_for(lambda: demo.metric("bandwatch_zone_nodes_up") == 3, "three nodes")
        verdict = wait_for(lambda: (now := demo.get("occupancy"))["bands"] and now, "the station")
        assert covers(verdict["bands"], 146.1e6) and not covers(verdict["bands"] + verdict["unknown"], 147e6)
        assert verdict["start_hz"] == pytest.approx(145e6, abs=10e3) and abs(verdict["age_s"]) < 60
        wait_for(lambda: "3 of 3 nodes up" in demo.log() and " 146." in demo.log(), "the station on the terminal")
        assert demo.url in demo.log().splitlines()[0]
        assert demo.stop() == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_nothing_is_left_running(tmp_path, ending):
    with RunningDemo(tmp_path, "--nodes", "1") as demo:
        wait_for(lambda: demo.metric("bandwatch_node_up") == 1, "the node")
        children = psutil.Process(demo.pid).children(recursive=True)
        assert len(demo.node_pids()) == 1
        demo.popen.send_signal(ending)
        assert demo.popen.wait(60) == (-ending if ending == signal.SIGKILL else 0)
        wait_for(lambda: all(map(is_gone, children)), "the nodes to end")
        assert "Traceback" not in demo.log()


def test_usual_ports_give_way_when_taken_and_a_chosen_one_does_not(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(stage, "HTTP_PORT", port)
        monkeypatch.setattr(stage, "UPLINK_PORT", port)
        assert stage.settings_text(None, None).count("127.0.0.1:0") == 2
        assert f'http = "127.0.0.1:{port}"' in stage.settings_text(port, None)
