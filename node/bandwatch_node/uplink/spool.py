"""Reports that the center has not acknowledged. One that is acknowledged within a second never touches the disk."""

import errno
import logging
import os
from collections import deque
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.wire import Report, decode_up, encode
from bandwatch_node.uplink.segment import Segment

WRITE_AFTER_S = 1.0  # several times as long as a healthy center takes
SYNC_EVERY_S = 10.0  # the card sees one batch this often
SEGMENT_BYTES = 256_000  # the unit of dropping, and of reading back
MEMORY_BYTES = 4_000_000  # held while the disk takes nothing, so that a disk that is full for a while costs no report

Key = tuple[int, int]
log = logging.getLogger(__name__)


def key_of(report: Report) -> Key:
    return report.run, report.number


class Spool:
    def __init__(self, folder: Path, cap_bytes: int, boot: str) -> None:
        folder.mkdir(exist_ok=True)
        self.dropped = 0
        self._folder, self._cap_bytes, self._boot = folder, cap_bytes, boot
        self._memory_bytes = min(MEMORY_BYTES, cap_bytes)
        self._segments = deque(Segment.found_in(folder))
        self._serial = self._segments[-1].serial if self._segments else 0
        self.size_bytes = sum(segment.size_bytes for segment in self._segments)
        self._disk_count = sum(segment.count for segment in self._segments)
        self._freed_bytes = 0  # on a full disk, since the last write that worked
        self._unwritten: dict[Key, tuple[float, Report]] = {}  # with the time when each was added
        self._oldest: dict[Key, Report] | None = None  # what remains of the oldest segment, once it is read
        self._settled: set[Key] = set()  # acknowledged, but lying in a later segment
        self._unsynced: set[Segment] = set()
        self._sync_due_s = self._retry_s = 0.0
        self._syncer = ThreadPoolExecutor(1)  # a card can take a second, and live reports must not wait

    def __len__(self) -> int:
        return len(self._unwritten) + max(self._disk_count - len(self._settled), 0)

    def add(self, report: Report, now_s: float) -> None:
        self._unwritten[key_of(report)] = now_s, report

    def remove(self, key: Key) -> None:
        if self._unwritten.pop(key, None):
            return
        if self._oldest and self._oldest.pop(key, None):
            self._disk_count -= 1
            if not self._oldest:
                self._delete_oldest()
        elif self._segments:
            self._settled.add(key)

    def backlog(self) -> Iterator[tuple[str, Report]]:
        """The oldest reports, each with its boot. More follow once these are removed."""
        while self._segments and not self._read_oldest():
            self._delete_oldest()
        if self._segments:
            yield from ((self._segments[0].boot, report) for report in self._read_oldest().values())
        else:
            yield from ((self._boot, report) for _, report in self._unwritten.values())

    def save(self, now_s: float, in_flight: Container[Key]) -> None:
        """Write, unless all that is unwritten may soon be acknowledged. Call it often."""
        waits = (key in in_flight and now_s - added_s < WRITE_AFTER_S for key, (added_s, _) in self._unwritten.items())
        if now_s >= self._retry_s and not all(waits):
            self._write_all(now_s)
        if self._unsynced and now_s >= self._sync_due_s:
            self._sync()
            self._sync_due_s = now_s + SYNC_EVERY_S

    def close(self) -> None:
        self._memory_bytes = 0
        self._write_all(0.0)
        self._sync()
        self._syncer.shutdown()

    def _write_all(self, now_s: float) -> None:
        held_bytes = sum(len(report.packed) for _, report in self._unwritten.values())
        try:
            for key, (_, report) in list(self._unwritten.items()):
                self._write_making_room(encode(report), must_fit=held_bytes > self._memory_bytes)
                del self._unwritten[key]
                held_bytes -= len(report.packed)
        except OSError as error:
            log.warning("cannot write to the spool: %s; holding the newest reports in memory", error.strerror)
            self._retry_s = now_s + WRITE_AFTER_S
            while held_bytes > self._memory_bytes:
                _, report = self._unwritten.pop(next(iter(self._unwritten)))
                held_bytes -= len(report.packed)
                self.dropped += 1

    def _write_making_room(self, frame: bytes, *, must_fit: bool) -> None:
        while self._segments and self.size_bytes + len(frame) > self._cap_bytes:
            self._drop_oldest()
        while True:
            try:
                return self._write(frame)
            except OSError as error:
                is_futile = self._freed_bytes > SEGMENT_BYTES + len(frame)  # as when root has filled the disk's reserve
                if is_futile or not (must_fit and self._segments and error.errno in (errno.ENOSPC, errno.EDQUOT)):
                    raise
                self._freed_bytes += self._segments[0].size_bytes
                self._drop_oldest()

    def _write(self, frame: bytes) -> None:
        if not self._segments or self._segments[-1].is_finished:
            self._serial += 1
            self._segments.append(Segment(self._folder, self._serial, self._boot))
        segment = self._segments[-1]
        self.size_bytes -= segment.size_bytes
        try:
            segment.append(frame)
        except OSError:
            segment.finish()  # its end may be torn
            if not segment.count:
                self._segments.pop().delete()
                segment.size_bytes = 0
            raise
        finally:
            self.size_bytes += segment.size_bytes
        self._disk_count += 1
        self._freed_bytes = 0
        self._unsynced.add(segment)
        if segment.size_bytes >= min(SEGMENT_BYTES, self._cap_bytes / 8):
            segment.finish()

    def _read_oldest(self) -> dict[Key, Report]:
        if self._oldest is None:
            segment = self._segments[0]
            segment.finish()
            reports = {key_of(report): report for report in _decode_all(segment.read())}
            self.dropped += max(segment.count - len(reports), 0)
            self._oldest = {key: report for key, report in reports.items() if key not in self._settled}
            self._settled -= reports.keys()
            self._disk_count -= segment.count - len(self._oldest)
        return self._oldest

    def _drop_oldest(self) -> None:
        lost = len(self._read_oldest())
        self.dropped += lost
        self._disk_count -= lost
        self._delete_oldest()

    def _delete_oldest(self) -> None:
        segment = self._segments.popleft()
        segment.delete()
        self.size_bytes -= segment.size_bytes
        self._unsynced.discard(segment)
        self._oldest = None
        if not self._segments:
            self._settled.clear()

    def _sync(self) -> None:
        while self._unsynced:
            with suppress(OSError):
                self._syncer.submit(_sync_and_close, os.open(self._unsynced.pop().path, os.O_WRONLY))


def _decode_all(frames: list[bytes]) -> Iterator[Report]:
    """Leaves out what the center would refuse, as that would block the rest for ever."""
    for frame in frames:
        with suppress(BandwatchError):
            if isinstance(report := decode_up(frame), Report):
                yield report


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
