"""A real node and the real center, with a bad network between them."""

import sqlite3
from contextlib import closing

from tests.node.false_clock import FalseClock
from tests.node.relay import Relay
from tests.node.spooled import spooled
from tests.system.harness import Process, RunningCenter, environment, wait_for

SMALL_SIM = ("--source", "sim", "--range", "100M:102M", "--pace", "50ms")


def stored(center):
    """The numbers in history for each run, in order of arrival."""
    runs = {}
    with closing(sqlite3.connect(center.data / "history.sqlite", timeout=60)) as db:
        for run, number in db.execute("SELECT run, number FROM reports ORDER BY id"):
            runs.setdefault(run, []).append(number)
    return list(runs.values())


def has_caught_up(center, runs, beyond):
    numbers = stored(center)
    return len(numbers) == runs and sum(map(len, numbers)) > beyond and all(len(set(n)) > max(n) for n in numbers)


def test_outages_and_kills_lose_and_double_nothing(tmp_path):
    with RunningCenter(tmp_path) as center, Relay(int(center.uplink.rpartition(":")[2])) as relay:
        node = center.start_node("roof", *SMALL_SIM, file=center.enroll("roof", address=relay.address))
        before = wait_for(lambda: center.metric("bandwatch_reports_total", node="roof"))

        relay.stall("down")  # so these are stored, but the node cannot know
        wait_for(lambda: center.metric("bandwatch_reports_total", node="roof") > before + 20)
        relay.stall()
        wait_for(lambda: "does not answer" in node.log())
        (early,) = stored(center)
        relay.mend()
        wait_for(lambda: has_caught_up(center, runs=1, beyond=len(early) + 50))
        later = stored(center)[0][len(early) :]
        assert later[0] > max(early) + 1, "the first report after the outage is a live one"
        assert center.metric("bandwatch_duplicate_reports_total", node="roof") > 0

        center.kill()
        (before_kill,) = stored(center)
        node_data = tmp_path / "node-0"
        wait_for(lambda: max(spooled(node_data), default=0) > max(before_kill) + 20)
        node.kill()
        last_spooled = max(spooled(node_data))
        center.start()
        node.start()
        wait_for(lambda: has_caught_up(center, runs=2, beyond=0) and len(stored(center)[0]) > last_spooled)
        wait_for(lambda: center.get("nodes")["nodes"][0]["health"]["spool_bytes"] == 0)
        assert node.stop() == 0
        for numbers in stored(center):
            assert sorted(numbers) == list(range(len(numbers)))


def test_skew_and_a_shared_key_show_at_the_center(tmp_path):
    with RunningCenter(tmp_path) as center:
        file = center.enroll("roof")
        env = environment(tmp_path, **FalseClock(tmp_path / "clock", -1e7).variables)
        behind = Process(["node", file, *SMALL_SIM], tmp_path / "behind.log", env).start()
        try:
            wait_for(lambda: abs((center.metric("bandwatch_node_clock_skew_seconds", node="roof") or 0) + 1e7) < 30)
            wait_for(lambda: not center.get("occupancy")["stale"])
            center.start_node("roof", *SMALL_SIM, file=file)
            wait_for(lambda: "another node uses this key" in behind.log())
        finally:
            behind.kill()
