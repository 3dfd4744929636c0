"""A TCP relay on loopback that can play a bad network."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Forwards `port` to `target_port`, and counts the bytes that the clients send and get."""

    def __init__(self, target_port):
        self.bytes_up = self.bytes_down = 0
        self._target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._sockets = set()
        self._dropping = set()  # of "up" and "down"
        self._is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def stall(self, *ways):
        """Drop all traffic, or only that going "up" or "down", and close nothing."""
        self._dropping = set(ways or ("up", "down"))

    def cut(self):
        """Close every connection, and each new one at once."""
        self._is_cut = True
        for end in list(self._sockets):
            _close(end)

    def mend(self):
        """Let new connections through. One that has lost bytes stays dead and open, as behind a NAT that forgot it."""
        self._dropping, self._is_cut = set(), False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        _close(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._connect, args=self._listener.accept()[:1], daemon=True).start()

    def _connect(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._target_port)) as server:
            self._sockets |= {client, server}
            if not self._is_cut:
                down = threading.Thread(target=self._forward, args=(server, client, "down"), daemon=True)
                down.start()
                self._forward(client, server, "up")
                down.join()
            self._sockets -= {client, server}

    def _forward(self, source, sink, way):
        is_dead = False
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                setattr(self, f"bytes_{way}", getattr(self, f"bytes_{way}") + len(data))
                is_dead = is_dead or way in self._dropping
                if not is_dead:
                    sink.sendall(data)
        if way == "up" or not is_dead:  # a client must find out by itself; the server need not be left to wait
            _close(source)
            _close(sink)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
