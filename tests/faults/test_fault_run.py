"""The short form of `python -m benchmarks.faults`, and proof that its checks can fail."""

import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from bandwatch_fusion.history.database import open_for_writing
from benchmarks.faults.air import ALWAYS_ON, CHANNELS
from benchmarks.faults.audit import audit
from benchmarks.faults.plan import plan_faults
from benchmarks.faults.witness import GRACE_S, Witness


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's namespaces")
def test_nothing_is_lost_and_nothing_wrongly_free():
    # With this seed, a link is cut for longer than any verdict lasts.
    command = [sys.executable, "-m", "benchmarks.faults", "--kills", "7", "--seed", "49"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 were seen in a spool" not in done.stdout


def test_a_seed_gives_one_plan_with_every_kind():
    faults = plan_faults(1, 200)
    assert faults == plan_faults(1, 200) != plan_faults(2, 200)
    kinds = Counter(fault.kind for fault in faults)
    assert kinds["kill"] == 200
    assert kinds.keys() == {"kill", "cut", "stall", "freeze", "full disk", "clock jump"}


def test_the_audit_finds_lost_and_doubled_reports(tmp_path):
    with closing(open_for_writing(tmp_path / "history")) as db, db:
        for first, last in [(0, 4), (7, 49)]:
            db.execute("INSERT INTO received (key, run, first, last) VALUES ('key', 1, ?, ?)", (first, last))
        db.execute("INSERT INTO sqlite_sequence VALUES ('reports', 49)")
        db.execute("INSERT INTO health (zone, step_s, start_s, node, reports) VALUES ('zone', 60, 0, 'node', 46)")
    found = audit(tmp_path / "history", spooled={(1, 4), (1, 5), (2, 0)})
    assert found == (48, [(1, 5), (2, 0)], [(1, 6)], 1, 3, "ok")


@pytest.mark.parametrize(
    ("channel", "unheard_s", "is_wrong"),
    [
        (CHANNELS[0], 0, False),
        (CHANNELS[0], GRACE_S - 1, False),
        (CHANNELS[0], GRACE_S + 1, True),
        (ALWAYS_ON[0], 0, True),
    ],
    ids=["quiet", "just lost", "unobserved", "used"],
)
def test_the_witness_objects_to_a_used_or_unobserved_channel(channel, unheard_s, is_wrong):
    witness = Witness(None, None, lambda *_: unheard_s)
    witness.judge(lambda: [channel])
    assert bool(witness.wrong) == is_wrong
