import csv
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from bandwatch import BandwatchError
from bandwatch.answers.streams import write_csv
from bandwatch.bandplan import BandPlan
from bandwatch.cli import progress
from bandwatch.cli.detecting import make_detector
from bandwatch.cli.output import Format, show
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import Transmitter
from tests.answers.scenes import drawn, record, simulated
from tests.command import BANDWATCH, run_command

TRANSMITTERS = [Transmitter(100.2e6, 100.4e6, 25), Transmitter(101.45e6, 101.55e6, 15, duty=0.4)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("answers") / "band.csv", simulated(TRANSMITTERS, 30))


def test_detect_lists_plots_and_exports(recording, tmp_path):
    files = ("--plot", tmp_path / "plot.png", "--workbench", tmp_path / "scan.csv")
    done = run_command("detect", recording, "--plan", "fm", "--ignore", "101.8M:102M", *files)
    rows = [line.split() for line in done.stdout.splitlines() if "FM 1" in line]
    assert [(row[0], row[-1]) for row in rows] == [("100.300", "100.3"), ("101.500", "101.5")]
    assert "ignored (left out on request): 101.8-102 MHz" in done.stdout
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "scan.csv").read_text().splitlines()) == 81


def test_files_are_written_though_nobody_reads_the_table(recording, tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    subprocess.run([BANDWATCH, "detect", recording, "--workbench", tmp_path / "scan.csv"], stdout=write_end)
    os.close(write_end)
    assert (tmp_path / "scan.csv").exists()


def test_free_says_what_a_narrow_view_cannot_show(recording):
    assert "fills all 2 MHz" in run_command("free", recording, "--width", "200k").stdout


def test_free_says_when_the_band_was_not_observed(recording):
    assert "was not observed" in run_command("free", recording, "--width", "200k", "--band", "470M:480M").stdout


def test_jsonl_loads_nothing_heavy(recording):
    done = run_command("detect", recording, "--format", "jsonl", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"matplotlib", "bandwatch.config", "jinja2", "rich", "scipy"}
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 30


def test_a_pipe_is_answered_while_it_is_open_and_ctrl_c_keeps_the_export(tmp_path):
    command = [BANDWATCH, "detect", "-", "--format", "jsonl", "--workbench", tmp_path / "scan.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("".join(map(format_rtl_power, simulated(TRANSMITTERS, 5))))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["time"] == "2026-03-02T12:00:00+00:00"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert (tmp_path / "scan.csv").read_text().startswith("100.000,")


def test_free_from_a_file(recording):
    done = run_command(
        "free", recording, "--width", "200k", "--count", "9", "--exclude", "101.6M:102M", "--format", "jsonl"
    )
    channels = [json.loads(line) for line in done.stdout.splitlines()]
    assert all(100.4e6 <= one["start_hz"] < one["stop_hz"] <= 101.45e6 or one["stop_hz"] <= 100.2e6 for one in channels)
    assert f"Only {len(channels)} of the 9" in done.stderr
    assert "licensed" in done.stderr


def test_free_from_a_receiver():
    done = run_command(
        "free", "--scan", "863M:870M", "--source", "sim", "--sweeps", "2", "--width", "125k", "--format", "csv"
    )
    channels = list(csv.DictReader(done.stdout.splitlines()))
    assert channels
    assert all(863e6 <= int(one["start_hz"]) == int(one["stop_hz"]) - 125e3 < 870e6 for one in channels)


def test_report_keeps_to_a_time_and_a_band(recording, tmp_path):
    window = ("--from", "2026-03-02 12:00:10", "--to", "+20s", "--band", "100M:101M")
    assert (
        run_command(
            "report", recording, "-o", tmp_path / "page.html", "--events", tmp_path / "log.csv", *window
        ).returncode
        == 0
    )
    assert "100-101 MHz in bins of 10 kHz, 10 sweeps" in (tmp_path / "page.html").read_text()
    [event] = [
        row for row in csv.DictReader((tmp_path / "log.csv").read_text().splitlines()) if float(row["snr_db"]) > 5
    ]
    assert (event["start"], float(event["duration_s"])) == ("2026-03-02T12:00:10+00:00", 10)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("detect FILE --workbench FILE", "may be a recording"),
        ("detect FILE --plot plot.txt", "must end in"),
        ("detect FILE --plan mars", "uhf-tv-eu"),
        ("report FILE -o FILE", "may be a recording"),
        ("report gone.csv -o FILE", "may be a recording"),
        ("report FILE -o page.html --from 2030-01-01", "no sweep lies"),
        ("free FILE --width 200", "unit"),
        ("free FILE --width 200k --exclude 105.3", "105.3 needs a unit"),
        ("detect FILE --frequency 868.95", "868.95 needs a unit"),
        ("detect FILE --sample-rate 1.6", "1.6 needs a unit"),
        ("detect gone.csv", "gone.csv: No such file"),
        ("free FILE --width 200k --scan 88M:108M", "not several"),
    ],
)
def test_mistakes_get_one_line(recording, tmp_path, words, cause):
    before = recording.read_bytes()
    done = run_command(*(recording if word == "FILE" else word for word in words.split()), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert recording.read_bytes() == before


def test_the_table_fits_80_columns_and_takes_no_name_for_markup(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    plan = BandPlan(bands=[{"name": "[red]:smile: and a long name to go with it", "range": "1G:2G"}])
    show(drawn(*["###" + "." * 20] * 3, start_hz=1296e6, period_s=4 * 86400), title="\x1b[2J[/]", plan=plan)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[0].startswith("?[2J[/]")
    assert any("1296.015" in line and "03-10 12:00" in line and "[red]:smile:" in line for line in lines)


def test_times_without_stamps_are_offsets(capsys):
    decisions = drawn("....", "##..", "##..", start_s=0, period_s=0.01)
    show(decisions)
    show(decisions, Format.CSV)
    text = capsys.readouterr().out
    assert "+0.010 s" in text
    assert "\n0.02,occupied," in text
    assert "1970" not in text
    show(decisions, Format.JSONL)
    assert json.loads(capsys.readouterr().out.splitlines()[1])["offset_s"] == 0.01


def test_csv_has_a_row_for_each_range_and_no_formula(capsys):
    quiet, busy = drawn("....", "?.##")
    object.__setattr__(busy, "method", "=1+1")
    write_csv([quiet, busy], sys.stdout)
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["status"], row["start_hz"], row["reason"]) for row in rows] == [
        ("free", "100000000", ""),
        ("unknown", "100000000", "missing"),
        ("occupied", "100020000", ""),
    ]
    assert (rows[2]["method"], rows[2]["peak_db"]) == ("'=1+1", "-20.0")


def test_a_fault_in_the_stream_still_leaves_the_summary(capsys):
    def failing():
        yield from drawn("##..", "##..")
        raise BandwatchError("unplugged")

    with pytest.raises(BandwatchError, match="unplugged"):
        show(failing())
    assert "1 signal." in capsys.readouterr().out


def test_long_work_shows_progress_on_a_terminal(monkeypatch):
    reader, writer = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_S", -1)
    with os.fdopen(writer, "w") as terminal, os.fdopen(reader, "rb", buffering=0) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        assert list(progress.with_progress(range(5), lambda: 0.42)) == [0, 1, 2, 3, 4]
        shown = b""
        while b"42%" not in shown:
            shown += screen.read(1000)
    assert b"1 sweep" in shown


def test_settings_reach_the_method():
    [sweep] = simulated(TRANSMITTERS[:1], 1)
    low, high = (make_detector("fixed", settings=[f"threshold={value}"]).detect(sweep) for value in (0.001, 0.999))
    assert low.occupied.sum() < 30 < high.occupied.sum()  # the paper's classifier calls what is under it a signal
    with pytest.raises(BandwatchError):
        make_detector(settings=["colour=blue"]).detect(sweep)
