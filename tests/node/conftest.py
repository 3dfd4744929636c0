from contextlib import ExitStack

import pytest

from tests.node.mock_center import MockCenter
from tests.node.relay import Relay
from tests.system.harness import Process, environment

SMALL_SIM = 'source = "sim"\npace = "50ms"\n'


@pytest.fixture
def center():
    with MockCenter() as center:
        yield center


@pytest.fixture
def relay(center):
    with Relay(center.port) as relay:
        yield relay


@pytest.fixture
def start_node(tmp_path, center, relay):
    """Starts `bandwatch node`, which reaches the mock center through the relay."""

    def start(more_settings="", source=SMALL_SIM, **variables):
        file = center.enroll(tmp_path / "node.toml", source + more_settings, relay.port)
        node = Process(["node", file, "--data-dir", tmp_path], tmp_path / "log", environment(tmp_path, **variables))
        cleanup.callback(lambda: print(node.log()))
        cleanup.callback(node.kill)
        return node.start()

    with ExitStack() as cleanup:
        yield start
