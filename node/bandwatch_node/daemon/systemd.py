"""Telling systemd that the node has started, and that its loop is alive."""

import os
import socket
from contextlib import suppress

from bandwatch_node.clock import monotonic

FEEDS_PER_TIMEOUT = 4


class Watchdog:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        # Taken out of the environment, so that a receiver's process cannot speak for us.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / FEEDS_PER_TIMEOUT
        self._due_s = 0.0

    def notify(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed(self) -> None:
        if self._period_s and monotonic() >= self._due_s:
            self._due_s = monotonic() + self._period_s
            self.notify("WATCHDOG=1")
