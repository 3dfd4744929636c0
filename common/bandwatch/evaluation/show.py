"""The experiment's scores as tables, CSV and plots."""

import csv
import math
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from operator import attrgetter
from pathlib import Path
from typing import TextIO

from rich import box
from rich.table import Column, Table
from rich.text import Text

from bandwatch.evaluation.scores import Score

HEADINGS = ("SNR\ndB", "bins\nright", "windows\nright", "detected", "false\nalarms", "edge\nerror", "paper's\nway")
LEGEND = (
    "Edge errors are in bins. The paper's way counts each frame's two ends as exact edges; "
    "like its Table 3, it gives mean ± standard deviation."
)
PLOTTED = "success_rate", "detection_rate", "false_alarm_rate", "paper_way_mean_bins"
MARKERS = "osD+x"  # hollow and unlike, as curves often lie on one another


def _by_method(scores: Sequence[Score]) -> Iterator[tuple[str, list[Score]]]:
    return ((method, list(rows)) for method, rows in groupby(scores, attrgetter("method")))


def _cell(form: str, *values: float) -> str:
    return "" if math.isnan(values[0]) else form.format(*values)


def tables(scores: Sequence[Score]) -> Iterator[Table]:
    for method, rows in _by_method(scores):
        columns = (Column(heading, justify="right", no_wrap=True) for heading in (*HEADINGS, "Table 3"))
        title = Text(f"{method}: {rows[0].frames:,} frames at each SNR", style="bold")
        table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True)
        for row in rows:
            rates = row.success_rate, row.window_success_rate, row.detection_rate, row.false_alarm_rate
            table.add_row(
                f"{row.snr_db:g}",
                *(_cell("{:.2%}", rate) for rate in rates),
                _cell("{:.2f}", row.edge_error_bins),
                _cell("{:.2f}±{:.2f}", row.paper_way_mean_bins, row.paper_way_std_bins),
                _cell("{:.2f}±{:.2f}", row.table_3_mean_bins, row.table_3_std_bins),
            )
        yield table


def write_csv(scores: Sequence[Score], out: TextIO) -> None:
    rows = csv.writer(out, lineterminator="\n")
    rows.writerow(Score._fields)
    rows.writerows([row.method, *(_cell("{:.7g}", value) for value in row[1:])] for row in scores)


def plot(scores: Sequence[Score], path: Path) -> None:
    from matplotlib.figure import Figure  # slow to load
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(11, 7.5), layout="constrained")
    success, detection, false_alarms, edges = figure.subplots(2, 2, sharex=True).ravel()
    for (method, rows), marker in zip(_by_method(scores), cycle(MARKERS)):
        column = dict(zip(Score._fields, zip(*rows, strict=True), strict=True))
        for axes, name in zip(figure.axes, PLOTTED, strict=True):
            (line,) = axes.plot(column["snr_db"], column[name], marker=marker, fillstyle="none", lw=1, label=method)
        edges.plot(column["snr_db"], column["table_3_mean_bins"], ":", color=line.get_color())
    success.set(title="Bins decided rightly")
    success.legend()
    detection.set(title="Transmissions detected")
    false_alarms.set(title="Empty bins marked", xlabel="SNR (dB)")
    false_alarms.set_yscale("symlog", linthresh=1e-4)
    edges.set(title="Edge error, the paper's way (dotted: its Table 3)", xlabel="SNR (dB)", ylabel="bins")
    edges.set_yscale("symlog", linthresh=1, linscale=0.5, base=2)
    edges.yaxis.set_major_formatter("{x:g}")
    for axes in (success, detection, false_alarms):
        axes.yaxis.set_major_formatter(PercentFormatter(1, 2 if axes is false_alarms else None))
    for axes in (false_alarms, edges):
        axes.set_ylim(bottom=0)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.xaxis.set_major_locator(MaxNLocator(14, steps=[1, 2, 5, 10]))
    figure.savefig(path, dpi=120)
