import pytest

from bandwatch import BandwatchError
from bandwatch.bandplan import BandPlan, load_plan, shipped_plans
from bandwatch.cli.output import PlanOption
from bandwatch.config import MAX_TOML_BYTES, Hertz, RangeHz, Seconds, Settings, validate
from benchmarks.fuzz.runner import fuzz

OWN = """name = "Stage"
ignore = ["433.5-433.6 MHz"]

[[bands]]
name = "Mics"
range = "433M:435M"
channels = [{ name = "Lead", centre = "433.92 MHz", width = "200k" }]
"""


@pytest.mark.parametrize(
    ("plan", "band", "count", "first", "last"),
    [
        ("fm", "FM", 204, ("87.6", 87.6), ("107.9", 107.9)),
        ("airband", "Airband", 760, ("118", 118), ("136.975", 136.975)),
        ("uhf-tv-eu", "TV", 28, ("21", 474), ("48", 690)),
        ("uhf-tv-us", "US TV", 23, ("14", 473), ("36", 605)),
        ("ism433", "ISM 433", 69, ("1", 433.075), ("69", 434.775)),
        ("lora-eu868", "EU868", 9, ("867.1", 867.1), ("RX2", 869.525)),
        ("lora-us915", "US915 up", 64, ("0", 902.3), ("63", 914.9)),
        ("lora-us915", "US915 wide", 8, ("64", 903), ("71", 914.2)),
        ("lora-us915", "US915 down", 8, ("0", 923.3), ("7", 927.5)),
    ],
)
def test_shipped_channels(plan, band, count, first, last):
    channels = [(one.name, round(one.centre_hz / 1e6, 6)) for one in load_plan(plan).channels if one.band == band]
    assert (len(channels), channels[0], channels[-1]) == (count, first, last)


def test_all_shipped_plans_go_together_and_the_help_names_them():
    plan = load_plan(*shipped_plans(), "FM")
    assert BandPlan(**plan.model_dump()) == plan
    assert all(name in PlanOption.__metadata__[0].help for name in shipped_plans())


@pytest.mark.parametrize(
    ("start_mhz", "stop_mhz", "name"),
    [
        (902.75, 903.25, "US915 wide 64"),
        (903.04, 903.16, "US915 up 4"),
        (918, 918.1, "US915"),
        (88, 108, "FM"),
        (1, 2, ""),
    ],
)
def test_names(start_mhz, stop_mhz, name):
    assert load_plan("lora-us915", "fm").name_at(start_mhz * 1e6, stop_mhz * 1e6) == name


@pytest.mark.parametrize(
    "content",
    [
        OWN.encode("utf-8-sig"),
        OWN.replace("\n", "\r\n").encode(),
        OWN.replace('"433M:435M"', '["433 mhz", 435e6]').replace('"200k"', "200_000").encode(),
    ],
)
def test_a_plan_as_people_save_it(tmp_path, content):
    (tmp_path / "clean.toml").write_text(OWN)
    (tmp_path / "saved.toml").write_bytes(content)
    assert load_plan(tmp_path / "saved.toml") == load_plan(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (OWN.replace("range", "rnage"), r"bands\[1\].rnage: no such setting"),
        (OWN.replace('"433M:435M"', "[433, 435]"), "unit"),
        (OWN.replace('"433.92 MHz"', "433.92"), "outside the range"),
        (OWN.replace('"200k"', "0.2"), "unit"),
        (OWN.replace("433.92 MHz", "433,92 MHz"), r"channels\[1\].centre: '433,92 MHz' is not a frequency"),
        (OWN.replace('"Mics"', '"\\u001b[2J"'), "control characters"),
        (OWN.replace('"Mics"', "Mics"), "line 5"),
        (OWN + "raster = { spacing = 25 }", "unit"),
        (OWN + OWN[OWN.index("[[") :], "2 bands are called 'Mics'"),
        (OWN.encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 5000, "nested"),
        ("#" * (MAX_TOML_BYTES + 1), "limit"),
    ],
    ids=range(12),
)
def test_a_faulty_plan_gets_one_line_with_the_cause(tmp_path, content, words):
    (tmp_path / "plan.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BandwatchError, match=words) as error:
        load_plan(tmp_path / "plan.toml")
    assert "plan.toml" in str(error.value)
    assert "\n" not in str(error.value)


def test_quantities_as_people_type_them():
    class Example(Settings):
        at: Hertz
        every: Seconds
        over: RangeHz

    example = validate({"at": "433.92 MHz", "every": "5min", "over": "88-108 MHz"}, Example, "example")
    assert (example.at, example.every, example.over) == (433.92e6, 300, (88e6, 108e6))


def test_mangled_plans_never_crash():
    assert not fuzz("bandplan", cases=300).failures


def test_an_empty_file_is_no_plan(tmp_path):
    (tmp_path / "plan.toml").touch()
    with pytest.raises(BandwatchError, match="neither"):
        load_plan(tmp_path / "plan.toml")
