"""`bandwatch demo`."""

import math
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.live import Live

from bandwatch.errors import BandwatchError
from bandwatch.units import parse_seconds
from bandwatch_fusion.center import Center
from bandwatch_fusion.config import ConfigFile
from bandwatch_fusion.daemon import started, stop_on_signals
from bandwatch_fusion.demo.screen import line, screen
from bandwatch_fusion.demo.stage import running_nodes, settings_text
from bandwatch_fusion.folder import DataFolder

REDRAW_S = 0.25
LINE_S = 2.0


def demo(
    nodes: Annotated[int, typer.Option(min=1, max=50, help="How many node processes to start.")] = 3,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Play this recording in a loop, in place of a simulated town.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The page's port. By default 8580, or any that is free.")
    ] = None,
    duration: Annotated[str | None, typer.Option(metavar="SECONDS", help="Stop by itself after this time.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder to keep the demo's data in. By default none is kept."),
    ] = None,
) -> None:
    """Run a real center and real node processes on this machine, with no hardware. Ctrl-C stops them all."""
    stop = stop_on_signals()
    duration_s = parse_seconds(duration) if duration else math.inf
    if data and data.exists() and any(data.iterdir()):
        raise BandwatchError(f"{data} is not empty: give the demo a new folder")
    with ExitStack() as cleanup:
        folder = DataFolder(data or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bandwatch-demo-"))))
        folder.create(settings_text(port, replay))
        center, running = cleanup.enter_context(started(folder, ConfigFile(folder.config_path)))
        fusing = cleanup.enter_context(ThreadPoolExecutor(1)).submit(center.run, center_stop := threading.Event())
        cleanup.callback(center_stop.set)
        fusing.add_done_callback(lambda _: stop.set())
        processes = cleanup.enter_context(running_nodes(folder, running, nodes, replay))
        print(f"Open {running.http}/ for the live page. Ctrl-C stops the demo.")
        print(f"In another terminal, try: bandwatch status --data {folder.path}", flush=True)
        _show(center, processes, stop, time.monotonic() + duration_s)
    fusing.result()


def _show(
    center: Center, processes: dict[Path, subprocess.Popen[bytes]], stop: threading.Event, until_s: float
) -> None:
    console = Console()
    pause_s = REDRAW_S if console.is_terminal else LINE_S
    with Live(console=console, auto_refresh=False) as live:
        while (left_s := until_s - time.monotonic()) > 0 and not stop.wait(min(pause_s, left_s)):
            if console.is_terminal:
                live.update(screen(center, console), refresh=True)
            else:
                print(line(center), flush=True)
            # A node that somebody stops is part of the show. One that gives up by itself is not.
            for log, process in processes.items():
                if (process.poll() or 0) > 0:
                    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise BandwatchError(f"the node {log.stem} has failed: {last_words}")
