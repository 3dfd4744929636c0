"""CPU time from 8-bit IQ to averaged 1,024-bin spectra: `detect --sweep-time 1s`, start-up apart, against its peers."""

import argparse
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import cpu_s, verdict
from benchmarks.reading import write_iq
from tests.command import BANDWATCH
from tests.receivers.standin import StandIn

BINS, RATE = 1024, 2_400_000
CALL_SAMPLES = 1 << 18  # what soapy_power reads at a time
SYSTEM_PYTHON = "/usr/bin/python3"


def run(*command, **options):
    """The CPU time and the output of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([*map(str, command)], capture_output=True, check=True, **options).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def samples_in(path):
    return path.stat().st_size // 2


def bandwatch(path, command):
    """Start-up is taken out as the difference from a recording a tenth as long."""
    short = path.with_name(f"short_{path.name}")
    write_iq(short, path.stat().st_size / 10)
    short_s, long_s = (run(command, "detect", file, "--sweep-time", "1s")[0] for file in (short, path))
    return (long_s - short_s) / (samples_in(path) - samples_in(short))


def rtl_power(dongle):
    """It runs by the clock, on a stand-in that serves samples as fast as they are taken."""
    dongle.reset()
    dongle.set(fast=True)
    used_s, output = run("rtl_power", "-f", "100M:102.4M:2400", "-i", "1", "-e", "3", "-", env=dongle.env)
    assert len(output.splitlines()[0].split(b",")) == 6 + BINS + 1
    return used_s / (dongle.bytes_served() / 2)


def gnuradio(path):
    _, output = run(SYSTEM_PYTHON, Path(__file__).with_name("gnuradio_peer.py"), path, RATE // BINS)
    used_s, samples = output.split()[-2:]
    return float(used_s) / int(samples)


def simplespectral(path, overlap):
    import simplespectral

    simplespectral.fft_threads = 1

    def spectra(calls):
        with path.open("rb") as file:
            for _ in range(calls):
                values = np.frombuffer(file.read(2 * CALL_SAMPLES), np.uint8).astype(np.float32)
                values -= 127.5
                simplespectral.welch(values.view(np.complex64), RATE, BINS, noverlap=overlap, detrend=False)

    spectra(2)  # plans the FFT
    calls = samples_in(path) // CALL_SAMPLES // 4
    return cpu_s(lambda: spectra(calls)) / (calls * CALL_SAMPLES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=1000, help="size of the recording")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--command", default=BANDWATCH, help="the bandwatch of another install")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture_433.92M_2400k.cu8")
        write_iq(path, arguments.mb * 1e6)
        peers = {
            "simplespectral, 50% overlap": (lambda: simplespectral(path, BINS // 2), 2),
            "simplespectral, no overlap": (lambda: simplespectral(path, 0), 2),
        }
        if shutil.which("rtl_power"):
            dongle = StandIn(Path(folder, "dongle"))
            peers["rtl_power"] = (lambda: rtl_power(dongle), 10)
        if shutil.which("gnuradio-config-info"):
            peers["GNU Radio, enlarged buffers"] = (lambda: gnuradio(path), 2)
        contenders = [lambda: bandwatch(path, arguments.command), *(measure for measure, _ in peers.values())]
        # They take turns, so that a busy spell of the machine falls on all of them.
        ours, *theirs = np.median([[measure() for measure in contenders] for _ in range(arguments.repeats)], axis=0)
    print(f"{'bandwatch detect':28} {ours * 1e9:5.2f} ns a sample")
    for (name, (_, goal)), cost in zip(peers.items(), theirs, strict=True):
        ratio = cost / ours
        print(f"{name:28} {cost * 1e9:5.2f} ns a sample  {ratio:4.1f}x (goal {goal}x: {verdict(ratio >= goal)})")
    if len(peers) < 4:
        print("Not every peer was measured: install the rtl-sdr and gnuradio packages.")


if __name__ == "__main__":
    main()
