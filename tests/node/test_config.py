import re

import pytest

from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import Enrolment, write_enrolment
from bandwatch_node import config as config_module
from bandwatch_node.config import DEFAULT_PLAN, load_config
from tests.wire.test_enrolment import FIELDS


@pytest.fixture
def file(tmp_path):
    write_enrolment(tmp_path / "node.toml", Enrolment(**FIELDS))
    return tmp_path / "node.toml"


def test_the_examples_in_the_file_work_and_the_command_line_goes_first(file, tmp_path):
    file.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", file.read_text()))
    settings = load_config(file, tmp_path, gain="auto", bin_width="5k", method=None).settings
    assert (settings.report_interval, settings.daily_cap, settings.record_cap) == (60, 20e6, 1e9)
    assert settings.gain is None
    assert settings.tuning(DEFAULT_PLAN) == (((88e6, 108e6),), 5e3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('rnages = ["88M:108M"]', "rnages: no such setting"),
        ('ranges = "108M:88M"', "lower to a higher"),
        ("daily_cap = 20", "daily_cap: .*at least 1.0MB"),
        ('spool_cap = "plenty"', "spool_cap"),
        ("bin_width = 10", "bin width must be 50 Hz"),
        ('source = "rtl_tcp://shed:port"', "not an address"),
        ("ppm = nan", "ppm: nan is not a number"),
    ],
)
def test_a_mistake_is_named(file, line, cause):
    file.write_text(file.read_text() + line)
    with pytest.raises(BandwatchError, match=f"node.toml: .*{cause}"):
        load_config(file)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("Bias-Tee = true", "bias_tee = true"),
        ('range = "88M:108M, 433M:435M"', 'ranges = ["88M:108M", "433M:435M"]'),
        ('source = "RTL-SDR:Roof"', 'source = "rtlsdr:Roof"'),
        ('source = "RTLTCP://shed"', 'source = "rtl_tcp://shed"'),
        ('ppm = "-31.6 ppm"', "ppm = -32"),
        ("direct_sampling = 2", 'direct_sampling = "q"'),
        ("direct_sampling = false", ""),
    ],
)
def test_settings_as_people_type_them(file, typed, clean):
    def settings(line):
        file.with_name("other.toml").write_text(file.read_text() + line)
        return load_config(file.with_name("other.toml")).settings

    assert settings(typed) == settings(clean)


def test_the_file_and_the_folder_have_usual_places(file, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    monkeypatch.setattr(config_module, "SYSTEM_FILE", file)
    assert load_config().folder.parent == tmp_path / "state"
    file.unlink()
    with pytest.raises(BandwatchError, match="bandwatch enroll"):
        load_config()


def test_a_listeners_file_runs_no_node(file):
    write_enrolment(file, Enrolment(**FIELDS, listener=True))
    with pytest.raises(BandwatchError, match="bandwatch watch"):
        load_config(file)
