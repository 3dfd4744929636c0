"""The speed table: IQ and the detectors against their peers, and the command's start-up."""

import statistics
import subprocess
import sys
import time

from benchmarks.measuring import verdict
from tests.command import BANDWATCH

HELP_GOAL_S = 0.3


def help_s():
    start_s = time.perf_counter()
    subprocess.run([BANDWATCH, "--help"], capture_output=True, check=True)
    return time.perf_counter() - start_s


def main():
    for name in "iq_speed", "detectors":
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
        print(flush=True)
    took_s = statistics.median(help_s() for _ in range(11))
    print(f"bandwatch --help: {took_s:.3f} s (goal under {HELP_GOAL_S} s: {verdict(took_s < HELP_GOAL_S)})")


if __name__ == "__main__":
    main()
