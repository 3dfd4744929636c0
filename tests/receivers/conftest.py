import pytest

from tests.receivers.helpers import RtlTcpServer
from tests.receivers.standin import StandIn


@pytest.fixture(scope="session")
def built_stand_in(tmp_path_factory):
    return StandIn(tmp_path_factory.mktemp("standin"))


@pytest.fixture(autouse=True)
def dongle(built_stand_in, monkeypatch, tmp_path):
    """Every process that a test starts finds this dongle and no other, and keeps its state apart."""
    built_stand_in.reset()
    for name, value in built_stand_in.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    return built_stand_in


@pytest.fixture
def rtl_tcp(dongle, tmp_path):
    server = RtlTcpServer(tmp_path / "rtl_tcp.log")
    yield server
    server.close()


@pytest.fixture(params=["usb", "rtl_tcp"])
def tuner_source(request):
    return "rtlsdr" if request.param == "usb" else request.getfixturevalue("rtl_tcp").source
