"""Real centers, nodes and demos as processes, on free loopback ports and in scratch folders."""

import os
import subprocess
import time
from contextlib import ExitStack

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from bandwatch_fusion import roster
from bandwatch_fusion.folder import DataFolder
from tests.command import BANDWATCH, run_command

PATIENCE_S = 60


def wait_for(condition, what="a condition", timeout_s=PATIENCE_S, every_s=0.1):
    """The first true value of `condition()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"waited {timeout_s} s for {what}"
        time.sleep(every_s)
    return value


def environment(home, **more):
    """Keeps a command out of the real home folders, and away from any real center."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("BANDWATCH_")}
    return own | {f"XDG_{kind}_HOME": str(home / "home") for kind in ("DATA", "STATE", "CONFIG")} | more


class Process:
    """One `bandwatch` command, which can be started again. Its output goes to a log."""

    def __init__(self, arguments, log_path, env=None):
        self.arguments, self.log_path = list(arguments), log_path
        self.env = env or environment(log_path.parent)
        self.popen = None

    @property
    def pid(self):
        return self.popen.pid

    @property
    def is_running(self):
        return self.popen is not None and self.popen.poll() is None

    def start(self):
        with self.log_path.open("ab") as log:
            command = [BANDWATCH, *map(str, self.arguments)]
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env)
        return self

    def kill(self):
        if self.popen:
            self.popen.kill()
            self.popen.wait()

    def stop(self):
        """Ask it to end, and give its exit status."""
        self.popen.terminate()
        return self.popen.wait(PATIENCE_S)

    def cpu_s(self):
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def log(self):
        return self.log_path.read_text(errors="replace")


class _Served(Process):
    """A process that has a center in it."""

    def __init__(self, arguments, home, env=None):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.data = home, home / "data"
        self.folder = DataFolder(self.data)
        super().__init__([*arguments, "--data", self.data], home / "center.log", environment(home, **env or {}))
        self._cleanup = ExitStack()
        self.http = self._cleanup.enter_context(httpx.Client(timeout=PATIENCE_S, trust_env=False))

    def __enter__(self):
        with self._cleanup:
            self._cleanup.callback(self.kill)
            self.start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()
        print(self.log())  # pytest shows it for a test that fails

    def start(self):
        def announced():
            assert self.is_running, self.log()
            running = self.folder.running()
            return running if running and running.pid == self.pid else None

        super().start()
        running = wait_for(announced, "the center to start", every_s=0.02)
        self.url, self.uplink, self.feed = running.http, running.uplink, running.feed
        return self

    def get(self, path, **query):
        response = self.http.get(f"{self.url}/api/v1/{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def samples(self):
        families = text_string_to_metric_families(self.http.get(f"{self.url}/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The value of the first series with these labels, or None."""
        found = (one for one in self.samples() if one.name == name and labels.items() <= one.labels.items())
        return next((sample.value for sample in found), None)

    def command(self, *arguments):
        """Run a command against this center, to its end."""
        env = environment(self.home, BANDWATCH_DATA=str(self.data))
        return run_command(*arguments, env=env, cwd=self.home, timeout=2 * PATIENCE_S)

    def run(self, *arguments):
        """The output of a command that must succeed."""
        done = self.command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def enroll(self, name, zone="default", address=None, listener=False):
        """The enrolment file of a new member."""
        file = self.home / f"member-{len(list(self.home.glob('member-*.toml')))}.toml"
        roster.enroll(self.folder, name, zone, file, address or self.uplink, self.feed, listener)
        return file

    def revoke(self, name):
        roster.revoke(self.folder, name)

    def start_node(self, name, *arguments, file=None):
        """Enrol a node, unless its file is given, and start it. It is killed at the end."""
        file = file or self.enroll(name)
        number = len(list(self.home.glob("node-*.log")))
        state = ["--data-dir", self.home / f"node-{number}"]
        node = Process(["node", file, *state, *arguments], self.home / f"node-{number}.log")
        self._cleanup.callback(node.kill)
        return node.start()


class RunningCenter(_Served):
    """`bandwatch fusion`. It keeps its ports when it is started again."""

    def __init__(self, home, config="", arguments=(), env=None):
        super().__init__(["fusion", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *arguments], home, env)
        self.folder.create(config)
        self._first_arguments = self.arguments

    def start(self):
        super().start()
        self.arguments = [*self._first_arguments, "--listen", self.uplink, "--feed", self.feed]
        self.arguments += [] if self._first_arguments.count("--http") > 1 else ["--http", self.url]
        return self


class RunningDemo(_Served):
    """`bandwatch demo`."""

    def __init__(self, home, *arguments):
        super().__init__(["demo", "--port", "0", *arguments], home)

    def node_pids(self):
        """In the order in which they were started."""
        return sorted(child.pid for child in psutil.Process(self.pid).children() if "node" in child.cmdline())
