"""The best free channels. A channel is offered only if every summary that has a say on it allows it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bandwatch.answers.channel_sets import choose_set
from bandwatch.answers.ranges import ROUND_STEPS, ROUNDING_HZ, Range, coverage, edges_of, intersection, lies_in
from bandwatch.answers.suitability import Rating, in_use, rate
from bandwatch.answers.usage import Usage
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_HZ, Floats, Ints

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

LICENCE_NOTE = "Quiet does not mean licensed: check that you may transmit there."
ALTERNATIVES = 10
MAX_COUNT = 1000
MAX_CANDIDATES = 250_000  # 6 GHz in steps of 25 kHz
STEPS_PER_WIDTH = 8  # gives 25 kHz, the tuning step of wireless microphones, for a channel of 200 kHz
SAME_USE = 0.01  # shares of use that round to the same multiple of this are ranked by their other merits
DB_PER_USE = 100.0  # among those, a hundredth of use weighs as much as 1 dB of noise


@dataclass(frozen=True)
class Wish:
    """What the user needs. Without a count, the answer is the best few alternatives, and not a set to use together."""

    width_hz: float
    count: int | None = None
    spacing_hz: float = 0.0  # from centre to centre; the width if that is more
    exclude: Sequence[Range] = ()
    within: Sequence[Range] = ()  # anywhere, if empty
    avoid_intermod: bool = True

    def __post_init__(self) -> None:
        if not (1 <= self.width_hz < MAX_HZ and 0 <= self.spacing_hz < MAX_HZ):
            raise BandwatchError("the width must be at least 1 Hz, and the width and the spacing under 1 THz")
        if self.count is not None and not 1 <= self.count <= MAX_COUNT:
            raise BandwatchError(f"the count must be from 1 to {MAX_COUNT:,}")


class FreeChannel(NamedTuple):
    start_hz: float
    stop_hz: float
    used_ratio: float  # the share of sweeps in which any of it was not free
    level_db: float  # its mean level per bin
    clearance_hz: float  # from its edge to the nearest frequency that is in use or not known
    name: str = ""

    @property
    def centre_hz(self) -> float:
        return (self.start_hz + self.stop_hz) / 2

    def to_dict(self) -> dict[str, Any]:
        return {
            "start_hz": round(self.start_hz),
            "stop_hz": round(self.stop_hz),
            "centre_hz": round(self.centre_hz),
            "used_ratio": float(f"{self.used_ratio:.3g}"),
            "level_db": round(self.level_db, 1) if math.isfinite(self.level_db) else None,
            "clearance_hz": round(self.clearance_hz),
            "name": self.name or None,
        }


def pick_channels(usages: Sequence[Usage], wish: Wish, plan: "BandPlan | None" = None) -> list[FreeChannel]:
    """The channels, best first. There may be fewer than were asked for."""
    usages = [usage for usage in usages if usage.sweeps]
    heard = coverage(usage.grid for usage in usages if usage.is_current)
    half_hz = wish.width_hz / 2
    centres_hz = _candidates(heard, wish, plan)
    starts_hz, stops_hz = edges_of([*wish.exclude, *(_barred_by(plan, usages) if plan else ())])
    centres_hz = centres_hz[~lies_in(centres_hz, starts_hz - half_hz + ROUNDING_HZ, stops_hz + half_hz - ROUNDING_HZ)]

    rating = rate(usages, centres_hz, wish.width_hz)
    chosen = choose_set(
        centres_hz,
        _best_first(rating),
        count=wish.count or ALTERNATIVES,
        spacing_hz=max(wish.spacing_hz, wish.width_hz),
        guard_hz=half_hz if wish.count and wish.avoid_intermod else 0.0,
        try_harder=wish.count is not None,
    )
    columns = (centres_hz - half_hz, centres_hz + half_hz, rating.used_ratio, rating.level_db, rating.clearance_hz)
    channels = map(FreeChannel, *(column[chosen].tolist() for column in columns))
    return [channel._replace(name=plan.name_at(*channel[:2]) if plan else "") for channel in channels]


def _best_first(rating: Rating) -> Ints:
    order = np.lexsort((rating.penalty_db + DB_PER_USE * rating.used_ratio, np.round(rating.used_ratio / SAME_USE)))
    return order[rating.is_free[order]]


def _candidates(heard: list[Range], wish: Wish, plan: "BandPlan | None") -> Floats:
    """Ascending centres. A plan with channels keeps them to its bands, and to its channels if they are of that size."""
    wanted = intersection(heard, wish.within) if wish.within else heard
    bands = [band for band in (plan.bands if plan else ()) if band.all_channels and intersection(wanted, [band.range])]
    channels = [channel for band in bands for channel in band.all_channels]
    if suited_hz := [channel.centre_hz for channel in channels if 0.5 <= wish.width_hz / channel.width_hz <= 2]:
        centres_hz = np.unique(suited_hz)
    else:
        wanted = intersection(wanted, [band.range for band in bands]) if bands else wanted
        centres_hz = _round_frequencies(wanted, wish.width_hz)
    starts_hz, stops_hz = edges_of(wanted)
    reach_hz = wish.width_hz / 2 - ROUNDING_HZ
    return centres_hz[lies_in(centres_hz, starts_hz + reach_hz, stops_hz - reach_hz)]


def _round_frequencies(ranges: list[Range], width_hz: float) -> Floats:
    total_hz = sum(stop_hz - start_hz for start_hz, stop_hz in ranges)
    fine_enough = ROUND_STEPS.searchsorted(width_hz / STEPS_PER_WIDTH, "right") - 1
    step_hz = ROUND_STEPS[max(fine_enough, ROUND_STEPS.searchsorted(total_hz / MAX_CANDIDATES))]
    steps = [np.arange(np.ceil(start_hz / step_hz), stop_hz / step_hz) for start_hz, stop_hz in ranges]
    return np.concatenate([[], *steps]) * step_hz


def _barred_by(plan: "BandPlan", usages: Sequence[Usage]) -> list[Range]:
    """The plan's ignored ranges, and its whole channels of which a part is in use."""
    whole = [channel for band in plan.bands if band.whole_channels for channel in band.all_channels]
    barred = list(plan.ignore)
    for usage in usages:
        used_hz = usage.grid.centre_hz[in_use(usage)]
        for channel in whole:
            if used_hz.searchsorted(channel.start_hz) < used_hz.searchsorted(channel.stop_hz):
                barred.append((channel.start_hz, channel.stop_hz))
    return barred
