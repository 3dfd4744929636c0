import subprocess

import pytest

from bandwatch_node.sources import ReceiverError
from tests.command import BANDWATCH
from tests.receivers.helpers import opened, peaks_hz, take
from tests.system.harness import wait_for


@pytest.mark.parametrize(("fault", "timeout_s", "cause"), [("hang", 0.5, "hangs"), ("unplugged", 20, "unplugged")])
def test_a_fault_is_noticed_and_a_fresh_open_works(dongle, fault, timeout_s, cause):
    with opened(timeout=timeout_s) as source, pytest.raises(ReceiverError, match=cause):
        dongle.set(**{fault: True})
        list(source)
    dongle.set(tones=((100.305e6, 8),), **{fault: False})
    assert peaks_hz(take()[0]) == [100.305e6]


def test_a_dongle_is_chosen_by_its_serial_and_never_by_its_index(dongle):
    dongle.set(dongles=2)
    with opened("rtlsdr:ROOF") as roof, opened("rtlsdr:00000001") as other:
        assert (roof.name, other.name) == ("RTL-SDR ROOF (R820T)", "RTL-SDR 00000001 (R820T)")
    assert dongle.calls("open") == [1, 0]


@pytest.mark.parametrize(
    ("behaviour", "source", "cause"),
    [
        ({"dongles": 0}, "rtlsdr", "no RTL-SDR dongle.*--source sim"),
        ({}, "rtlsdr:ATTIC", "found '00000001'"),
        ({"denied": True}, "rtlsdr", "no permission"),
        ({"denied": True}, "rtlsdr:00000001", "no permission"),
        ({"tuner": 0}, "rtlsdr", "unknown kind"),
    ],
)
def test_a_dongle_that_cannot_be_opened_says_why(dongle, behaviour, source, cause):
    dongle.set(**behaviour)
    with pytest.raises(ReceiverError, match=cause):
        opened(source)


def test_a_dongle_in_use_says_so():
    with opened(), pytest.raises(ReceiverError, match="in use"):
        opened()


def test_a_hung_dongle_is_freed_when_its_owner_is_killed(dongle):
    def is_free():
        try:
            return take()
        except ReceiverError:
            return False

    dongle.set(hang=True)
    with subprocess.Popen([BANDWATCH, "scan", "99M:100M", "--timeout", "100s"]) as scan:
        wait_for(lambda: dongle.calls("gain"), what="the first read")
        scan.kill()
    dongle.set(hang=False)
    wait_for(is_free, what="the dongle to be free")
