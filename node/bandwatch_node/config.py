"""A node's configuration: its enrolment file, with the settings that the user added to it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from platformdirs import user_config_path
from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from bandwatch.config import Hertz, RangeHz, Seconds, validate
from bandwatch.dsp.hops import plan_hops
from bandwatch.errors import BandwatchError
from bandwatch.wire import Plan
from bandwatch.wire.enrolment import Enrolment, read_enrolment_and_settings
from bandwatch_node.kept import recall, state_folder
from bandwatch_node.sources import SourceSettings

SYSTEM_FILE = Path("/etc/bandwatch/node.toml")
DEFAULT_PLAN = Plan(ranges=((87.5e6, 108e6),), bin_hz=10e3)  # the FM band, which has signals nearly everywhere

Tuning = tuple[tuple[tuple[float, float], ...], float]  # ranges and bin width
Ranges = Annotated[
    tuple[RangeHz, ...], BeforeValidator(lambda typed: re.split(r",\s+", typed) if isinstance(typed, str) else typed)
]


def _at_least(least_bytes: int) -> AfterValidator:
    def check(size_bytes: int) -> int:
        if size_bytes < least_bytes:
            raise BandwatchError(f'give at least {ByteSize(least_bytes).human_readable(True)}, with a unit: "20MB"')
        return size_bytes

    return AfterValidator(check)


class NodeSettings(SourceSettings):
    """Ranges, bin width and method come from the center's plan unless they are set. Both lists of `ignore` hold."""

    ranges: Ranges = ()
    bin_width: Annotated[Hertz, Field(gt=0)] | None = None
    method: str | None = None
    ignore: Ranges = ()
    report_interval: Seconds = Field(0.0, le=3600)
    daily_cap: Annotated[ByteSize, _at_least(1_000_000)] | None = None  # less would go on keeping the connection
    spool_cap: Annotated[ByteSize, _at_least(10_000)] = ByteSize(256_000_000)  # a day of 2,048 bins a second
    record_cap: Annotated[ByteSize, _at_least(10_000)] | None = None

    @model_validator(mode="after")
    def _check_tuning(self) -> Self:
        """Refuse at the start what no receiver could sweep, instead of retrying it for ever."""
        if self.follows_ranges and self.bin_width:
            plan_hops(*self.tuning(DEFAULT_PLAN), self.sample_rate)
        return self

    def tuning(self, plan: Plan) -> Tuning:
        """The ranges and bin width to sweep under a plan."""
        return self.ranges or plan.ranges, self.bin_width or plan.bin_hz


@dataclass(frozen=True)
class NodeConfig:
    path: Path
    enrolment: Enrolment
    settings: NodeSettings
    folder: Path  # for the spool, the recordings, and the last plan and model

    @property
    def plan_path(self) -> Path:
        return self.folder / "plan.json"

    def kept_plan(self) -> Plan | None:
        return recall(self.plan_path, Plan)

    def tuning(self) -> Tuning:
        """What the node would sweep if it started now."""
        return self.settings.tuning(self.kept_plan() or DEFAULT_PLAN)


def load_config(path: Path | None = None, data_dir: Path | None = None, **overrides: Any) -> NodeConfig:
    """Read the enrolment file. Overrides are settings from the command line, and None stands for not given."""
    if not (path := path or find_file()):
        fix = f"run `bandwatch enroll NAME` on the center, and name its file here or copy it to {_usual_files()[0]}"
        raise BandwatchError(f"no enrolment file: {fix}")
    enrolment, table = read_enrolment_and_settings(path)
    if enrolment.listener:
        raise BandwatchError(f"{path} is a listener's: use it with `bandwatch watch`, or enroll without --listener")
    if "range" in table and "ranges" not in table:  # as the option is called
        table["ranges"] = table.pop("range")
    validate(table, NodeSettings, str(path))  # so that a mistake in the file is blamed on the file
    given = {name: value for name, value in overrides.items() if value is not None}
    settings = validate(table | given, NodeSettings, "")
    if settings.source.lower() == "sim":
        settings = settings.model_copy(update={"source": f"sim:{enrolment.name}"})  # each node in a place of its own
    # By key, so that nodes can share a computer, and one never sends what another has spooled.
    subfolder = "node-" + hashlib.sha256(enrolment.public_key.encode()).hexdigest()[:12]
    return NodeConfig(path, enrolment, settings, (data_dir or state_folder()) / subfolder)


def find_file() -> Path | None:
    return next(filter(Path.exists, _usual_files()), None)


def _usual_files() -> list[Path]:
    return [user_config_path("bandwatch") / "node.toml", SYSTEM_FILE]
