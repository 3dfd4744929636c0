"""What a user must know beside a list of free channels."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bandwatch.answers.free import LICENCE_NOTE, FreeChannel, Wish
from bandwatch.answers.ranges import coverage, intersection
from bandwatch.answers.summary import find_doubts
from bandwatch.answers.usage import Usage
from bandwatch.answers.wording import counted, format_width
from bandwatch.spectrum import MAX_HZ
from bandwatch.units import format_hz

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

UHF_TV_HZ = (470e6, 694e6)
WIDE_VIEW_HZ = 19e6  # about the widest signal that a dongle meets
FEW_SWEEPS = 10  # with fewer, a transmitter that is on a tenth of the time is likely to be missed


def advise(
    channels: Sequence[FreeChannel], usages: Sequence[Usage], wish: Wish, plan: "BandPlan | None" = None
) -> Iterator[str]:
    """Sentences: why there are fewer channels than asked for, and how far to trust them."""
    heard = coverage(usage.grid for usage in usages if usage.is_current)
    heard_span = [(heard[0][0], heard[-1][1])] if heard else [(-MAX_HZ, MAX_HZ)]
    if not channels:
        yield f"No channel of {format_hz(wish.width_hz)} is free."
        if not heard:
            yield "Nothing has been heard lately."
        elif wish.within and not intersection(wish.within, heard):
            yield "The band that was asked for was not observed."
        if plan and plan.channels:
            yield "Only the plan's bands were searched, and only its channels where they are of about that width."
    for doubt in find_doubts(usages):
        if ranges := intersection(doubt.ranges, wish.within or heard_span):
            yield f"Unknown, {doubt._replace(ranges=ranges).describe()}."
    if not channels:
        return
    if wish.count and len(channels) < wish.count:
        remedy = " More may fit if intermodulation is allowed." if wish.avoid_intermod and len(channels) > 1 else ""
        yield f"Only {len(channels)} of the {wish.count} channels fit.{remedy}"
    if (sweeps := min(_sweeps_that_heard(channel, usages) for channel in channels)) < FEW_SWEEPS:
        yield f"This rests on {counted(sweeps, 'sweep')}: a transmitter that comes and goes may not be in it."
    if (view_hz := sum(stop_hz - start_hz for start_hz, stop_hz in heard)) < WIDE_VIEW_HZ:
        yield f"A steady signal that fills all {format_width(view_hz)} would look like noise. A wider scan shows it."
    knows_tv = plan and any(band.whole_channels for band in plan.bands)
    if not knows_tv and any(UHF_TV_HZ[0] < channel.centre_hz < UHF_TV_HZ[1] for channel in channels):
        yield "The plan uhf-tv-eu or uhf-tv-us would leave out TV channels that are partly in use."
    yield LICENCE_NOTE


def _sweeps_that_heard(channel: FreeChannel, usages: Sequence[Usage]) -> int:
    unknown = (usage.unknown[usage.grid.touching(channel.start_hz, channel.stop_hz)] for usage in usages)
    return sum(usage.sweeps - int(counts.max()) for usage, counts in zip(usages, unknown, strict=True) if counts.size)
