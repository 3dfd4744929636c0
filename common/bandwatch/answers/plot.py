"""One picture of a recording: the spectrum with its floor, over a waterfall that is coloured by the decisions."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bandwatch.answers.ranges import column_bins, reduce_over
from bandwatch.answers.segments import OFTEN
from bandwatch.answers.signals import Signal
from bandwatch.answers.times import is_stamp, short_time
from bandwatch.answers.usage import Usage, ratio
from bandwatch.answers.waterfall import MAX_COLUMNS, Waterfall
from bandwatch.answers.wording import describe_frequencies, describe_time, printable, time_span
from bandwatch.spectrum import Floats

INK, MUTED, RULE = "#1c2733", "#667585", "#dde3ea"
MEAN, PEAK, OCCUPIED, UNKNOWN = "#17558c", "#b5d0e8", "#f08a24", "#a9a4b3"
FREE_COLOURS = LinearSegmentedColormap.from_list(
    "free", [(0, "#0a1424"), (0.15, "#17416b"), (0.5, "#3d86b8"), (1, "#c4e6f5")]
)
OCCUPIED_COLOURS = LinearSegmentedColormap.from_list("occupied", ["#8f2d1c", "#dc5a1e", "#f9a83a", "#fff3b8"])
STYLE = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # titles and names come from users
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.formatter.useoffset": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.1,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
}
DPI = 130  # gives every column and row of a waterfall at least one pixel
LETTERS_ACROSS = 140  # of a label's size
LEAST_RANGE_DB = 10.0  # so that noise alone looks flat, and not like signals


def save_plot(
    out: Path | BinaryIO,
    usages: Sequence[Usage],
    signals: Sequence[Signal],
    waterfall: Waterfall | None = None,
    title: str | None = "",
) -> None:
    """Write in the format of the file's name, or as PNG to a stream. A title of None leaves the head out."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(usages, signals, waterfall, title).savefig(out, dpi=DPI)


def draw(usages: Sequence[Usage], signals: Sequence[Signal], waterfall: Waterfall | None, title: str | None) -> Figure:
    heights = [3.2, 0.7, *([4.4] if waterfall and len(waterfall.times_s) > 1 else [])]
    figure = Figure(figsize=(13.5, sum(heights) + 1.2), layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    start_hz, stop_hz = min(usage.grid.start_hz for usage in usages), max(usage.grid.stop_hz for usage in usages)
    is_plain = len(usages) == len(usages[0].grid.spans) == 1
    edges_hz = np.linspace(start_hz, stop_hz, min(usages[0].grid.bins if is_plain else MAX_COLUMNS, MAX_COLUMNS) + 1)

    _draw_spectrum(axes[0], usages, edges_hz)
    _draw_use(axes[1], usages, edges_hz)
    if waterfall and len(axes) > 2:
        first_s, last_s = time_span(usages)
        _draw_waterfall(axes[2], waterfall, last_s - first_s)
    axes[-1].set(xlim=(start_hz / 1e6, stop_hz / 1e6), xlabel="Frequency (MHz)")
    axes[-1].locator_params(axis="x", nbins=12, steps=[1, 2, 5, 10])
    _label_signals(axes[0], [signal for signal in signals if not signal.is_faint])
    if title is not None:
        axes[0].set_title(printable(title)[-80:] or "Spectrum", loc="left", size=14, weight="bold", pad=24)
        subtitle = f"{describe_frequencies(usages)}, {describe_time(usages)}"
        axes[0].annotate(subtitle, (0, 1), (0, 7), "axes fraction", "offset points", color=MUTED)
    figure.align_ylabels()
    return figure


def _pool(usages: Sequence[Usage], values: Sequence[Floats], edges_hz: Floats, combine: np.ufunc = np.fmax) -> Floats:
    """One value for each column, from each summary's values for its bins."""
    pooled = np.full(len(edges_hz) - 1, np.nan)
    for usage, per_bin in zip(usages, values, strict=True):
        columns, bins = column_bins(usage.grid, edges_hz)
        pooled[columns] = combine(pooled[columns], reduce_over(combine, per_bin, *bins))
    return pooled


def _pool_mean(usages: Sequence[Usage], name: str, edges_hz: Floats) -> Floats:
    totals, counts = np.zeros((2, len(edges_hz) - 1))
    for usage in usages:
        columns, bins = column_bins(usage.grid, edges_hz)
        totals[columns] += reduce_over(np.add, getattr(usage, name), *bins)
        counts[columns] += reduce_over(np.add, usage.known.astype(float), *bins)
    return ratio(totals, counts)


def _draw_spectrum(axes: Axes, usages: Sequence[Usage], edges_hz: Floats) -> None:
    peak_db = _pool(usages, [usage.peak_db for usage in usages], edges_hz)
    mean_db, floor_db = (_pool_mean(usages, name, edges_hz) for name in ("level_sum_db", "floor_sum_db"))
    levels_db = np.concatenate([peak_db, mean_db, floor_db])
    levels_db = levels_db[np.isfinite(levels_db)] if np.isfinite(levels_db).any() else np.zeros(1)
    low_db, range_db = levels_db.min(), max(np.ptp(levels_db), LEAST_RANGE_DB)
    bottom_db = low_db - 0.06 * range_db
    # In a long recording every bin has had a false alarm.
    were_on = [(usage.firm > 0) | (usage.occupied > OFTEN * usage.sweeps) for usage in usages]
    is_occupied = _pool(usages, [was_on.astype(float) for was_on in were_on], edges_hz) > 0

    edges_mhz = edges_hz / 1e6
    axes.stairs(peak_db, edges_mhz, baseline=bottom_db, fill=True, color=PEAK, label="Peak")
    on_db = np.where(is_occupied, peak_db, np.nan)
    axes.stairs(on_db, edges_mhz, baseline=bottom_db, fill=True, color="#f7b66f", label="Occupied")
    axes.stairs(mean_db, edges_mhz, baseline=None, color=MEAN, linewidth=0.9, label="Mean")
    points_mhz = np.repeat(edges_mhz, 2)[1:-1]
    axes.plot(points_mhz, np.repeat(floor_db, 2), color=INK, linewidth=0.9, dashes=(4, 2), label="Floor")
    axes.set(ylim=(bottom_db, low_db + 1.22 * range_db), ylabel="Level (dB)", axisbelow=True)
    axes.grid()
    handles = [*axes.get_legend_handles_labels()[0], Patch(color=UNKNOWN, label="Unknown")]
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def _label_signals(axes: Axes, signals: Sequence[Signal]) -> None:
    """Name the highest peaks, as many as there is room for."""
    left_mhz, right_mhz = axes.get_xlim()
    span_mhz = right_mhz - left_mhz
    decimals = int(np.clip(np.ceil(np.log10(1000 / span_mhz)), 1, 6))
    taken: list[tuple[float, float]] = []
    for signal in sorted(signals, key=lambda signal: -signal.peak_db):
        lines = [signal.name[:16], f"{signal.centre_hz / 1e6:.{decimals}f}"]
        half_mhz = (max(map(len, lines)) + 1) / LETTERS_ACROSS * span_mhz / 2
        at_mhz = min(max(signal.centre_hz / 1e6, left_mhz + half_mhz), right_mhz - half_mhz)
        if all(abs(at_mhz - other_mhz) > half_mhz + other_half_mhz for other_mhz, other_half_mhz in taken):
            taken.append((at_mhz, half_mhz))
            label, top = "\n".join(lines).strip(), (at_mhz, signal.peak_db)
            axes.annotate(label, top, (0, 3), textcoords="offset points", ha="center", size=8, in_layout=False)


def _draw_use(axes: Axes, usages: Sequence[Usage], edges_hz: Floats) -> None:
    """The share of sweeps in which each column's busiest bin was occupied, and its least known was unknown."""
    occupied = 100 * _pool(usages, [usage.occupied / usage.sweeps for usage in usages], edges_hz)
    unknown = 100 * np.nan_to_num(_pool(usages, [usage.unknown / usage.sweeps for usage in usages], edges_hz), nan=1)
    axes.stairs(100 - unknown, edges_hz / 1e6, baseline=100, fill=True, color=UNKNOWN)
    axes.stairs(occupied, edges_hz / 1e6, fill=True, color=OCCUPIED)
    axes.set(ylim=(0, 100), yticks=[0, 100], ylabel="Time (%)")


def _draw_waterfall(axes: Axes, waterfall: Waterfall, span_s: float) -> None:
    peak_db, occupied = waterfall.peak_db, waterfall.occupied
    levels_db = peak_db[np.isfinite(peak_db)] if np.isfinite(peak_db).any() else np.zeros(1)
    low_db = float(np.quantile(levels_db, 0.01))
    scale = Normalize(low_db, max(float(np.quantile(levels_db, 0.9995)), low_db + LEAST_RANGE_DB))
    image = np.where(occupied[..., None], OCCUPIED_COLOURS(scale(peak_db)), FREE_COLOURS(scale(peak_db)))
    image[(waterfall.unknown & ~occupied) | np.isnan(peak_db)] = to_rgba(UNKNOWN)

    rows = len(waterfall.times_s)
    extent = (waterfall.edges_hz[0] / 1e6, waterfall.edges_hz[-1] / 1e6, rows, 0)
    axes.imshow(image, extent=extent, aspect="auto", interpolation="nearest")
    ticks = np.unique(np.linspace(0, rows - 1, 7).round().astype(int))
    axes.set_yticks(ticks, [short_time(waterfall.times_s[row], span_s) for row in ticks])
    axes.set_ylabel("Time (UTC)" if is_stamp(waterfall.times_s[0]) else "Time from the start")
    for left, colours, name in ((1.008, FREE_COLOURS, "Free"), (1.02, OCCUPIED_COLOURS, "Occupied")):
        bar = axes.figure.colorbar(ScalarMappable(scale, colours), cax=axes.inset_axes((left, 0, 0.012, 1)))
        if name == "Free":
            bar.set_ticks([])
    bar.set_label("Peak level (dB): free in blue, occupied in orange")
