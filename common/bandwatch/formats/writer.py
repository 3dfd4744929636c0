"""Writing sweeps as rtl_power does, so that its other tools read them too."""

from datetime import UTC, datetime

import numpy as np

from bandwatch.formats.hop_rows import rtl_power_sample_s
from bandwatch.spectrum import Span, Sweep


def format_rtl_power(sweep: Sweep) -> str:
    """A row for each hop, stamped in UTC. The format has no flags, so a bin in doubt is written as `nan`."""
    time = datetime.fromtimestamp(sweep.time_s, UTC)
    stamp = f"{time:%Y-%m-%d}, {time.time().isoformat()}"
    levels_db = (sweep.power_db if sweep.flags is None else np.where(sweep.flags, np.nan, sweep.power_db)).tolist()
    rows, first = [], 0
    for span in sweep.grid.spans:
        for start in range(0, span.bins, span.hop_bins or span.bins):
            hop = Span(
                span.start_hz + start * span.bin_hz, span.bin_hz, min(span.hop_bins or span.bins, span.bins - start)
            )
            values = (*levels_db[first : first + hop.bins], levels_db[first + hop.bins - 1])
            rows.append(f"{stamp}, {_head(hop, sweep.dwell_s)}" + ", %.2f" * len(values) % values + "\n")
            first += hop.bins
    return "".join(rows)


def _head(hop: Span, dwell_s: float | None) -> str:
    low_hz = hop.start_hz + (hop.bin_hz / 2 if hop.bins > 1 else 0)
    samples = max(round((dwell_s or 0) / rtl_power_sample_s(hop.bins, hop.bin_hz)), 1)
    decimals = 0 if hop.bin_hz >= 20 else 4  # whole hertz would move narrower bins
    high_hz = low_hz + hop.bins * hop.bin_hz
    return f"{low_hz:.{decimals}f}, {high_hz:.{decimals}f}, {hop.bin_hz:.{decimals or 2}f}, {samples}"
