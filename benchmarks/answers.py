"""What each answer costs for each sweep beside the detector's own time, and how it grows with bins and sweeps."""

import argparse
import io
import time
import tracemalloc
from dataclasses import replace

from bandwatch import Detector, Grid
from bandwatch.answers.free import Wish, pick_channels
from bandwatch.answers.report import render_report
from bandwatch.answers.streams import write_csv, write_jsonl
from bandwatch.answers.summary import Summary
from bandwatch.answers.survey import Surveyor
from bandwatch.simulate import Receiver, default_scene

START_S = 1.77e9


def timed(work, *arguments):
    """The CPU seconds that it takes, and its result."""
    start_s = time.process_time()
    result = work(*arguments)
    return time.process_time() - start_s, result


def survey_of(decisions):
    surveyor = Surveyor()
    surveyor.add_recording(decisions)
    return surveyor.survey()


def sweeps_of(bins, count):
    grid = Grid.regular(470e6, min(10e3, 400e6 / bins), bins, 128)
    return list(Receiver(default_scene([(grid.start_hz, grid.stop_hz)]), grid).sweeps(count, START_S))


def report_costs(bins, count):
    detect_s, decisions = timed(list, map(Detector().detect, sweeps_of(bins, count)))
    print(f"{count:,} sweeps of {bins:,} bins. The detector takes {detect_s / count * 1e3:.2f} ms a sweep; beside it:")
    summary_s, summary = timed(Summary, decisions)
    survey_s, survey = timed(survey_of, decisions)
    streams = {
        name: timed(write, decisions, io.StringIO())[0] for name, write in (("jsonl", write_jsonl), ("csv", write_csv))
    }
    print(
        "  "
        + ", ".join(
            f"{name} {s / detect_s:.0%}" for name, s in (streams | {"table": summary_s, "report": survey_s}).items()
        )
    )
    ends = {
        "the signals": timed(summary.signals)[0],
        "a set of 12 channels": timed(pick_channels, summary.usages, Wish(200e3, 12))[0],
        "the page with its plot": timed(render_report, survey)[0],
    }
    print("  once, at the end: " + ", ".join(f"{name} {s:.2f} s" for name, s in ends.items()))


def report_memory(count):
    decisions = list(map(Detector().detect, sweeps_of(1024, 200)))
    peaks_mb = []
    for sweeps in (count, 10 * count):
        tracemalloc.start()
        pairs = ((decisions[index % len(decisions)], START_S + 10 * index) for index in range(sweeps))
        survey_of(replace(decision, sweep=replace(decision.sweep, time_s=time_s)) for decision, time_s in pairs)
        peaks_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    print(
        f"A survey's peak memory: {peaks_mb[0]:.1f} MB for {count:,} sweeps, {peaks_mb[1]:.1f} MB for ten times as many"
    )
    print("  goal: within 20%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=6000, help="of 1,024 bins; wider grids get fewer")
    sweeps = parser.parse_args().sweeps
    for bins in (1024, 100_000, 1_000_000):
        report_costs(bins, max(sweeps * 1024 // bins, 3))
    report_memory(sweeps)


if __name__ == "__main__":
    main()
