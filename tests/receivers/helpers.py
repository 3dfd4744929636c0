import socket
import subprocess
from itertools import islice

import numpy as np

from bandwatch.config import validate
from bandwatch_node.sources import SourceSettings, open_source
from tests.system.harness import wait_for

THREE_HOPS = [(99e6, 104e6)]


class RtlTcpServer:
    """The real rtl_tcp, on the stand-in dongle."""

    def __init__(self, log_path, env=None):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.source = f"rtl_tcp://127.0.0.1:{self.port}"
        self._log_path, self._env = log_path, env
        self.start()

    def start(self):
        with self._log_path.open("w") as log:
            command = ["stdbuf", "-oL", "rtl_tcp", "-a", "127.0.0.1", "-p", str(self.port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._env)
        wait_for(lambda: "Use the device argument" in self._log_path.read_text(), what="rtl_tcp to listen")

    def close(self):
        self.process.kill()
        self.process.wait()


def opened(source="rtlsdr", ranges_hz=THREE_HOPS, bin_hz=None, **settings):
    """A source that is patient, unless told otherwise, because the machine may be busy."""
    return open_source(validate({"source": source, "timeout": 20} | settings, SourceSettings, ""), ranges_hz, bin_hz)


def take(count=1, *arguments, **settings):
    with opened(*arguments, **settings) as source:
        return list(islice(source, count))


def peaks_hz(sweep, above_db=4.0):
    """Where each run of bins that stands over the floor has its strongest bin."""
    starts, stops = sweep.grid.runs(sweep.power_db > np.nanmedian(sweep.power_db) + above_db)
    return [sweep.grid.centre_hz[a + sweep.power_db[a:b].argmax()] for a, b in zip(starts, stops, strict=True)]
