"""`bandwatch detect`: the signals in a recording."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.detecting import IgnoreOption, MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import (
    AllOption,
    Format,
    FormatOption,
    OffsetOption,
    PlanOption,
    PlotOption,
    WorkbenchOption,
    plan_from,
    show,
)
from bandwatch.cli.reading import ReadOptions, open_recording, warn_of_damage, with_read_options


@with_read_options
def detect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A recording, plain or gzipped, or - for a pipe.")],
    format: FormatOption = Format.TABLE,
    plans: PlanOption = None,
    plot: PlotOption = None,
    workbench: WorkbenchOption = None,
    workbench_offset_db: OffsetOption = 0.0,
    show_all: AllOption = False,
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    ignore: IgnoreOption = None,
    *,
    reading: ReadOptions,
) -> None:
    """List the signals in a recording, and say what was unknown."""
    plan = plan_from(plans)
    detector = make_detector(method, model, settings, ignore, plan)
    with open_recording(file, reading) as recording:
        show(
            map(detector.detect, recording),
            format,
            title=Path(recording.name).name,
            plan=plan,
            plot=plot,
            workbench=workbench,
            workbench_offset_db=workbench_offset_db,
            show_all=show_all,
            progress=lambda: recording.progress,
            live=file == "-",
        )
    warn_of_damage(recording)
