"""Recording sweeps as rtl_power CSV, in files that together stay under a cap."""

import logging
import shutil
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

from bandwatch.formats.writer import format_rtl_power
from bandwatch.spectrum import Sweep

FILES = 8  # the oldest eighth goes at a time
WRITE_EVERY_S = 10.0
BATCH_BYTES = 1_000_000
SPARE_DISK_BYTES = 500_000_000  # left for the spool and the system, or a twentieth of a small disk

log = logging.getLogger(__name__)


class Recorder:
    """Files are numbered, as the clock cannot be trusted to tell the oldest."""

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._cap_bytes = folder, cap_bytes
        self._files = deque(sorted(folder.glob("[0-9]" * 6 + "_*Z.csv")))
        self._serial = int(self._files[-1].name[:6]) if self._files else 0
        self._current: Path | None = None
        self._batch = bytearray()
        self._batch_time_s = self._last_time_s = self._due_s = 0.0

    def add(self, sweep: Sweep) -> None:
        if sweep.time_s < self._last_time_s:  # the clock was put right, and a file's time must not run backwards
            self.write()
            self._current = None
        if not self._batch:
            self._batch_time_s = sweep.time_s
        self._batch += format_rtl_power(sweep).encode()
        self._last_time_s = sweep.time_s
        if len(self._batch) >= min(BATCH_BYTES, self._cap_bytes / FILES / 2):
            self.write()

    def write_if_due(self, now_s: float) -> None:
        if now_s >= self._due_s:
            self._due_s = now_s + WRITE_EVERY_S
            self.write()

    def write(self) -> None:
        batch, self._batch = self._batch, bytearray()
        try:
            if batch:
                self._make_room(len(batch))
                with self._file().open("ab") as file:
                    file.write(batch)
        except OSError as error:
            log.warning("sweeps are not being recorded: %s", error)
            self._current = None  # its last row may be torn

    def _make_room(self, needed_bytes: int) -> None:
        if needed_bytes > self._cap_bytes:
            raise OSError("one sweep is larger than record_cap")
        self._files = deque(filter(Path.exists, self._files))  # the user may have taken some away
        while not self._has_room(needed_bytes):
            if not self._files:
                raise OSError("the disk is nearly full")
            self._files.popleft().unlink()

    def _has_room(self, needed_bytes: int) -> bool:
        disk = shutil.disk_usage(self._folder)
        under_cap_bytes = self._cap_bytes - sum(path.stat().st_size for path in self._files)
        return needed_bytes <= min(under_cap_bytes, disk.free - min(SPARE_DISK_BYTES, disk.total / 20))

    def _file(self) -> Path:
        if self._current not in self._files or self._files[-1].stat().st_size >= self._cap_bytes / FILES:
            self._serial += 1
            began = datetime.fromtimestamp(self._batch_time_s, UTC)
            self._current = self._folder / f"{self._serial:06}_{began:%Y-%m-%dT%H%M%S}Z.csv"
            self._files.append(self._current)
        return self._files[-1]
