import json
import subprocess
import time
from itertools import islice, takewhile

import numpy as np
import pytest

from bandwatch.errors import BandwatchError
from bandwatch.formats.writer import format_rtl_power
from bandwatch.spectrum import Sweep
from bandwatch.units import format_time
from bandwatch_node.sources import replay
from tests.command import BANDWATCH
from tests.receivers.helpers import opened, take

SWEEPS = 7


@pytest.fixture
def recording(tmp_path):
    """The loud bin of each sweep tells which it is."""
    levels_db = np.random.default_rng(0).normal(-60, 0.2, (SWEEPS, 256))
    levels_db[np.arange(SWEEPS), 20 * np.arange(1, SWEEPS + 1)] = -20
    sweeps = (Sweep.from_array(row, start_hz=146e6, bin_hz=1e4, time_s=1e9 + n) for n, row in enumerate(levels_db))
    path = tmp_path / "my recording.csv"
    path.write_text("".join(map(format_rtl_power, sweeps)))
    return path


def test_a_replay_loops(recording):
    sweeps = take(2 * SWEEPS, f"replay:{recording}", pace=0)
    assert [sweep.power_db.argmax() // 20 for sweep in sweeps] == [*range(1, SWEEPS + 1)] * 2
    assert abs(sweeps[0].time_s - time.time()) < 60


def test_replays_in_separate_processes_stay_in_step(recording):
    command = [BANDWATCH, "scan", "--source", f"replay:{recording}", "--pace", "50ms", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as scan:
        try:
            theirs = map(json.loads, scan.stdout)
            next(theirs)
            ours = {format_time(sweep.time_s): sweep for sweep in take(20, f"replay:{recording}", pace=0.05)}
            shared = [
                line for line in takewhile(lambda line: line["time"] <= max(ours), theirs) if line["time"] in ours
            ]
        finally:
            scan.kill()
    assert shared
    for line in shared:
        sweep, loudest = ours[line["time"]], max(line["bands"], key=lambda band: band["peak_db"])
        assert loudest["start_hz"] < sweep.grid.centre_hz[sweep.power_db.argmax()] < loudest["stop_hz"]


def test_only_the_start_of_a_long_recording_is_held(recording, monkeypatch, caplog):
    monkeypatch.setattr(replay, "MAX_LEVELS", 3 * 256)
    assert len({sweep.power_db.argmax() for sweep in take(SWEEPS, f"replay:{recording}", pace=0)}) == 3
    assert "first 3 sweeps" in caplog.text


def test_a_missing_recording_is_refused(tmp_path):
    with pytest.raises(BandwatchError, match="No such file"):
        opened(f"replay:{tmp_path / 'absent.csv'}")


def test_a_clock_that_jumps_causes_no_burst_and_no_long_wait(recording, monkeypatch):
    real_time = time.time
    with opened(f"replay:{recording}", pace=0.05) as source:
        sweeps = iter(source)
        for jump_s in (0, 1e7, -1e7):
            monkeypatch.setattr(time, "time", lambda jump_s=jump_s: real_time() + jump_s)
            assert all(abs(sweep.time_s - time.time()) < 60 for sweep in islice(sweeps, 2))


def test_simulated_receivers_share_a_world_but_not_their_noise():
    first, second = (take(1, f"sim:{name}", [(88e6, 108e6)])[0] for name in "ab")
    assert first.grid.spans[0].hop_bins == 167
    assert not np.array_equal(first.power_db, second.power_db)
    assert np.corrcoef(first.power_db, second.power_db)[0, 1] > 0.4
