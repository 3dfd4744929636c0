"""A whole center on threads of the test's own process. Its sockets are real, and it starts in a moment."""

import threading
from contextlib import ExitStack

from bandwatch_fusion.config import ConfigFile
from bandwatch_fusion.daemon import started
from tests.system.harness import RunningCenter, wait_for
from tests.system.scripted import ScriptedNode


class LocalCenter(RunningCenter):
    def __init__(self, home, config="", http="127.0.0.1:0"):
        super().__init__(home, config)
        self._config_file = ConfigFile(self.folder.config_path, listen="127.0.0.1:0", http=http)
        self._running = ExitStack()

    def start(self):
        self.core, running = self._running.enter_context(started(self.folder, self._config_file))
        self.url, self.uplink, self.feed = running.http, running.uplink, running.feed
        stop = threading.Event()
        thread = threading.Thread(target=self.core.run, args=(stop,))
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(stop.set)
        return self

    def kill(self):
        self._running.close()

    stop = kill

    def log(self):
        return ""

    def node(self, name, zone="default", **options):
        """A scripted node that has said hello."""
        node = self._cleanup.enter_context(ScriptedNode(self.enroll(name, zone), **options))
        node.beat()
        return node

    def events(self, **query):
        """Wait until some event fits the query."""
        return wait_for(lambda: self.get("events", **query)["events"], f"an event with {query}")

    def fused(self, nodes_and_decisions, **query):
        """Send the nodes' decisions, which share a stamp, and give the verdict on them."""
        before = self.get("occupancy", **query)
        for node, decision in nodes_and_decisions:
            node.send(decision)

        def verdict():
            now = self.get("occupancy", **query)
            return now if not now["stale"] and now["time"] != before["time"] else None

        return wait_for(verdict, "a verdict", every_s=0.02)


def covers(spans, hz):
    return any(span["start_hz"] <= hz < span["stop_hz"] for span in spans)
