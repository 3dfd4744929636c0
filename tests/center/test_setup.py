"""The configuration file, the data folder, and enrolling."""

import stat

import pytest
from typer.testing import CliRunner

from bandwatch.cli.main import build_app
from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import read_enrolment
from bandwatch_fusion.config import TEMPLATE, CenterConfig, ConfigFile
from bandwatch_fusion.folder import DataFolder
from bandwatch_fusion.roster import Roster, read_members


def configured(tmp_path, text, **overrides):
    (tmp_path / "center.toml").write_text(text)
    file = ConfigFile(tmp_path / "center.toml", **overrides)
    return file.read(), file


def plan_of(tmp_path, text):
    config, file = configured(tmp_path, f"[zones.z]\n{text}")
    return file.zone_plan(config, "z")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BANDWATCH_DATA", str(tmp_path / "data"))
    return lambda *words: CliRunner().invoke(build_app(words[0]), words, catch_exceptions=False).stdout


def test_defaults_keep_http_on_loopback_and_match_the_template(tmp_path):
    assert [str(at) for at in (CenterConfig().listen, CenterConfig().feed_address)] == ["0.0.0.0:5580", "0.0.0.0:5581"]
    assert CenterConfig().http.is_loopback
    config, file = configured(tmp_path, TEMPLATE.partition("\n\n")[2].replace("\n# ", "\n").removeprefix("# "))
    assert (config.listen, config.http, config.history) == (
        CenterConfig().listen,
        CenterConfig().http,
        CenterConfig().history,
    )
    assert file.zone_plan(config, "default").message.ranges == plan_of(tmp_path, "").ranges


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("7000", "0.0.0.0:7000"),
        ("tcp://*:7000", "0.0.0.0:7000"),
        ("[::1]", "[::1]:5580"),
        ("10.0.0.1:7000", "10.0.0.1:7000"),
    ],
)
def test_addresses_as_people_type_them(tmp_path, typed, meant):
    assert str(configured(tmp_path, f'listen = "{typed}"')[0].listen) == meant
    assert str(configured(tmp_path, "listen = 1", listen=typed)[0].listen) == meant


@pytest.mark.parametrize(
    ("text", "ranges", "bands"),
    [
        ('ranges = "88-108 MHz"', [(88e6, 108e6)], ["FM"]),
        ('plan = "FM"', [(87.5e6, 108e6)], ["FM"]),
        ('ranges = ["145M:146M", "144M:145.5M"]', [(144e6, 146e6)], ["144 MHz to 146 MHz"]),
        ('ranges = ["500M:510M"]', [(500e6, 510e6)], ["500 MHz to 510 MHz"]),  # TV channels differ by region
        ('bands = [{name = "Mics", range = "863M:865M", raster = {spacing = "200k"}}]', [(863e6, 865e6)], ["Mics"]),
    ],
)
def test_zone_gets_its_ranges_and_bands_from_each_other(tmp_path, text, ranges, bands):
    plan = plan_of(tmp_path, text)
    assert (list(plan.ranges), [band.name for band in plan.bandplan.bands]) == (ranges, bands)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[zones.z]\nrange = '88M:108M'", "range: no such setting"),
        ("[zones.z]\nranges = ['108M:88M']", "lower to a higher"),
        ("[zones.z]\nranges = ['1M:6G']\nbin_width = 1", "bins"),
        ("[zones.z]\nbin_width = '1G'", "narrower than a bin"),
        ("[zones.z]\nrule = 'vote'", "vote"),
        ("[zones.z]\nmethod = 'os:system'", "method"),
        ("[zones.z]\nplan = 'nowhere.toml'", "no band plan"),
        ("[[alerts]]\nurl = 'file:///etc/passwd'", "url"),
        ("[[alerts]]\nurl = 'http://127.0.0.1/'\nband = 'LW'", "band 'LW'"),
        ("[[alerts]]\nurl = 'http://127.0.0.1/'\nzone = 'lab'", "zone 'lab'"),
        ("[zones.z]\nk = 3", "k-of-n"),
        ("[[alerts]]\nurl = 'http://127.0.0.1/'\non = []", "at least 1"),
        ("[learning]\nevry = '1h'", "evry"),
        ("http = 'localhost:99999'", "not an address"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, text, cause):
    with pytest.raises(BandwatchError, match=cause):
        configured(tmp_path, text)


def test_enroll_writes_one_private_file_and_keeps_no_secret(command, tmp_path):
    assert command("enroll", "../roof top", "--address", "center.example.org").strip() == "_._roof_top.toml"
    enrolment, folder = read_enrolment(tmp_path / "_._roof_top.toml"), DataFolder()
    assert (enrolment.center, enrolment.feed) == ("center.example.org:5580", "center.example.org:5581")
    assert [(member.name, member.key) for member in read_members(folder)] == [("../roof top", enrolment.public_key)]
    assert enrolment.secret_key not in folder.roster_path.read_text()
    for path in (tmp_path / "_._roof_top.toml", folder.path, folder.key_path, folder.token_path):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_enroll_and_revoke_refuse_mistakes_and_lose_nothing(command, tmp_path):
    command("enroll", "a")
    first = (tmp_path / "a.toml").read_text()
    for words, cause in [
        (("enroll", "a"), "exists already"),
        (("enroll", "a", "-o", "other.toml"), "enrolled already"),
        (("enroll", "line\nbreak"), "printable"),
        (("enroll", "b", "--address", "no such"), "not an address"),
        (("revoke", "b"), "not enrolled"),
    ]:
        with pytest.raises(BandwatchError, match=cause):
            command(*words)
    assert (tmp_path / "a.toml").read_text() == first and len(read_members(DataFolder())) == 1
    command("revoke", "a")
    assert "secret_key" in command("enroll", "a", "-o", "-")


def test_zone_in_another_letter_case_is_the_same_zone(command):
    for name, zone in [("a", "Roof"), ("b", "roof"), ("c", "DEFAULT")]:
        command("enroll", name, "--zone", zone)
    assert [member.zone for member in read_members(DataFolder())] == ["Roof", "Roof", "default"]


def test_damaged_roster_shuts_nobody_out_and_a_newer_one_is_refused(command):
    command("enroll", "a")
    folder = DataFolder()
    roster = Roster(folder)
    folder.roster_path.write_text("{")
    assert len(roster.by_key()) == 1
    folder.roster_path.write_text('{"version": 2, "members": 7}')
    with pytest.raises(BandwatchError, match="upgrade"):
        Roster(folder)
