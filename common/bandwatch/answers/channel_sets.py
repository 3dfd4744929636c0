"""Choosing channels that work together: far enough apart, and clear of each other's third-order products.

Transmitters at a, b and c mix in each other's amplifiers, and in receivers, to give 2a - b and a + b - c.
"""

from collections.abc import Iterator

import numpy as np

from bandwatch.answers.ranges import ROUNDING_HZ, lies_in
from bandwatch.spectrum import Floats, Ints

MAX_SHUFFLES = 50
SHUFFLE_BUDGET = 20_000_000  # candidates times picks, which is about half a second


def choose_set(
    centres_hz: Floats, ranking: Ints, *, count: int, spacing_hz: float, guard_hz: float, try_harder: bool
) -> Ints:
    """Up to `count` of the ranked indices into the ascending centres, best first.

    No product comes within `guard_hz` of a chosen centre. Taking the best first can waste room, so `try_harder` goes
    on to other orders when too few fit.
    """
    allowed = np.sort(ranking)
    centres_hz, ranked = centres_hz[allowed], allowed.searchsorted(ranking)
    best = _choose_greedily(centres_hz, ranked, count, spacing_hz, guard_hz)
    if try_harder and best:
        shuffles = min(MAX_SHUFFLES, SHUFFLE_BUDGET // (len(allowed) * len(best))) if guard_hz else 0
        for order in _other_orders(len(allowed), shuffles):
            if len(best) == count:
                break
            best = max(best, _choose_greedily(centres_hz, order, count, spacing_hz, guard_hz), key=len)
    return ranking[np.isin(ranked, best)]


def _other_orders(size: int, shuffles: int) -> Iterator[Ints]:
    yield np.arange(size)  # packs the most, where only the spacing matters
    generator = np.random.default_rng(0)
    for _ in range(shuffles):
        yield generator.permutation(size)


def _choose_greedily(centres_hz: Floats, order: Ints, count: int, spacing_hz: float, guard_hz: float) -> list[int]:
    chosen: list[int] = []
    is_open = np.ones(len(centres_hz), bool)
    while len(chosen) < count and len(order := order[is_open[order]]):
        chosen.append(int(order[0]))
        new_hz = centres_hz[chosen[-1]]
        is_open &= np.abs(centres_hz - new_hz) >= spacing_hz - ROUNDING_HZ
        if guard_hz:
            all_hz = centres_hz[chosen]
            sums_hz, differences_hz = np.add.outer(all_hz, all_hz), np.subtract.outer(all_hz, all_hz)
            products_hz = np.concatenate([sums_hz - new_hz, new_hz + differences_hz], axis=None)
            is_open &= ~lies_in(centres_hz, products_hz - guard_hz, products_hz + guard_hz)
            # A channel midway between two others would put its own product on each of them.
            midpoints_hz = (all_hz + new_hz) / 2
            is_open &= ~lies_in(centres_hz, midpoints_hz - guard_hz / 2, midpoints_hz + guard_hz / 2)
    return chosen
