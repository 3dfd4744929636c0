import signal
import socket
import threading

import numpy as np
import pytest

from bandwatch.errors import BandwatchError
from bandwatch_node.sources import ReceiverError
from bandwatch_node.sources.rtl_tcp import BLOCK_BYTES, FreshSamples
from tests.receivers.helpers import opened, peaks_hz, take

BYTES_PER_S = 4_800_000
BLOCK_S = BLOCK_BYTES / BYTES_PER_S
COMMAND_S, SETTLE_S = 2.0, 0.15


def test_a_frozen_server_is_noticed_and_a_fresh_open_works(dongle, rtl_tcp):
    dongle.set(tones=((100.305e6, 8),))
    with pytest.raises(ReceiverError, match="silent"), opened(rtl_tcp.source, timeout=1) as source:
        rtl_tcp.process.send_signal(signal.SIGSTOP)
        list(source)
    rtl_tcp.process.send_signal(signal.SIGCONT)
    assert peaks_hz(take(1, rtl_tcp.source)[0]) == [100.305e6]


def test_a_server_that_ends_is_noticed(rtl_tcp):
    with opened(rtl_tcp.source) as source, pytest.raises(ReceiverError, match=r"closed|lost"):
        rtl_tcp.close()
        list(source)
    with pytest.raises(ReceiverError, match="cannot reach"):
        opened(rtl_tcp.source)


def test_a_server_with_another_client_says_so(rtl_tcp):
    with opened(rtl_tcp.source), pytest.raises(ReceiverError, match="another program"):
        opened(rtl_tcp.source, timeout=0.3)


def test_another_kind_of_server_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def greet():
            with server.accept()[0] as client:
                client.sendall(b"SSH-2.0-OpenSSH\r\n")

        threading.Thread(target=greet).start()
        with pytest.raises(ReceiverError, match="another kind of server"):
            opened(f"rtl_tcp://127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize("source", ["rtl_tcp://:1234", "rtl_tcp://127.0.0.1:port", "rtl_tcp://127.0.0.1:99999"])
def test_a_bad_address_is_refused(source):
    with pytest.raises(BandwatchError, match="not an address"):
        opened(source)


@pytest.mark.parametrize(
    ("arrival_s", "retuned_s"),
    [
        pytest.param(lambda sent_s: sent_s, COMMAND_S + 0.1, id="prompt"),
        pytest.param(lambda sent_s: max(sent_s, 1.6 * sent_s - 0.3), COMMAND_S + 0.1, id="a growing backlog"),
        pytest.param(lambda sent_s: 3.0 if 1.9 < sent_s < 3.0 else sent_s, 3.1, id="a stall that holds up the command"),
    ],
)
def test_no_sample_from_before_a_retune_is_taken(arrival_s, retuned_s):
    stream, is_asked = FreshSamples(BYTES_PER_S, 0.0), False
    for block in range(100):
        is_new = (block + np.arange(BLOCK_BYTES) / BLOCK_BYTES) * BLOCK_S >= retuned_s
        values = (2 * is_new + np.arange(BLOCK_BYTES) % 2).astype(np.uint8).tobytes()
        now_s = arrival_s((block + 1) * BLOCK_S)
        if now_s >= COMMAND_S and not is_asked:
            stream.want(50_000, SETTLE_S, COMMAND_S)
            is_asked = True
        stream.add(values[:1001], now_s)  # a chunk may end between I and Q
        stream.add(values[1001:], now_s)
        if is_asked and stream.is_complete:
            break
    assert stream.samples == bytes([2, 3]) * 25_000
    assert block * BLOCK_S < retuned_s + 0.2
