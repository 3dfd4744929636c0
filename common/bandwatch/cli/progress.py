"""A progress bar on stderr, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
ShareDone = Callable[[], float | None]

QUIET_S = 1.0  # work that is done sooner needs no bar
REDRAW_S = 0.2


def with_progress(sweeps: Iterable[Item], share_done: ShareDone | None) -> Iterator[Item]:
    """Pass sweeps on. `share_done` gives 0 to 1, or None where the end is not known."""
    remaining = iter(sweeps)
    if not share_done or not sys.stderr.isatty():
        yield from remaining
        return
    due_s = time.monotonic() + QUIET_S
    for done, sweep in enumerate(remaining):
        if time.monotonic() > due_s:
            yield from _with_bar(chain([sweep], remaining), share_done, done)
            return
        yield sweep


def _with_bar(sweeps: Iterator[Item], share_done: ShareDone, done: int) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "{task.description}",
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task, due_s = bar.add_task("", total=None), 0.0
        for count, sweep in enumerate(sweeps, done + 1):
            if time.monotonic() > due_s:
                share, due_s = share_done(), time.monotonic() + REDRAW_S
                total = None if share is None else 1.0
                bar.update(task, total=total, completed=share, description=f"{count:,} sweeps", refresh=True)
            yield sweep
