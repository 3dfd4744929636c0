"""What a detection method gives.

A method is a class with `detect(sweep)`. It sees one grid's sweeps in order, and may remember them. Bins that must not
be used are NaN.
"""

from typing import NamedTuple

from bandwatch.spectrum import Floats, Mask


class Estimate(NamedTuple):
    """What a method makes of one sweep. The detector turns it into a decision."""

    probability: Floats  # that each bin is occupied; NaN where the method has no floor to judge by
    floor_db: Floats
    spread_db: float
    floor_jump_db: float = 0.0
    spurs: Mask | None = None  # bins that the receiver itself probably fills
