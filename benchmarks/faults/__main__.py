"""Kills real nodes and a real center, cuts their links, fills their disks and moves their clocks. Is anything lost?

It needs Linux, and runs in namespaces of its own: its disks, ports and processes are private, and go when it ends.
"""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from bandwatch_fusion.feed.client import FeedClient
from benchmarks.faults.audit import audit
from benchmarks.faults.plan import CRAMPED, NODES, plan_faults
from benchmarks.faults.rig import URL, Rig
from benchmarks.faults.witness import GRACE_S, Witness
from tests.system.harness import wait_for

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--mount-proc", "--kill-child"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def enter_namespaces():
    if os.environ.get("BANDWATCH_FAULTS_INSIDE") != "yes":
        command = [*UNSHARE, sys.executable, "-m", "benchmarks.faults", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"BANDWATCH_FAULTS_INSIDE": "yes", "OMP_NUM_THREADS": "1"})
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def run(rig, faults):
    """Play the faults before a witness, let the spools drain, and stop everything."""
    with ExitStack() as cleanup:
        http = cleanup.enter_context(httpx.Client(base_url=URL, timeout=2, trust_env=False))

        def all_report():
            rig.tend()
            with suppress(httpx.TransportError):
                nodes = http.get("api/v1/nodes").json()["nodes"]
                return sum(node["up"] and node["reports"] > 0 for node in nodes) == len(NODES)

        wait_for(all_report, "all nodes to report")
        witness = Witness(http, cleanup.enter_context(FeedClient(rig.listener)), rig.unheard_for_s)
        watching = cleanup.enter_context(ThreadPoolExecutor(1)).submit(witness.watch, stop := threading.Event())
        cleanup.callback(stop.set)
        rig.play(faults)
        wait_for(all_report, "all nodes to report again")
        spooled = set().union(*(node.ever_spooled for node in rig.nodes))
        wait_for(lambda: rig.tend() or not any(node.spooled() & spooled for node in rig.nodes), "the spools to drain")
        stop.set()
        watching.result()
        http.timeout = None
        witness.judge_history()
    for machine in [*rig.nodes, rig.center]:
        machine.crashes += machine.process.stop() != 0
    return witness, spooled


def report(rig, witness, spooled):
    """Print the figures, and say whether every goal holds."""
    found = audit(rig.folder.history_path, spooled, [rig.machines[name].key for name in CRAMPED])
    machines = rig.machines.values()
    print(f"{'fault':12}{'nodes':>6}{'center':>8}")
    for kind in sorted({kind for kind, _ in rig.struck}):
        print(f"{kind:12}{rig.struck[kind, False]:6}{rig.struck[kind, True]:8}")
    print(f"\n{found.stored:,} reports were stored. {len(spooled):,} were seen in a spool.")
    for way, count in witness.answers.items():
        print(f"{way} gave {count:,} answers, which called {witness.offers[way]:,} channels free.")
    print(f"{witness.outage_answers:,} answers came while a node had been out of reach for over {GRACE_S:g} s.")
    print(f"A used or unobserved channel passed for free for {witness.longest_lag_s:.1f} s at most.\n")
    goals = [
        ("spooled reports not in history", len(found.missing), 0),
        ("other reports skipped, by nodes with room", len(found.skipped), 0),
        ("reports stored twice", found.twice, 0),
        ("reports stored without a date", found.undated, 0),
        ("integrity check", found.integrity, "ok"),
        (f"offered as free after {GRACE_S:g} s of use or silence", len(witness.wrong), 0),
        ("ways of asking that never offered anything", sum(not count for count in witness.offers.values()), 0),
        ("crashes", sum(machine.crashes for machine in machines), 0),
        ("tracebacks", sum(machine.process.log().count("Traceback (most") for machine in machines), 0),
    ]
    for what, figure, goal in goals:
        print(f"{what:48}{figure:>6}  (goal: {goal}){'' if figure == goal else '  MISSED'}")
    for line in [*witness.wrong[:20], *(f"lost: {key}" for key in (found.missing + found.skipped)[:20])]:
        print(line)
    return all(figure == goal for _, figure, goal in goals)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=200, help="the other faults and the run's length follow it")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the logs and the disks to this folder")
    arguments = parser.parse_args()
    enter_namespaces()
    faults = plan_faults(arguments.seed, arguments.kills)
    print(f"Seed {arguments.seed}: {len(faults)} faults, in {faults[-1].stop_s:.0f} s or more.\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="bandwatch-faults-") as home, ExitStack() as cleanup:
        rig = Rig(Path(home), cleanup)
        if arguments.keep:
            cleanup.callback(shutil.copytree, home, arguments.keep, dirs_exist_ok=True)
        return not report(rig, *run(rig, faults))


if __name__ == "__main__":
    sys.exit(main())
