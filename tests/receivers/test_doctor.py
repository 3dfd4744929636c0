import os
import re
import time

import pytest

from bandwatch_node.checkup import check_clock, check_tv_driver
from tests.command import run_command
from tests.system.harness import RunningCenter


def doctor(*arguments, **options):
    """The exit status, and each check's outcome with what it says."""
    done = run_command("doctor", *arguments, **options)
    assert not done.stderr
    rows = re.findall(r"^(\w+) +(.{15})(.*(?:\n .*)*)", done.stdout, re.MULTILINE)
    return done.returncode, {check.strip(): f"{outcome}: {text}" for outcome, check, text in rows}


def test_a_sound_node_passes_and_a_lost_key_or_center_does_not(tmp_path):
    with RunningCenter(tmp_path / "center") as center:
        file = center.enroll("roof")
        status, found = doctor(file)
        assert status == 0
        for check in "library", "permissions", "kernel driver", "dongle", "key", "center", "clock":
            assert found[check].startswith("ok")

        center.revoke("roof")
        status, found = doctor(file, "--source", "sim")
        assert status == 1
        assert re.match("FAIL.*enroll the node again", found["center"])
    file.chmod(0o644)
    _, found = doctor(file, "--source", "sim")
    assert re.match("FAIL.*nothing listens", found["center"])
    assert re.match("(?s)FAIL.*chmod", found["key"])


@pytest.mark.parametrize(
    ("behaviour", "check", "fix"),
    [
        ({"dongles": 0}, "dongle", "plug one in"),
        ({"denied": True}, "permissions", "udev"),
        ({"tones": ((88e6, 1e5),)}, "dongle", "attenuator"),
    ],
)
def test_a_fault_of_the_dongle_comes_with_its_fix(dongle, tmp_path, behaviour, check, fix):
    dongle.set(**behaviour)
    status, found = doctor(tmp_path / "absent.toml")
    assert status == 1
    assert found[check].startswith("FAIL") and fix in found[check]
    assert found["key"].startswith("FAIL")


def test_a_dongle_for_scans_alone_needs_no_key():
    status, found = doctor()
    assert (status, found["dongle"][:2], found["key"][:4]) == (0, "ok", "skip")


def test_a_library_that_is_too_old_comes_with_its_fix(tmp_path):
    (tmp_path / "pyrtlsdrlib.py").write_text("import ctypes\nload_librtlsdr = lambda: ctypes.CDLL(None)")
    _, found = doctor(tmp_path / "absent.toml", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert re.match(r"FAIL.*undefined symbol.*pyrtlsdr\[lib\]", found["library"])


def test_the_tv_driver_matters_only_when_it_holds_a_dongle(tmp_path):
    (tmp_path / "unbind").touch()
    assert check_tv_driver(tmp_path).outcome == "ok"
    (tmp_path / "1-1.3:1.0").touch()
    assert "blacklist dvb_usb_rtl28xxu" in check_tv_driver(tmp_path).fix


@pytest.mark.parametrize(
    ("now_s", "skew_s", "outcome"), [(0, None, "FAIL"), (None, None, "ok"), (None, -90, "FAIL"), (None, 0.1, "ok")]
)
def test_the_clock(now_s, skew_s, outcome):
    assert check_clock(time.time() if now_s is None else now_s, skew_s).outcome == outcome
