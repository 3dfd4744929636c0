import shutil
from dataclasses import replace

import numpy as np

import bandwatch
from bandwatch_node.daemon.recorder import Recorder
from tests.wire.samples import busy_decision

SWEEP = busy_decision(512, 4).sweep
CAP_BYTES = 200_000


def record(folder, times_s):
    recorder = Recorder(folder, CAP_BYTES)
    for time_s in times_s:
        recorder.add(replace(SWEEP, time_s=time_s))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= CAP_BYTES
    recorder.write()


def test_the_newest_sweeps_stay_under_the_cap_and_read_back(tmp_path):
    (tmp_path / "mine.csv").write_text("")
    times_s = 1.7e9 + np.arange(200) / 4
    record(tmp_path, times_s[:120])
    record(tmp_path, times_s[120:])
    sweeps = [sweep for path in sorted(tmp_path.glob("0*.csv")) for sweep in bandwatch.read(path)]
    assert 35 < len(sweeps) < 50
    assert [sweep.time_s for sweep in sweeps] == times_s[-len(sweeps) :].tolist()
    np.testing.assert_allclose(sweeps[-1].power_db, SWEEP.power_db, atol=0.006)
    assert (tmp_path / "mine.csv").exists()


def test_time_never_runs_backwards_in_a_file(tmp_path):
    record(tmp_path, [1.8e9, 1.8e9 + 1, 1.7e9, 1.7e9 + 1])
    files = [[sweep.time_s for sweep in bandwatch.read(path)] for path in sorted(tmp_path.iterdir())]
    assert files == [[1.8e9, 1.8e9 + 1], [1.7e9, 1.7e9 + 1]]


def test_it_leaves_a_nearly_full_disk_alone(tmp_path, monkeypatch, caplog):
    nearly_full = shutil.disk_usage(tmp_path)._replace(total=32e9, free=1e8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    record(tmp_path, [1.7e9])
    assert not list(tmp_path.iterdir())
    assert "nearly full" in caplog.text
