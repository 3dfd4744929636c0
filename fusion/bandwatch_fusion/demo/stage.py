"""Setting up the demo's center and nodes."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from bandwatch.answers.ranges import coverage
from bandwatch.errors import BandwatchError
from bandwatch_fusion import roster
from bandwatch_fusion.addresses import HTTP_PORT, LOOPBACK, UPLINK_PORT
from bandwatch_fusion.config import DEFAULT_ZONE
from bandwatch_fusion.folder import DataFolder, Running

PLACES = ("rooftop", "attic", "garden", "garage", "tower", "lab", "hill", "harbour", "school")
STOP_WITHIN_S = 10.0


def settings_text(port: int | None, replay: Path | None) -> str:
    """The demo's center.toml: all on loopback, and on the usual ports where those are free."""
    settings: dict[str, Any] = {
        "listen": f"{LOOPBACK}:{UPLINK_PORT if _is_free(UPLINK_PORT) and _is_free(UPLINK_PORT + 1) else 0}",
        "http": f"{LOOPBACK}:{port if port is not None else HTTP_PORT if _is_free(HTTP_PORT) else 0}",
        "learning": {"every": "30s"},
    }
    if replay:
        settings["zones"] = {DEFAULT_ZONE: _zone_of(replay)}
    return tomli_w.dumps(settings)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _zone_of(replay: Path) -> dict[str, Any]:
    from bandwatch.formats import read

    if (sweep := next(iter(read(replay)), None)) is None:
        raise BandwatchError(f"{replay} holds no sweep")
    ranges = [[max(0.0, float(start_hz)), float(stop_hz)] for start_hz, stop_hz in coverage([sweep.grid])]
    return {"ranges": ranges, "bin_width": float(min(span.bin_hz for span in sweep.grid.spans))}


@contextmanager
def running_nodes(
    folder: DataFolder, center: Running, count: int, replay: Path | None
) -> Iterator[dict[Path, subprocess.Popen[bytes]]]:
    """Enrol and start the nodes. Gives their processes by their log files."""
    home = folder.path / "nodes"
    home.mkdir()
    processes: dict[Path, subprocess.Popen[bytes]] = {}
    with ExitStack() as cleanup:
        cleanup.callback(_stop, processes)
        for index in range(count):
            name = PLACES[index] if index < len(PLACES) else f"node-{index + 1}"
            file, log = home / f"{name}.toml", home / f"{name}.log"
            roster.enroll(folder, name, DEFAULT_ZONE, file, center.uplink, center.feed)
            source = f"replay:{replay.resolve()}" if replay else f"sim:{index}"
            command = ["bandwatch", "node", str(file), "--source", source, "--data-dir", str(home)]
            processes[log] = subprocess.Popen(
                [sys.executable, "-P", "-m", "bandwatch_fusion.demo.tethered", *command],
                stdin=subprocess.PIPE,
                stdout=cleanup.enter_context(log.open("wb")),
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C is for the demo, which then stops them in order
            )
        yield processes


def _stop(processes: dict[Path, subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        process.terminate()
    for process in processes.values():
        try:
            process.communicate(timeout=STOP_WITHIN_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
