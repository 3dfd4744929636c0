"""`bandwatch fuse`: the center's combiner, run on recordings."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from bandwatch.cli.detecting import IgnoreOption, MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import OutputOptions, show, with_output_options
from bandwatch.cli.reading import ReadOptions, open_recording, warn_of_damage, with_read_options
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision, Sweep
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.round import Verdict
from bandwatch_fusion.combine.zone import Zone

log = logging.getLogger(__name__)

FUSION = "Fusion"
RuleOption = Annotated[
    str,
    typer.Option(
        "--rule",
        metavar="NAME",
        help="auto, or, and, majority, k-of-n or package.module:Class.",
        rich_help_panel=FUSION,
    ),
]
KOption = Annotated[int, typer.Option("--k", "-k", min=1, help="The votes that k-of-n needs.", rich_help_panel=FUSION)]
TogetherOption = Annotated[
    bool,
    typer.Option(
        "--start-together",
        help="Take all recordings to start when the first does, for receivers whose clocks were wrong.",
        rich_help_panel=FUSION,
    ),
]


def _node_names(files: list[str]) -> list[str]:
    """Each file's name without its endings, or as much of its path as tells it from the others."""
    if repeated := [path for path, count in Counter(Path(file).resolve() for file in files).items() if count > 1]:
        raise BandwatchError(f"{repeated[0].name} is given twice, and one receiver has one vote")
    stems = [Path(file.removesuffix(".gz")).stem for file in files]
    names = [stem if stems.count(stem) == 1 else file for stem, file in zip(stems, files, strict=True)]
    return names if len(set(names)) == len(names) else files


def _starting_together(recordings: list[Iterator[Sweep]]) -> list[Iterator[Sweep]]:
    firsts = [next(recording) for recording in recordings]

    def shifted(first: Sweep, rest: Iterator[Sweep]) -> Iterator[Sweep]:
        yield replace(first, time_s=firsts[0].time_s)
        yield from (replace(sweep, time_s=firsts[0].time_s + (sweep.time_s - first.time_s)) for sweep in rest)

    return list(map(shifted, firsts, recordings))


class _Remarks:
    """Watches the verdicts go by, for what the user should know about the receivers."""

    def __init__(self, nodes: list[str]) -> None:
        self._alone = dict.fromkeys(nodes if len(nodes) > 1 else ())
        self._rounds = 0
        self._left_out: Counter[str] = Counter()
        self._reasons: dict[str, str] = {}

    def watch(self, verdicts: Iterable[Verdict]) -> Iterator[Decision]:
        for decision, round, trust, _ in verdicts:
            self._rounds += 1
            for node in round.nodes:
                if len(round.nodes) > 1:
                    self._alone.pop(node, None)
                if not trust[node].weight:
                    self._left_out[node] += 1
                    self._reasons[node] = f"{trust[node].state}: {trust[node].reason}"
            yield decision

    def log(self) -> None:
        for node in self._alone:
            log.warning("%r shares no time with another recording: if its clock was wrong, use --start-together", node)
        for node, rounds in self._left_out.items():
            log.warning("%r was not trusted in %d of %d rounds (%s)", node, rounds, self._rounds, self._reasons[node])


@with_read_options
@with_output_options
def fuse(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="One recording from each receiver.")],
    rule: RuleOption = "auto",
    k: KOption = 2,
    start_together: TogetherOption = False,
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    ignore: IgnoreOption = None,
    *,
    output: OutputOptions,
    reading: ReadOptions,
) -> None:
    """Combine recordings from several receivers, matched by time and frequency, as the center would."""
    zone, nodes = Zone(rule, k=k), _node_names(files)
    remarks = _Remarks(nodes)
    with ExitStack() as stack:
        recordings = [stack.enter_context(open_recording(file, reading)) for file in files]
        streams = _starting_together(list(recordings)) if start_together else recordings
        decisions = {
            node: map(as_reported, map(make_detector(method, model, settings, ignore, output["plan"]).detect, sweeps))
            for node, sweeps in zip(nodes, streams, strict=True)
        }
        show(
            remarks.watch(fuse_decisions(decisions, zone)),
            title=", ".join(nodes),
            progress=lambda: fmean(recording.progress or 0 for recording in recordings),
            **output,
        )
    for recording in recordings:
        warn_of_damage(recording)
    remarks.log()
