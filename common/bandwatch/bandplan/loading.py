"""Finding band plans by name or by path."""

from pathlib import Path

from bandwatch.bandplan.plan import BandPlan
from bandwatch.config import read_toml, validate
from bandwatch.errors import BandwatchError

SHIPPED = Path(__file__).with_name("plans")


def shipped_plans() -> list[str]:
    """The names of the plans that come with bandwatch."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _locate(name: str | Path) -> Path:
    if str(name).lower() in shipped_plans():
        return SHIPPED / f"{str(name).lower()}.toml"
    if not Path(name).exists():
        raise BandwatchError(f"no band plan {str(name)!r}: give a TOML file, or one of {', '.join(shipped_plans())}")
    return Path(name)


def _read_plan(path: Path) -> BandPlan:
    plan = read_toml(path, BandPlan)
    if not plan.bands and not plan.ignore:
        raise BandwatchError(f"{path} has neither [[bands]] nor ranges to ignore")
    return plan


def load_plan(*names: str | Path) -> BandPlan:
    """Join shipped plans and users' files into one plan."""
    return join_plans(*map(_read_plan, map(_locate, names)))


def join_plans(*plans: BandPlan) -> BandPlan:
    """One plan with the bands and the ignored ranges of all."""
    joined = {
        "name": ", ".join(plan.name for plan in plans if plan.name),
        "bands": list(dict.fromkeys(band for plan in plans for band in plan.bands)),
        "ignore": [ignored for plan in plans for ignored in plan.ignore],
    }
    return validate(joined, BandPlan, "the band plans together")
