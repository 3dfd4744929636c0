"""The default scene: a made-up town's airwaves, on any range."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from bandwatch.simulate import chance
from bandwatch.simulate.scene import REFERENCE_M, Scene, Transmitter
from bandwatch.spectrum import MAX_HZ

HIGHEST_HZ = 7e9  # the town is silent above what any cheap receiver tunes to
STRONG_DB = (6.0, 30.0)
FAINT_DB = (-10.0, -4.0)  # around what one receiver can just find
FAINT_SHARE = 0.4


class Service(NamedTuple):
    """A stretch of spectrum, cut into slots that each hold at most one transmitter."""

    start_hz: float
    slot_hz: float
    widths_hz: tuple[float, ...]
    used_share: float
    steady_share: float  # of the strong transmitters; faint ones all switch
    shape: str = "flat"


def _mixed(start_hz: float) -> Service:
    return Service(start_hz, 500e3, (25e3, 50e3, 125e3, 200e3, 350e3), 0.6, 0.3)


# Each service reaches up to the next.
SERVICES = (
    _mixed(0.0),
    Service(87.5e6, 400e3, (180e3,), 0.65, 0.65, "peaked"),  # FM broadcasting
    Service(107.9e6, 200e3, (25e3,), 0.3, 0.1),  # aircraft
    _mixed(137e6),
    Service(433e6, 200e3, (25e3, 50e3, 100e3), 0.7, 0.1),  # sensors and remote controls
    _mixed(435e6),
    Service(470e6, 8e6, (7.6e6, 7.6e6, 200e3), 0.55, 0.8),  # television and microphones
    Service(694e6, 6e6, (4.5e6, 1.4e6), 0.6, 0.6),  # mobile networks
    Service(863e6, 200e3, (125e3, 50e3), 0.55, 0.05),  # LoRa and meters
    _mixed(870e6),
    Service(HIGHEST_HZ, MAX_HZ, (), 0.0, 0.0),
)


def default_scene(ranges_hz: Iterable[tuple[float, float]], seed: int = 0) -> Scene:
    """Steady, switching and faint transmitters on (start_hz, stop_hz) ranges. Scenes agree where they overlap."""
    found = [one for start_hz, stop_hz in ranges_hz for one in _transmitters(start_hz, stop_hz, seed)]
    return Scene(dict.fromkeys(found), seed, shadowing_db=2.5, fading_db=1.0)


def _transmitters(start_hz: float, stop_hz: float, seed: int) -> Iterator[Transmitter]:
    for service, following in pairwise(SERVICES):
        slots = int((following.start_hz - service.start_hz) / service.slot_hz)
        first, last = ((hz - service.start_hz) / service.slot_hz for hz in (start_hz, stop_hz))
        for slot in range(max(0, math.floor(first)), min(slots, math.ceil(last))):
            centre_hz = service.start_hz + (slot + 0.5) * service.slot_hz
            rng = chance.generator(seed, "town", centre_hz)
            if rng.random() < service.used_share:
                width_hz = float(rng.choice(service.widths_hz))
                is_faint = rng.random() < FAINT_SHARE
                is_steady = not is_faint and rng.random() < service.steady_share
                distance_m, bearing = REFERENCE_M * rng.uniform(0.8, 1.3), rng.uniform(0, math.tau)
                yield Transmitter(
                    centre_hz - width_hz / 2,
                    centre_hz + width_hz / 2,
                    snr_db=rng.uniform(*(FAINT_DB if is_faint else STRONG_DB)),
                    duty=1.0 if is_steady else rng.uniform(0.2, 0.6),
                    hold_s=rng.uniform(1.5, 6.0),
                    position_m=(distance_m * math.cos(bearing), distance_m * math.sin(bearing)),
                    shape="flat" if is_faint else service.shape,
                )
