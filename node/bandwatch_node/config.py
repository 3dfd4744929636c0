"""A node's configuration: its enrolment file, with the settings that the user added to it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_config_path, user_state_path
from pydantic import AfterValidator, BeforeValidator, ByteSize, Field

from bandwatch.config import Hertz, RangeHz, Seconds, validate
from bandwatch.errors import BandwatchError
from bandwatch.wire import Plan
from bandwatch.wire.enrolment import Enrolment, read_enrolment_and_settings
from bandwatch_node.kept import recall
from bandwatch_node.sources import SourceSettings

SYSTEM_FILE = Path("/etc/bandwatch/node.toml")
DEFAULT_PLAN = Plan(ranges=((87.5e6, 108e6),), bin_hz=10e3)  # the FM band, which has signals nearly everywhere

Ranges = Annotated[tuple[RangeHz, ...], BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed)]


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

    def tuning(self, plan: Plan) -> tuple[tuple[tuple[float, float], ...], float]:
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


def load_config(path: Path | None = None, data_dir: Path | None = None, **overrides: Any) -> NodeConfig:
    """Read the enrolment file. Overrides are settings from the command line, and None stands for not given."""
    path = path or _find_file()
    enrolment, table = read_enrolment_and_settings(path)
    validate(table, NodeSettings, str(path))  # so that a mistake in the file is blamed on the file
    given = {name: value for name, value in overrides.items() if value is not None}
    settings = validate(table | given, NodeSettings, "")
    if settings.source.lower() == "sim":
        settings = settings.model_copy(update={"source": f"sim:{enrolment.name}"})  # each node in a place of its own
    # By key, so that nodes can share a computer, and one never sends what another has spooled.
    subfolder = "node-" + hashlib.sha256(enrolment.public_key.encode()).hexdigest()[:12]
    base = data_dir or os.environ.get("STATE_DIRECTORY") or user_state_path("bandwatch")
    return NodeConfig(path, enrolment, settings, Path(base) / subfolder)


def _find_file() -> Path:
    usual = [user_config_path("bandwatch") / "node.toml", SYSTEM_FILE]
    for path in filter(Path.exists, usual):
        return path
    raise BandwatchError(
        f"no enrolment file: run `bandwatch enroll NAME` on the center, and name its file here or copy it to {usual[0]}"
    )
