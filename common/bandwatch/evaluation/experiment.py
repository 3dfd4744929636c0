"""Running the experiment on all cores, and exporting its frames."""

import csv
import signal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bandwatch.detect.detector import Detector
from bandwatch.evaluation.scores import Score, count, score
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import chance
from bandwatch.simulate.frames import paper_frame
from bandwatch.spectrum import Mask, Sweep
from bandwatch.units import format_time

SNRS_DB = tuple(range(-6, 21, 2))
BATCH_FRAMES = 250  # fixed, so that the result does not depend on the number of cores
START_S = 1571961600.0  # any date would do; exported frames need one


class Batch(NamedTuple):
    """Frames that one process makes, and shows in order to a new detector of each method."""

    seed: int
    snr_db: float
    numbers: range

    def frames(self) -> Iterator[tuple[Sweep, Mask]]:
        rng = chance.generator(self.seed, self.snr_db, self.numbers.start)
        return (paper_frame(rng, self.snr_db, START_S + number) for number in self.numbers)


def _batches(seed: int, snr_db: float, frames: int) -> list[Batch]:
    return [Batch(seed, snr_db, range(frames)[at : at + BATCH_FRAMES]) for at in range(0, frames, BATCH_FRAMES)]


def _count_batch(makers: Mapping[str, Callable[[], Detector]], batch: Batch) -> dict[str, Counter[str]]:
    frames = list(batch.frames())
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, make_detector in makers.items():
        detector = make_detector()
        for sweep, truth in frames:
            counts[name].update(count(detector.detect(sweep), truth))
    return counts


def run_experiment(
    makers: Mapping[str, Callable[[], Detector]],
    snrs_db: Sequence[float],
    frames: int,
    seed: int,
    jobs: int | None = None,
    on_progress: Callable[[int], None] = lambda frames: None,
) -> list[Score]:
    """Score each method at each SNR. `makers` go to other processes, and `on_progress` hears of each batch's frames."""
    batches = [batch for snr_db in snrs_db for batch in _batches(seed, snr_db, frames)]
    totals: dict[tuple[str, float], Counter[str]] = defaultdict(Counter)
    # Ctrl-C is left to this process, which then cancels the batches that wait.
    with ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            for batch, counts in zip(batches, pool.map(partial(_count_batch, makers), batches), strict=True):
                for name in makers:
                    totals[name, batch.snr_db].update(counts[name])
                on_progress(len(batch.numbers))
        finally:
            pool.shutdown(cancel_futures=True)
    return [score(name, snr_db, totals[name, snr_db]) for name in makers for snr_db in snrs_db]


def export_frames(folder: Path, snrs_db: Sequence[float], frames: int, seed: int) -> None:
    """Write each SNR's frames as an rtl_power file, and every transmission as a row of `truth.csv`."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "truth.csv").open("w", newline="") as truth_file:
        truth_rows = csv.writer(truth_file)
        truth_rows.writerow(["file", "time", "start_hz", "stop_hz", "snr_db"])
        for snr_db in snrs_db:
            name = f"snr_{snr_db:g}_db.csv"
            with (folder / name).open("w") as sweep_file:
                for sweep, truth in (frame for batch in _batches(seed, snr_db, frames) for frame in batch.frames()):
                    sweep_file.write(format_rtl_power(sweep))
                    for start, stop in zip(*sweep.grid.runs(truth), strict=True):
                        edges_hz = round(sweep.grid.low_hz[start]), round(sweep.grid.high_hz[stop - 1])
                        truth_rows.writerow([name, format_time(sweep.time_s), *edges_hz, f"{snr_db:g}"])
