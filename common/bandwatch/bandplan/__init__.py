"""Band plans: the names of frequencies, their channels, and the ranges to ignore."""

from bandwatch.bandplan.loading import join_plans, load_plan, shipped_plans
from bandwatch.bandplan.plan import BandPlan, Channel, PlanBand, Raster

__all__ = ["BandPlan", "Channel", "PlanBand", "Raster", "join_plans", "load_plan", "shipped_plans"]
