"""The reader of band plans, and with it of every TOML file. What it lets in must also be usable."""

import tempfile
from pathlib import Path

from bandwatch.bandplan import load_plan
from bandwatch.bandplan.loading import SHIPPED


def seeds() -> list[bytes]:
    return [path.read_bytes() for path in sorted(SHIPPED.glob("*.toml"))]


def run(data: bytes) -> None:
    with tempfile.NamedTemporaryFile(suffix=".toml") as file:
        Path(file.name).write_bytes(data)
        plan = load_plan(file.name)
    for band in plan.bands:
        assert plan.name_at(*band.range)
    assert all(channel.width_hz > 0 for channel in plan.channels)
