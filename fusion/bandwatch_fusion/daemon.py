"""Starting and stopping a whole center: its folder, its fusion thread and its web server."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from bandwatch_fusion.center import Center
from bandwatch_fusion.config import TEMPLATE, ConfigFile
from bandwatch_fusion.folder import DataFolder, Running
from bandwatch_fusion.web.app import build_app
from bandwatch_fusion.web.server import serving

WANTED_FILES = 65536  # one for each connection; the usual limit of 1,024 would stop at a thousand nodes


@contextmanager
def started(folder: DataFolder, config_file: ConfigFile) -> Iterator[tuple[Center, Running]]:
    """A center that listens and serves HTTP. It fuses once `Center.run` is called."""
    _raise_file_limit()
    folder.create(TEMPLATE)
    with ExitStack() as cleanup:
        cleanup.enter_context(folder.claimed())
        center = Center(folder, config_file, cleanup)
        http = cleanup.enter_context(serving(build_app(center), center.config.http))
        running = Running(
            pid=os.getpid(),
            http=f"http://{http.local}",
            uplink=str(center.uplink_address.local),
            feed=str(center.feed_address.local),
            listens_everywhere=center.uplink_address.is_everywhere,
            config=str(config_file.path.resolve()),
        )
        folder.announce(running)
        yield center, running


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C, SIGTERM and a closing terminal set."""
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Under `nohup` the hang-up is ignored, and must stay so.
        if (number := getattr(signal, name, None)) and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, lambda *_: stop.set())
    return stop


def _raise_file_limit() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        allowed = WANTED_FILES if hard == resource.RLIM_INFINITY else min(WANTED_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
