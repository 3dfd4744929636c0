import json
import os
import shlex
import subprocess
import sys
import time
from itertools import islice

import psutil
import pytest

from bandwatch.errors import BandwatchError
from bandwatch_node.sources import ReceiverError
from tests.command import BANDWATCH, run_command
from tests.receivers.helpers import opened, peaks_hz, take
from tests.system.harness import wait_for

RTL_POWER = "rtl_power -f 99M:103M:10k -i 1 -g 49.6 -w hamming"
PIPELINE = "pipe:" + shlex.join(["sh", "-c", f"{RTL_POWER} | cat"])
# Two sweeps each, with one loud bin, whose centre is 102.5 MHz.
ROWS = {
    "hackrf_sweep": [
        f"2020-01-01, 12:00:0{n}.1234, {low}000000, {low + 5}000000, 1000000.00, 20, -70.{n}, -71, {level}, -70, -71"
        for n in (0, 1)
        for low, level in ((100, -20), (110, -70), (105, -70), (115, -70))
    ],
    "soapy_power": [
        f"2020-01-01, 12:00:0{n}, 100500000.0, 105500000.0, 1000000.0, 8192, -70.{n}1234, -71.0, -20.5678, -70.5, -71.0"
        for n in (0, 1)
    ],
}


def python(code):
    return "pipe:" + shlex.join([sys.executable, "-c", code])


def test_rtl_power_shows_the_tone_at_its_true_frequency_and_at_the_present_time(dongle, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    dongle.set(tones=((100.3e6, 8),), dc=0.5)
    for sweep in take(2, f"pipe:{RTL_POWER}"):
        assert peaks_hz(sweep, 10) == [pytest.approx(100.3e6, abs=4e3)]
        assert abs(sweep.time_s - time.time()) < 60


def test_rows_that_rtl_power_goes_on_writing_without_its_dongle_are_a_fault(dongle):
    with opened(f"pipe:{RTL_POWER}") as source, pytest.raises(ReceiverError, match="has failed: 'Error"):
        wait_for(lambda: len(dongle.calls("centre")) > 4, what="rtl_power to read")
        dongle.set(unplugged=True)
        list(source)


@pytest.mark.parametrize("tool", ROWS)
def test_other_tools_on_standard_input(tool):
    scan = run_command("scan", "--source", "-", "--format", "jsonl", input="\n".join(ROWS[tool]) + "\n")
    assert (scan.returncode, scan.stderr) == (0, "")
    assert [json.loads(line)["start_hz"] for line in scan.stdout.splitlines()] == [100e6, 100e6]


@pytest.mark.parametrize("tool", ROWS)
def test_other_tools_as_commands(tool):
    sweeps = take(2, python(f"print(*{ROWS[tool]}, sep='\\n')"))
    assert [peaks_hz(sweep) for sweep in sweeps] == [[102.5e6]] * 2


def test_a_silent_standard_input_is_a_fault():
    reading, writing = os.pipe()
    scan = run_command("scan", "--source", "-", "--timeout", "0.2s", stdin=reading)
    os.close(reading), os.close(writing)
    assert scan.returncode == 1
    assert scan.stderr.startswith("bandwatch: standard input has given no sweep") and scan.stderr.count("\n") == 1


def test_sweeps_that_repeat_exactly_are_a_fault():
    rows = [row.replace("-70.1", "-70.0") for row in ROWS["hackrf_sweep"]]
    with opened(python(f"print(*{rows}, sep='\\n')")) as source, pytest.raises(ReceiverError, match="repeats"):
        list(islice(source, 2))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (python("raise SystemExit('No supported devices found.')"), "status 1: 'No supported devices found.'"),
        (python("print('hello')"), "cannot read sweeps from python"),
        ("pipe:no_such_program -f 1", "cannot run.*No such file"),
        ("pipe:rtl_power 'unclosed", "cannot run"),
    ],
)
def test_a_command_that_fails_says_why(source, cause):
    with pytest.raises(BandwatchError, match=cause):
        take(1, source)


def is_free(dongle):
    return subprocess.run(["flock", "--nonblock", dongle.folder / "00000001", "true"]).returncode == 0


def test_closing_ends_the_commands_children_too(dongle):
    dongle.set(hang=True)
    with opened(PIPELINE):
        wait_for(lambda: dongle.calls("centre"), what="rtl_power to read")
    wait_for(lambda: is_free(dongle), what="the dongle to be free")


def test_the_command_ends_when_its_owner_is_killed(dongle):
    dongle.set(hang=True)
    with subprocess.Popen([BANDWATCH, "scan", "--source", PIPELINE]) as scan:
        wait_for(lambda: dongle.calls("centre") and len(psutil.Process(scan.pid).children()) == 2, "rtl_power to read")
        assert not is_free(dongle)
        scan.kill()
    wait_for(lambda: is_free(dongle), what="the dongle to be free")
