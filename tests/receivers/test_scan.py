import csv
import json
import signal
import subprocess
from datetime import datetime

import numpy as np
import pytest

from bandwatch.formats import read
from tests.command import BANDWATCH, run_command
from tests.receivers.helpers import peaks_hz
from tests.system.harness import wait_for


def test_scan_finds_the_tone_saves_it_and_plots_it(dongle, tmp_path):
    dongle.set(tones=((100.305e6, 8),), stale_s=0.05)
    saved, plot = tmp_path / "scan.csv", tmp_path / "scan.png"
    scan = run_command("scan", "99M:104M", "--sweeps", 3, "--save", saved, "--plot", plot, "--format", "jsonl")
    assert "gain 49.6 dB" in scan.stderr
    lines = [json.loads(line) for line in scan.stdout.splitlines()]
    assert len(lines) == 3
    for line in lines:
        (band,) = [band for band in line["bands"] if band["snr_db"] > 3]
        assert 100.28e6 <= band["start_hz"] < 100.305e6 < band["stop_hz"] <= 100.33e6
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert [peaks_hz(sweep) for sweep in read(saved)] == [[pytest.approx(100.305e6, abs=1)]] * 3

    # As other tools take rtl_power's rows: value k lies at low + k * step.
    date, time, low_hz, _, step_hz, _, *levels_db = next(csv.reader(saved.read_text().splitlines()))
    assert lines[0]["time"].startswith(datetime.strptime(date + time, "%Y-%m-%d %H:%M:%S").isoformat())
    assert int(low_hz) + np.argmax(np.array(levels_db, float)) * float(step_hz) == 100.305e6


def test_with_no_dongle_scan_says_so_in_one_line(dongle):
    dongle.set(dongles=0)
    scan = run_command("scan", "88M:108M")
    assert (scan.returncode, scan.stdout, scan.stderr.count("\n")) == (1, "", 1)
    assert "--source sim" in scan.stderr


@pytest.mark.parametrize("ending", ["Ctrl-C", "signal", "unplug"])
def test_what_was_heard_is_still_shown_when_a_scan_is_cut_short(dongle, tmp_path, ending):
    dongle.set(tones=((100.305e6, 8),))
    saved = tmp_path / "scan.csv"
    command = [BANDWATCH, "scan", "99M:104M", "--save", saved]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as scan:
        wait_for(lambda: saved.exists() and saved.read_text().count("\n") >= 6, what="two sweeps")
        numbers = {"Ctrl-C": signal.SIGINT, "signal": signal.SIGTERM}
        scan.send_signal(numbers[ending]) if ending in numbers else dongle.set(unplugged=True)
        table, log = scan.communicate()
    assert "100.305" in table
    _, last_words = log.splitlines()
    assert ending in last_words
    assert scan.returncode == (ending == "unplug")


def test_the_simulator_for_a_while():
    scan = run_command("scan", "88-108 MHz", "--source", "sim", "--duration", "0.3s", "--format", "jsonl")
    assert scan.returncode == 0
    assert json.loads(scan.stdout.splitlines()[-1])["bands"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "needs a range"),
        (["88M:108M", "--source", "hackrf"], "not one of rtlsdr"),
        (["88M:108M", "--gain", "loud"], "gain"),
        (["88M:108M", "--save", __file__], "exists already"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    scan = run_command("scan", *arguments)
    assert (scan.returncode, scan.stderr.count("\n")) == (1, 1)
    assert cause in scan.stderr


def test_free_scan_offers_no_channel_on_a_tone(dongle):
    tones_hz = [99.305e6, 99.705e6]
    dongle.set(tones=tuple((hz, 8) for hz in tones_hz))
    receiver = ["--sweeps", 4, "--gain", 44.5, "--ppm", -3]
    free = run_command("free", "--scan", "99M:100.5M", "--width", "200k", "--format", "jsonl", *receiver)
    assert (dongle.calls("gain"), dongle.calls("ppm"), any(dongle.calls("bias_tee"))) == ([445], [-3], False)
    channels = [json.loads(line) for line in free.stdout.splitlines()]
    assert channels, free.stderr
    assert not any(channel["start_hz"] < hz < channel["stop_hz"] for channel in channels for hz in tones_hz)
