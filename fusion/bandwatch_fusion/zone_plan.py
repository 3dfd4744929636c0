"""A `[zones.NAME]` table of the center's settings, and the plan that follows from it."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bandwatch.answers.ranges import intersection, union
from bandwatch.bandplan import BandPlan, PlanBand, load_plan, shipped_plans
from bandwatch.config import AnyCase, Hertz, OneOrMany, RangeHz, Settings, validate
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Span
from bandwatch.units import format_range_hz
from bandwatch.wire import Plan
from bandwatch_fusion.combine.zone import Zone

FM_BAND_HZ = (87.5e6, 108e6)


class ZoneSettings(Settings):
    ranges: Annotated[tuple[RangeHz, ...], OneOrMany, Field(max_length=1000)] = ()  # by default those of the bands
    bin_width: Annotated[Hertz, Field(ge=1)] = 10e3
    plan: Annotated[tuple[str, ...], OneOrMany] | None = None  # by default the shipped plans that fit the ranges
    bands: tuple[PlanBand, ...] = ()
    ignore: Annotated[tuple[RangeHz, ...], OneOrMany, Field(max_length=1000)] = ()
    rule: str = "auto"
    k: Annotated[int, Field(ge=1)] = 2
    method: Annotated[Literal["auto", "kmeans", "nn", "nn-em", "fixed"], AnyCase] = "auto"

    @model_validator(mode="after")
    def _check_k(self) -> Self:
        if "k" in self.model_fields_set and self.rule.strip().lower() != "k-of-n":
            raise BandwatchError('`k` has no effect without rule = "k-of-n"')
        return self


class ZonePlan:
    """A zone's settings with every default worked out, and checked."""

    def __init__(self, name: str, settings: ZoneSettings, folder: Path) -> None:
        self.name, self.settings = name, settings
        named = load_plan(*(plan if plan.lower() in shipped_plans() else folder / plan for plan in settings.plan or ()))
        bands = [*named.bands, *settings.bands]
        self.ranges = tuple(union(settings.ranges or [band.range for band in bands] or [FM_BAND_HZ]))
        if settings.plan is None and not bands:
            bands = [band for band in _undisputed_bands() if intersection(self.ranges, [band.range])]
        # Metrics go by band, so each range needs one.
        bare = [span for span in self.ranges if not intersection([band.range for band in bands], [span])]
        bands += [PlanBand(name=format_range_hz(start, stop), range=(start, stop)) for start, stop in bare]
        ignore = (*named.ignore, *settings.ignore)
        self.bandplan = validate({"name": named.name, "bands": bands, "ignore": ignore}, BandPlan, "")
        self.grid = Grid(tuple(_span(start_hz, stop_hz, settings.bin_width) for start_hz, stop_hz in self.ranges))
        self.message = Plan(
            ranges=self.ranges, bin_hz=settings.bin_width, ignore=ignore, method=settings.method, zone=name
        )
        self.name_at = lru_cache(4096)(self.bandplan.name_at)
        self.version = self.message.version
        self.new_combiner()  # so that a bad rule is refused now

    def new_combiner(self) -> Zone:
        return Zone(self.settings.rule, k=self.settings.k, grid=self.grid)


def _span(start_hz: float, stop_hz: float, bin_hz: float) -> Span:
    if stop_hz - start_hz < bin_hz:
        raise BandwatchError(f"the range from {format_range_hz(start_hz, stop_hz)} is narrower than a bin")
    return Span(start_hz, bin_hz, int((stop_hz - start_hz) / bin_hz + 1e-6))


@cache
def _undisputed_bands() -> list[PlanBand]:
    """The shipped bands, without those on which regional plans disagree: only the user knows the region."""
    plans = [load_plan(name) for name in shipped_plans()]
    return [
        band
        for plan in plans
        for band in plan.bands
        if not intersection(
            (rival.range for other in plans if other is not plan for rival in other.bands), [band.range]
        )
    ]
