"""`bandwatch report`: an occupancy survey as one HTML page, from recordings or the center's history."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.answers.events import Event
from bandwatch.answers.report import render_report
from bandwatch.answers.streams import CsvTable
from bandwatch.answers.survey import Surveyor
from bandwatch.answers.window import EARLIEST, LATEST, band_range, parse_moment, select
from bandwatch.cli.asking import CenterOptions, with_center_options
from bandwatch.cli.detecting import IgnoreOption, MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import PlanOption, check_output, plan_from
from bandwatch.cli.progress import with_progress
from bandwatch.cli.reading import ReadOptions, open_recording, warn_of_damage, with_read_options
from bandwatch.cli.registry import provider
from bandwatch.errors import BandwatchError
from bandwatch.formats.stamps import parse_zone

TIME_HELP = "2026-03-02 18:00, an age such as 24h, or for recordings an offset such as +10min."


@with_read_options
@with_center_options
def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")],
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="Recordings, or - for a pipe.")] = None,
    from_time: Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_HELP)] = None,
    to_time: Annotated[str | None, typer.Option("--to", metavar="TIME", help="As --from; the end is left out.")] = None,
    band: Annotated[str | None, typer.Option(metavar="RANGE", help="Only this range, frequency or band.")] = None,
    events: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Also write the log of events.")] = None,
    plans: PlanOption = None,
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    ignore: IgnoreOption = None,
    *,
    asking: CenterOptions,
    reading: ReadOptions,
) -> None:
    """Write an occupancy survey with a log of events: from recordings, or else from the center's history."""
    check_output(output)
    check_output(events)
    if files and any(asking.values()):
        raise BandwatchError("give recordings, or the center's options, and not both")
    if plans and not files:
        raise BandwatchError("the center's report uses the zone's own plan: leave out --plan")
    start = parse_moment(from_time, time.time(), parse_zone(reading.timezone)) if from_time else EARLIEST
    stop = parse_moment(to_time, time.time(), parse_zone(reading.timezone)) if to_time else LATEST
    if start.is_offset == stop.is_offset and start >= stop:
        raise BandwatchError("--from must come before --to")
    if not files and (start.is_offset or stop.is_offset):
        raise BandwatchError("an offset needs a recording: give the center a date, or an age such as 24h")
    plan = plan_from(plans)

    with ExitStack() as stack:
        log = CsvTable(stack.enter_context(events.open("w", newline="")), Event(*[0] * 6).to_dict()) if events else None
        log_event = (lambda event: log.write(event.to_dict())) if log else None
        if files:
            surveyor, notes = Surveyor(plan, log_event), []
            range_hz = band_range(band, plan) if band else None
            for file in files:
                detector = make_detector(method, model, settings, ignore, plan)
                with open_recording(file, reading) as recording:
                    decisions = map(detector.detect, with_progress(recording, lambda: recording.progress))
                    surveyor.add_recording(select(decisions, start, stop, range_hz))
                warn_of_damage(recording)
                notes += [f"{Path(recording.name).name}: {recording.damage}"] * bool(recording.damage)
            survey = surveyor.survey(_title(files), notes)
        else:
            from_s, to_s = (start.seconds if from_time else None), (stop.seconds if to_time else None)
            survey = provider("center_survey")(**asking, from_s=from_s, to_s=to_s, band=band, on_event=log_event)
    output.write_text(render_report(survey), encoding="utf-8")
    print(f"Wrote {output}", file=sys.stderr)


def _title(files: list[str]) -> str:
    return Path(files[0]).name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
