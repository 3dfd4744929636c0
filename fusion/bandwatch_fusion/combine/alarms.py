"""Picking the news in a report that should not wait for its round to close."""

from itertools import compress

import numpy as np

from bandwatch.spectrum import Band, Decision

ALARM_CONFIDENCE = 0.999  # over anything that noise or a learned model gives in the usual run of things
# Edges waver from sweep to sweep, so a band is news only if this share of it, or this many bins, were called free.
NEWS_SHARE = 0.25
NEWS_BINS = 8


class Lookout:
    """Knows what the latest verdict calls free, which is where a radio may be transmitting."""

    def __init__(self, verdict: Decision) -> None:
        self._grid = verdict.grid
        self._free_below = np.append(0, verdict.free.cumsum())

    def alarms(self, node: str, decision: Decision, offset_ppm: float) -> tuple[Band, ...]:
        """The node's sure bands that reach into what was free, with its tuning error taken out."""
        bands = [band for band in decision.bands if band.confidence >= ALARM_CONFIDENCE]
        if not bands:
            return ()
        scale = 1 - offset_ppm / 1e6
        edges_hz = np.array([band[:2] for band in bands]) * scale
        firsts, stops = self._grid.centre_hz.searchsorted(edges_hz.T)
        free_bins = self._free_below[stops] - self._free_below[firsts]
        is_news = free_bins >= np.minimum(NEWS_SHARE * np.maximum(stops - firsts, 1), NEWS_BINS)
        return tuple(
            band._replace(start_hz=band.start_hz * scale, stop_hz=band.stop_hz * scale, heard_by={node: band.snr_db})
            for band in compress(bands, is_news.tolist())
        )
