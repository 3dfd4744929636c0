"""A real center and real nodes, each with a disk and a clock of its own, and the means to break them.

It mounts small disks and takes the usual ports, so it belongs in namespaces of its own: see __main__.py.
"""

import math
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

from bandwatch.wire.enrolment import read_enrolment
from bandwatch_fusion import roster
from bandwatch_fusion.addresses import HTTP_PORT, UPLINK_PORT
from bandwatch_fusion.folder import DataFolder
from benchmarks.faults import air
from benchmarks.faults.plan import CENTER, NODES
from tests.node.false_clock import FalseClock
from tests.node.relay import Relay
from tests.node.spooled import spooled_reports
from tests.system.harness import Process, environment

URL = f"http://127.0.0.1:{HTTP_PORT}"
UPLINK, FEED = f"127.0.0.1:{UPLINK_PORT}", f"127.0.0.1:{UPLINK_PORT + 1}"
ZONE = "default"
CONFIG = f"""
listen = "{UPLINK}"
zones.{ZONE} = {{ranges = [[{air.CHANNELS.start}, {air.CHANNELS.stop}]], bin_width = {air.BIN_HZ}, plan = []}}
learning.every = "30s"
"""
LONGEST_WAIT_S = 20.0  # for a victim to be up
RESTART_S = 1.0  # after a process has ended by itself, as under systemd


class Machine:
    def __init__(self, home, name, disk_mb, cleanup):
        self.name, self.disk = name, home / name
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={disk_mb}m", name, self.disk], check=True)
        cleanup.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.clock = FalseClock(home / f"{name}-clock")
        self.process = Process([], home / f"{name}.log", environment(home, **self.clock.variables))
        cleanup.callback(self.process.kill)
        self.faults = {}  # the detail of each kind that is in force
        self.crashes = 0  # it ended by itself, though its disk had room
        self._started_s, self._met_full_disk, self._log_bytes = -math.inf, False, 0

    @property
    def is_starting(self):
        """It is free to start, and has not said anything yet."""
        is_silent = self.process.log_path.stat().st_size == self._log_bytes
        is_held = self.faults.keys() & {"freeze", "full disk"}
        return is_silent and not is_held and time.monotonic() < self._started_s + LONGEST_WAIT_S

    def begin(self, fault):
        if fault.kind == "kill":
            self.keep_running(at_once=True)
            self.process.kill()
            self.process.popen = None
        elif fault.kind == "full disk":
            self._met_full_disk = True
        elif fault.kind == "clock jump":
            self.clock.set(fault.detail)
        self.faults[fault.kind] = fault.detail
        self.tend()

    def end(self, fault):
        del self.faults[fault.kind]
        if fault.kind == "full disk":
            (self.disk / "ballast").unlink()
        elif fault.kind == "clock jump":
            self.clock.set(0)
        elif fault.kind == "freeze" and self.process.is_running:
            self.process.popen.send_signal(signal.SIGCONT)
        self.tend()

    def tend(self):
        """Keep the faults in force, and the process running if it should be. Call it often."""
        if "full disk" in self.faults:
            with suppress(OSError), (self.disk / "ballast").open("ab", buffering=0) as ballast:
                while ballast.write(bytes(1 << 20)):
                    pass
        if "kill" not in self.faults:
            self.keep_running()
        if "freeze" in self.faults and self.process.is_running:
            self.process.popen.send_signal(signal.SIGSTOP)

    def keep_running(self, at_once=False):
        if self.process.is_running:
            return
        if self.process.popen:
            if not at_once and time.monotonic() < self._started_s + RESTART_S:
                return
            self.crashes += not self._met_full_disk
        self._started_s, self._met_full_disk = time.monotonic(), "full disk" in self.faults
        self._log_bytes = self.process.start().log_path.stat().st_size


class NodeMachine(Machine):
    def __init__(self, home, name, folder, cleanup):
        super().__init__(home, name, 4, cleanup)
        self.relay = Relay(UPLINK_PORT)
        roster.enroll(folder, name, ZONE, file := home / f"{name}.toml", self.relay.address, FEED)
        self.key = read_enrolment(file).public_key
        source = "pipe:" + shlex.join([sys.executable, "-I", "-S", air.__file__, name])
        self.process.arguments = ["node", file, "--data-dir", self.disk, "--source", source]
        self.unheard_from_s = math.inf  # since when the center cannot have heard from it
        self.ever_spooled = set()

    def begin(self, fault):
        super().begin(fault)
        self._set_link()

    def end(self, fault):
        super().end(fault)
        self._set_link()

    def _set_link(self):
        self.relay.mend()
        if "stall" in self.faults:
            self.relay.stall(*self.faults["stall"])
        if "cut" in self.faults:
            self.relay.cut()
        is_unheard = self.faults.keys() & {"kill", "cut"} or "up" in self.faults.get("stall", ())
        self.unheard_from_s = min(self.unheard_from_s, time.monotonic()) if is_unheard else math.inf

    def tend(self):
        self.ever_spooled |= self.spooled()  # first, so that a killed node's spool is read before it starts again
        super().tend()

    def spooled(self):
        """The run and number of each report on the node's disk."""
        return {(report.run, report.number) for report in spooled_reports(self.disk)}


class Rig:
    def __init__(self, home, cleanup):
        self.center = Machine(home, CENTER, 64, cleanup)
        self.folder = DataFolder(self.center.disk / "data")
        self.folder.create(CONFIG)
        self.center.process.arguments = ["fusion", "--data", self.folder.path]
        self.nodes = [NodeMachine(home, name, self.folder, cleanup) for name in NODES]
        self.machines = {machine.name: machine for machine in [self.center, *self.nodes]}
        self.listener = home / "listener.toml"
        roster.enroll(self.folder, "listener", ZONE, self.listener, UPLINK, FEED, True)
        self.struck = Counter()
        self._journal = cleanup.enter_context((home / "faults.log").open("w", buffering=1))

    def tend(self):
        for machine in self.machines.values():
            machine.tend()

    def play(self, faults):
        """On a busy computer the plan pauses for slow starts, or most kills would strike a process that only loads."""
        steps = [(fault.start_s, "begin", fault) for fault in faults] + [(f.stop_s, "end", f) for f in faults]
        played_s = 0.0
        for due_s, step, fault in sorted(steps):
            machine, until_s = self.machines[fault.target], time.monotonic() + due_s - played_s
            must_be_up = (step, fault.kind, fault.detail) == ("begin", "kill", True)
            while time.monotonic() < until_s or (must_be_up and machine.is_starting):
                self.tend()
                time.sleep(0.1)
            print(f"{time.monotonic():.1f}: {step} {fault.kind} of {fault.target} ({fault.detail})", file=self._journal)
            getattr(machine, step)(fault)
            self.struck[fault.kind, fault.target == CENTER] += step == "begin"
            played_s = due_s

    def unheard_for_s(self, channel, now_s):
        """For how long the center cannot have had news of a channel, or 0."""
        since_s = [node.unheard_from_s for node in self.nodes if channel in air.HEARD[node.name]]
        return max(now_s - max(since_s, default=-math.inf), 0.0)
