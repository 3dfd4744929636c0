"""`bandwatch detect`: the signals in a recording."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.detecting import IgnoreOption, MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import OutputOptions, show, with_output_options
from bandwatch.cli.reading import ReadOptions, open_recording, warn_of_damage, with_read_options


@with_read_options
@with_output_options
def detect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A recording, plain or gzipped, or - for a pipe.")],
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    ignore: IgnoreOption = None,
    *,
    output: OutputOptions,
    reading: ReadOptions,
) -> None:
    """List the signals in a recording, and say what was unknown."""
    detector = make_detector(method, model, settings, ignore, output["plan"])
    with open_recording(file, reading) as recording:
        show(
            map(detector.detect, recording),
            title=Path(recording.name).name,
            progress=lambda: recording.progress,
            live=file == "-",
            **output,
        )
    warn_of_damage(recording)
