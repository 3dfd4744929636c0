"""`bandwatch scan`: the signals on the air now."""

import gzip
import logging
import math
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.detecting import IgnoreOption, MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import OutputOptions, check_output, show, with_output_options
from bandwatch.formats.writer import format_rtl_power
from bandwatch.spectrum import Sweep
from bandwatch.units import parse_hz, parse_range_hz, parse_seconds
from bandwatch_node.cli.receiver import BinWidthOption, ReceiverOptions, settings_from, with_receiver_options
from bandwatch_node.providers import sweeps_within
from bandwatch_node.sources import ReceiverError, open_source

log = logging.getLogger(__name__)


@with_receiver_options
@with_output_options
def scan(
    ranges: Annotated[list[str] | None, typer.Argument(metavar="RANGE...", help="Such as 88M:108M.")] = None,
    sweeps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many sweeps.")] = None,
    duration: Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long, such as 5min.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the sweeps, as rtl_power CSV.")] = None,
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    ignore: IgnoreOption = None,
    bin_width: BinWidthOption = None,
    *,
    output: OutputOptions,
    receiver: ReceiverOptions,
) -> None:
    """Watch ranges live, until Ctrl-C or a limit. With no dongle, try --source sim."""
    ranges_hz = [parse_range_hz(text) for text in ranges or ()]
    duration_s = math.inf if duration is None else parse_seconds(duration)
    detector = make_detector(method, model, settings, ignore, output["plan"])
    source_settings = settings_from(receiver)
    check_output(save)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `timeout` gets its table and plot, as Ctrl-C does

    with open_source(source_settings, ranges_hz, parse_hz(bin_width) if bin_width else None) as source:
        run = _Run(source.name, sweeps, duration_s)
        stream = run.follow(sweeps_within(source, source_settings, ranges_hz))
        decisions = map(detector.detect, _saved(stream, save) if save else stream)
        show(decisions, title=source.name, live=True, **output)
    if run.failure:
        raise run.failure


class _Run:
    """Ends the sweeps at a limit, or at a failure, which then waits until what came before it has been shown."""

    def __init__(self, name: str, most_sweeps: int | None, duration_s: float) -> None:
        self.failure: ReceiverError | None = None
        self._name, self._most_sweeps, self._duration_s = name, most_sweeps, duration_s

    def follow(self, sweeps: Iterator[Sweep]) -> Iterator[Sweep]:
        deadline_s = time.monotonic() + self._duration_s
        count, has_clipped = 0, False
        try:
            for count, sweep in enumerate(sweeps, 1):
                if count == 1 and sweep.gain_db is not None:
                    log.warning("%s, gain %g dB", self._name, sweep.gain_db)
                if not has_clipped and sweep.is_overloaded:
                    has_clipped = True
                    log.warning("the receiver is overloaded, so some ranges are unknown: lower --gain, or attenuate")
                yield sweep
                if count == self._most_sweeps or time.monotonic() >= deadline_s:
                    return
        except ReceiverError as error:
            if not count:
                raise
            self.failure = error


def _saved(sweeps: Iterator[Sweep], path: Path) -> Iterator[Sweep]:
    with gzip.open(path, "wt") if path.suffix.lower() == ".gz" else path.open("w") as file:
        for sweep in sweeps:
            # Whole seconds, as rtl_power writes them: heatmap.py fails on a fraction.
            file.write(format_rtl_power(replace(sweep, time_s=math.floor(sweep.time_s))))
            file.flush()
            yield sweep
