"""The feed of a real center, read by the client and by the example radio."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec
import psutil
import pytest
import zmq
from msgspec.structs import replace

from bandwatch import BandwatchError
from bandwatch.wire.enrolment import read_enrolment
from bandwatch.wire.transport import configure_client
from bandwatch_fusion.feed.client import FeedClient
from tests.system.harness import PATIENCE_S, RunningCenter, wait_for
from tests.system.scripted import ScriptedNode, decided

A, B, C = (90e6, 90.2e6), (96.5e6, 96.7e6), (97.3e6, 97.5e6)
RADIO = Path(__file__).parents[2] / "examples" / "secondary_radio.py"


@pytest.fixture(scope="module")
def center(tmp_path_factory):
    with RunningCenter(tmp_path_factory.mktemp("feed")) as center:
        yield center


@pytest.fixture
def zone(request):
    """Each test has a zone of its own in the one center."""
    return request.node.name[-40:]


def lasting(*signals, **keywords):
    """A decision that has just ended, and stays fresh for minutes."""
    return decided(*signals, duration_s=100, **keywords)


def next_message(client, kind):
    return wait_for(lambda: (message := client.receive()) and message["type"] == kind and message, kind, every_s=0)


def becomes(client, channel, status):
    wait_for(lambda: client.status(*channel) == status, f"the channel to be {status}", every_s=0.01)


def test_verdicts_and_changes_of_its_own_zone_reach_a_listener(center, zone):
    with (
        ScriptedNode(center.enroll("a1", zone)) as node,
        ScriptedNode(center.enroll("far", "elsewhere")) as far,
        FeedClient(center.enroll("ear1", zone, listener=True), silence_s=PATIENCE_S) as client,
    ):
        far.deliver(lasting(B))
        assert client.status(*B) == "unknown" and client.verdict is None
        node.deliver(lasting(A, unknown=[C]))
        assert [band["start_hz"] for band in next_message(client, "verdict")["appeared"]] == [A[0]]
        beyond, across = (200e6, 201e6), (107.9e6, 108.1e6)
        answers = [client.status(*channel) for channel in (A, B, C, beyond, across, B[::-1])]
        assert answers == ["occupied", "free", "unknown", "unknown", "unknown", "unknown"]

        node.deliver(lasting(B))
        verdict = next_message(client, "verdict")
        assert [band["start_hz"] for band in verdict["appeared"] + verdict["ended"]] == [B[0], A[0]]
        assert verdict["zone"] == zone and list(verdict["bands"][0]["heard_by"]) == ["a1"]
    assert client.status(*A) == "unknown"


def test_an_alarm_does_not_wait_for_the_round_and_reaches_a_later_listener_too(center, zone):
    file = center.enroll("ear2", zone, listener=True)
    with ScriptedNode(center.enroll("a2", zone)) as first, ScriptedNode(center.enroll("b2", zone)) as second:
        # Each has shown that it reports every 100 s, so the round waits long for the second.
        for node in first, second:
            node.beat()
        began_s = time.time() - 200
        for node in first, second:
            node.deliver(lasting(time_s=began_s))
        with FeedClient(file, silence_s=PATIENCE_S) as client:
            becomes(client, B, "free")
            first.deliver(lasting(B, time_s=began_s + 100))
            assert next_message(client, "alarm")["bands"][0]["heard_by"].keys() == {"a2"}
            assert client.status(*B) == "occupied" and client.verdict["bands"] == []
        with FeedClient(file, silence_s=PATIENCE_S) as later:
            next_message(later, "verdict")
            assert (later.status(*B), later.status(*A)) == ("occupied", "free")


def test_a_stranger_hears_nothing_and_a_revoked_listener_hears_no_more(center, zone):
    file = center.enroll("ear3", zone, listener=True)
    forged = replace(read_enrolment(file), secret_key=zmq.curve_keypair()[1].decode())
    with ScriptedNode(center.enroll("a3", zone)) as node, FeedClient(file) as client, FeedClient(forged, zone) as other:
        node.deliver(lasting())
        becomes(client, A, "free")
        wait_for(lambda: center.metric("bandwatch_refused_connections_total"), "the stranger's refusal")
        assert other.is_silent and other.receive(0) is None
        center.revoke("ear3")
        wait_for(lambda: time.sleep(2) or client.is_silent, "the feed to fall silent")
        node.deliver(lasting(B))
        assert client.status(*A) == client.status(*B) == "unknown"
        assert not any(message["bands"] for message in iter(client.receive, None))


def test_a_verdict_expires_with_its_nodes(center, zone):
    with ScriptedNode(file := center.enroll("a4", zone)) as node, FeedClient(file) as client:
        wait_for(lambda: node.deliver(decided()) and client.status(*A) == "free", "a free channel")
        wait_for(lambda: (verdict := client.verdict) and verdict["unknown"], "the stale verdict")
        assert client.status(*A) == "unknown"


def test_bad_requests_are_dropped_and_another_version_learns_ours(center, zone):
    enrolment = read_enrolment(center.enroll("ear5", zone, listener=True))
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        configure_client(socket, enrolment)
        socket.connect(enrolment.feed_endpoint)
        for request in b"", b"\xff", b"[" * 1000, b'{"version": 1}', b" " * 5000, b'{"version": 9, "clock_s": 4}':
            socket.send(request)
        assert socket.poll(1000 * PATIENCE_S)
        pulse = {"version": 1, "clock_s": pytest.approx(4), "type": "pulse", "zones": []}
        assert msgspec.json.decode(socket.recv()) == pulse


def test_an_enrolment_without_a_feed_is_refused(center):
    with pytest.raises(BandwatchError, match="names no feed"):
        FeedClient(replace(read_enrolment(center.enroll("ear6", listener=True)), feed=None))


def test_the_radio_leaves_for_the_owner_and_for_silence_and_returns_with_the_center(tmp_path):
    log = tmp_path / "radio.log"

    def says(*lines):
        """Under load the radio may also leave for a moment's silence, so other lines may come between."""
        before = len(log.read_text())
        return lambda: all(line in log.read_text()[before:] for line in lines)

    with RunningCenter(tmp_path) as center, ScriptedNode(center.enroll("a")) as node, ExitStack() as cleanup:
        command = [
            sys.executable,
            RADIO,
            center.enroll("radio", listener=True),
            "90M:90.2M",
            "96.5M:96.7M",
            "97.3M:97.5M",
        ]
        radio = cleanup.enter_context(subprocess.Popen(command, stdout=cleanup.enter_context(log.open("w"))))
        cleanup.callback(radio.kill)
        has_said = says("using 96.5M:96.7M")
        node.deliver(lasting(A))
        wait_for(has_said, "the radio to start")

        has_said = says("left 96.5M:96.7M", "using 97.3M:97.5M")
        node.deliver(lasting(A, B))
        wait_for(has_said, "the radio to move")

        has_said = says("left 97.3M:97.5M: unknown")
        psutil.Process(center.pid).suspend()
        wait_for(has_said, "the radio to notice the silence")

        has_said = says("using 96.5M:96.7M")
        center.kill()
        center.start()
        wait_for(lambda: center.metric("bandwatch_feed_subscribers"), "the radio to subscribe again")
        wait_for(lambda: node.send(lasting(A)) and has_said(), "the radio to return", every_s=0.5)
    assert "90M" not in log.read_text()
