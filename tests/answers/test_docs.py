"""The examples in the manual run."""

import re
from pathlib import Path

from bandwatch.bandplan import load_plan
from bandwatch.simulate import Transmitter
from tests.answers.scenes import record, simulated

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))


def test_the_python_examples(tmp_path, monkeypatch, capsys):
    record(tmp_path / "scan.csv", simulated([Transmitter(100.2e6, 100.4e6, 25)], 12))
    monkeypatch.chdir(tmp_path)
    exec(examples("python.md", "python"), {})
    assert "FM 100.3" in capsys.readouterr().out
    assert "My survey" in (tmp_path / "survey.html").read_text(encoding="utf-8")


def test_the_band_plan_example(tmp_path):
    (tmp_path / "venue.toml").write_text(examples("band-plans.md", "toml"))
    assert load_plan("uhf-tv-eu", tmp_path / "venue.toml").name_at(863e6, 863.2e6) == "Intercom Desk"
