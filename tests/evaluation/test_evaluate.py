import csv

import numpy as np
import pytest

import bandwatch
from bandwatch import Decision, Status, Sweep
from bandwatch.evaluation.scores import count, score
from tests.command import run_command

OWN_METHODS = """
import numpy as np

class Margin:
    def __init__(self, margin_db=5):
        self.margin_db = margin_db

    def detect(self, sweep):
        return sweep.power_db > np.nanmedian(sweep.power_db) + self.margin_db

class Short:
    def detect(self, sweep):
        return [True]
"""


@pytest.fixture
def evaluate(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_METHODS)
    return lambda words: run_command("evaluate", *words.split(), cwd=tmp_path)


def test_scores_of_a_frame_worked_by_hand():
    truth, status = np.zeros(100, bool), np.zeros(100, np.uint8)
    truth[10:30] = truth[60:70] = True
    status[12:34], status[90:95] = Status.OCCUPIED, Status.SPUR
    decision = Decision(Sweep.from_array(np.zeros(100)), status, (), np.zeros(100), 1.0, "kmeans")
    assert score("kmeans", 0.0, count(decision, truth))[2:] == pytest.approx(
        (1, 0.79, 4 / 5, 1 / 2, 4 / 70, 3, 1.5, np.std([0, 2, 4, 0]), 1.18, 1.68)
    )


def test_scores_follow_the_seed_and_not_the_number_of_cores(evaluate):
    one, two, other = (
        evaluate(f"--method kmeans --snr 0 --frames 300 --format csv {words}").stdout
        for words in ("--jobs 1", "--jobs 2", "--seed 1")
    )
    assert one == two != other
    (row,) = csv.DictReader(one.splitlines())
    assert float(row["success_rate"]) > 0.99
    assert float(row["paper_way_mean_bins"]) == pytest.approx(float(row["table_3_mean_bins"]), abs=0.3)


def test_by_default_every_method_gets_a_table_and_a_plot(evaluate, tmp_path):
    printed = evaluate("--frames 3 --plot scores.png").stdout
    assert all(f"{method}: 3 frames" in printed for method in ("auto", "kmeans", "nn", "nn-em", "fixed"))
    assert "1.09±1.51" in printed
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_a_researchers_class_is_scored_with_its_settings(evaluate):
    printed = evaluate("--method mine:Margin --set margin_db=10 --snr 0 --snr 20 --frames 20 --format csv").stdout
    assert [(row["method"], row["detection_rate"]) for row in csv.DictReader(printed.splitlines())] == [
        ("mine:Margin", "0"),
        ("mine:Margin", "1"),
    ]


def test_exported_frames_read_back_with_signals_where_the_truth_says(evaluate, tmp_path):
    evaluate("--method fixed --snr 20 --frames 10 --export out")
    truth = list(csv.DictReader((tmp_path / "out/truth.csv").read_text().splitlines()))
    decisions = [bandwatch.Detector("kmeans").detect(sweep) for sweep in bandwatch.read(tmp_path / "out/snr_20_db.csv")]
    found = [(decision.to_dict()["time"], band) for decision in decisions for band in decision.bands]
    assert (len(decisions), len(found)) == (10, len(truth))
    for (time, band), row in zip(found, truth, strict=True):
        assert time == row["time"]
        assert band[:2] == pytest.approx((int(row["start_hz"]), int(row["stop_hz"])), abs=800e3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--method mine:Short --frames 1", "one value for each"),
        ("--method mine:Absent", "cannot load"),
        ("--method best", "no method"),
        ("--snr nan", "an SNR"),
        ("--plot scores.doc", "--plot"),
    ],
)
def test_a_mistake_gets_one_line(evaluate, words, cause):
    done = evaluate(words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
