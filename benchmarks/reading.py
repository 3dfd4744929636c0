"""Reading rtl_power CSV against `pandas.read_csv`, and the peak memory of `detect` as its input grows tenfold."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bandwatch import Grid, Sweep, read
from bandwatch.formats.writer import format_rtl_power
from benchmarks.measuring import cpu_s, verdict
from tests.command import BANDWATCH

REPEATS = 5
MEMORY_GROWTH_GOAL = 0.2
LAYOUTS = {
    "8 hops of 4,096 bins": Grid.regular(88e6, 610.35, 8 * 4096, 4096),
    "6 hops of 410 bins": Grid.regular(88e6, 5208.33, 6 * 410, 410),
    "126 hops of 32 bins": Grid.regular(111e6, 87301.56, 126 * 32, 32),
    "1,752 hops of one value": Grid.regular(24e6, 1e6, 1752, 1),
    "one hop of 256 bins": Grid.regular(433e6, 7812.5, 256, 256),
}


def write_csv(path, grid, size_bytes):
    """Noise on an uneven floor, with signals that come and go. Past 20 MB the levels repeat under new stamps."""
    rng = np.random.default_rng(0)
    floor_db = -35 + np.linspace(-5, 5, grid.bins)
    signals_db = np.repeat(rng.uniform(5, 40, grid.bins // 16 + 1), 16)[: grid.bins] * (np.arange(grid.bins) % 128 < 16)
    texts, index = [], 0
    with path.open("w") as file:
        while file.tell() < size_bytes:
            if file.tell() < 20e6:
                power_db = floor_db + signals_db * rng.integers(2) + rng.normal(0, 0.5, grid.bins)
                texts.append(format_rtl_power(Sweep(0, grid, power_db)))
            stamp = time.strftime("%Y-%m-%d, %H:%M:%S", time.gmtime(1.77e9 + index))
            file.write(texts[index % len(texts)].replace("1970-01-01, 00:00:00", stamp))
            index += 1


def write_iq(path, size_bytes):
    """8-bit noise, with a tone in the first tenth of every ten million samples."""
    samples = np.random.default_rng(0).standard_normal(20_000_000, np.float32).view(np.complex64) * 6
    samples[:1_000_000] += 30 * np.exp(0.7j * np.arange(1_000_000))
    block = (samples.view(np.float32) + 128).astype(np.uint8)
    with path.open("wb") as file:
        while file.tell() < size_bytes:
            file.write(block[: int(size_bytes) // 2 * 2 - file.tell()])


def against_pandas(path):
    """The ratio of CPU times, and our MB a second. They take turns, so that a busy spell falls on both."""
    import pandas

    contenders = [lambda: sum(1 for _ in read(path)), lambda: pandas.read_csv(path, header=None)]
    ours_s, pandas_s = np.median([list(map(cpu_s, contenders)) for _ in range(REPEATS)], axis=0)
    return pandas_s / ours_s, path.stat().st_size / 1e6 / ours_s


def peak_mb(path):
    """Through a small parent, as a child's peak starts at the size of the process that it was forked from."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", script, BANDWATCH, "detect", path])) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed-mb", type=float, default=100, help="size of each file for pandas; 0 to skip")
    parser.add_argument("--memory-mb", type=float, default=1000, help="size of the larger file; 0 to skip")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        csv_path, iq_path = Path(folder, "scan.csv"), Path(folder, "capture_433.92M_2400k.cu8")
        for label, grid in LAYOUTS.items() if arguments.speed_mb else ():
            write_csv(csv_path, grid, arguments.speed_mb * 1e6)
            ratio, rate = against_pandas(csv_path)
            print(f"{label:24} {rate:4.0f} MB/s, {ratio:.2f}x pandas (goal 1x: {verdict(ratio >= 1)})", flush=True)
        writers = {csv_path: lambda path, size: write_csv(path, LAYOUTS["6 hops of 410 bins"], size), iq_path: write_iq}
        for path, write in writers.items() if arguments.memory_mb else ():
            peaks_mb = []
            for size_mb in (arguments.memory_mb / 10, arguments.memory_mb):
                write(path, size_mb * 1e6)
                peaks_mb.append(peak_mb(path))
                print(f"detect on {size_mb:,.0f} MB of {path.suffix[1:]}: peak {peaks_mb[-1]:.0f} MB", flush=True)
            path.unlink()
            growth = peaks_mb[1] / peaks_mb[0] - 1
            print(f"  {growth:+.1%} (goal within {MEMORY_GROWTH_GOAL:.0%}: {verdict(growth <= MEMORY_GROWTH_GOAL)})")


if __name__ == "__main__":
    main()
