"""What a sweep needs of an RTL-SDR, whether it is on USB or across a network."""

from typing import NamedTuple, Protocol

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid
from bandwatch.units import format_range_hz
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import ReceiverError


class Chip(NamedTuple):
    name: str
    ranges_mhz: tuple[tuple[float, float], ...]
    gains: tuple[int, ...]  # ascending, in tenths of a dB

    def require(self, grid: Grid) -> None:
        """Refuse what the chip cannot tune to. Left to itself it would give noise there, which reads as free."""
        for span in grid.spans:
            last_bin_hz = span.stop_hz - span.bin_hz  # a range is rounded up to whole bins
            if not any(low * 1e6 <= span.start_hz and last_bin_hz < high * 1e6 for low, high in self.ranges_mhz):
                covered = " and ".join(f"{low:g} to {high:g} MHz" for low, high in self.ranges_mhz)
                asked = format_range_hz(span.start_hz, span.stop_hz)
                raise BandwatchError(f"{asked} is outside the range of this receiver ({self.name}): {covered}")


# fmt: off
_E4000_GAINS = (-10, 15, 40, 65, 90, 115, 140, 165, 190, 215, 240, 290, 340, 420)
_FC0013_GAINS = (-99, -73, -65, -63, -60, -58, -54, 58, 61, 63, 65, 67, 68, 70, 71, 179, 181, 182, 184, 186, 188, 191,
                 197)
_R82XX_GAINS = (0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372, 386,
                402, 421, 434, 439, 445, 480, 496)
# fmt: on

CHIPS = {  # by librtlsdr's number for the tuner
    1: Chip("E4000", ((52, 1100), (1250, 2200)), _E4000_GAINS),
    2: Chip("FC0012", ((22, 948),), (-99, -40, 71, 179, 192)),
    3: Chip("FC0013", ((22, 1100),), _FC0013_GAINS),
    4: Chip("FC2580", ((146, 308), (438, 924)), (0,)),
    5: Chip("R820T", ((24, 1766),), _R82XX_GAINS),
    6: Chip("R828D", ((24, 1766),), _R82XX_GAINS),
}
BLOG_V4 = Chip("Blog V4", ((0, 1766),), _R82XX_GAINS)  # an R828D behind an upconverter
NO_TUNER = Chip("direct sampling", ((0, 28.8),), (0,))
DIRECT_SAMPLING_MODES = {"off": 0, "i": 1, "q": 2}


def identify(settings: SourceSettings, tuner_type: int, product: str = "") -> Chip:
    """The chip that does the tuning. `product` is the dongle's USB name, where that is known."""
    # Either would give noise, which reads as free.
    if product == "Blog V4L":
        raise BandwatchError("our librtlsdr does not know the Blog V4 Lite: use it through its maker's rtl_tcp")
    if product == "Blog V4" and settings.direct_sampling != "off":
        raise BandwatchError("the Blog V4 reaches HF through its tuner: leave direct sampling off")
    if settings.direct_sampling != "off":
        return NO_TUNER
    if tuner_type not in CHIPS:
        raise ReceiverError("the dongle's tuner is of an unknown kind, or does not answer: plug it in again")
    return BLOG_V4 if product == "Blog V4" else CHIPS[tuner_type]


class Tuner(Protocol):
    name: str
    chip: Chip
    settle_s: float  # thrown away after each retune

    def capture(self, centre_hz: int, gain: int, size_bytes: int) -> bytes:
        """Unbroken unsigned 8-bit I/Q, all taken at this centre and gain. Raises ReceiverError instead of hanging."""

    def close(self) -> None:
        """Free the receiver, and make a capture in another thread fail."""
