"""Dating sweeps on a computer whose clock may be months wrong, and may jump.

A moment is known by the boot and the monotonic time. Once the center has told its time in that boot, one offset dates
every report of the boot, earlier ones too.
"""

import ctypes
import sys
import time
import uuid
from pathlib import Path

from bandwatch_node.kept import keep, recall

JUMP_S = 1.0  # NTP slews smaller errors away
SAME_TIME_S = 0.02  # a stamp this close to the center's time stands, so that recordings match reports
REMEMBERED_BOOTS = 256
_TIME_ERROR = 5  # what adjtimex returns while no NTP client disciplines the clock


def monotonic() -> float:
    """Seconds that never jump. On Linux they count from the boot and run on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(uuid.uuid4())  # each run then counts as a boot of its own


def _follows_ntp() -> bool:
    # A zeroed request only reads. A hardened service may be denied even that, and then gets -1.
    return sys.platform == "linux" and 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


class Clock:
    """Offsets are a wall clock's time minus the monotonic time."""

    def __init__(self, folder: Path) -> None:
        self.boot = _boot_id()
        self._path = folder / "clock.json"
        self._true_offsets_s = recall(self._path, dict[str, float]) or {}
        self._kept_offset_s = self._true_offsets_s.get(self.boot, float("inf"))
        self._own_offset_s = self._offset_before_jump_s = time.time() - monotonic()

    @property
    def skew_s(self) -> float:
        """How far our wall clock is ahead of the center's."""
        own_offset_s = time.time() - monotonic()
        return own_offset_s - self._true_offsets_s.get(self.boot, own_offset_s)

    def check(self) -> float:
        """How far our wall clock has jumped since the last call, or 0."""
        # A pause between the two readings lowers the offset, so the highest of three is the truest.
        offset_s = max(time.time() - monotonic() for _ in range(3))
        jump_s = offset_s - self._own_offset_s
        if has_jumped := abs(jump_s) > JUMP_S:
            self._offset_before_jump_s = self._own_offset_s
        self._own_offset_s = offset_s
        if self.boot not in self._true_offsets_s and _follows_ntp():
            self._adopt(offset_s)
        return jump_s if has_jumped else 0.0

    def to_monotonic(self, wall_s: float, about_s: float) -> float:
        """The moment of a stamp from before or after the last jump, whichever comes nearer to `about_s`."""
        moments_s = wall_s - self._own_offset_s, wall_s - self._offset_before_jump_s
        return min(moments_s, key=lambda moment_s: abs(moment_s - about_s))

    def learn(self, center_s: float, asked_s: float, answered_s: float) -> None:
        """The center's clock read `center_s` at some moment between two monotonic times."""
        lowest_s, highest_s = center_s - answered_s, center_s - asked_s
        offset_s = self._true_offsets_s.get(self.boot, self._own_offset_s)
        if not lowest_s - JUMP_S < offset_s < highest_s + JUMP_S:
            offset_s = (lowest_s + highest_s) / 2
        self._adopt(min(max(offset_s, lowest_s), highest_s))

    def date(self, boot: str, monotonic_s: float, wall_s: float) -> tuple[float, bool]:
        """The best time for a moment, and whether it rests on more than our own wall clock."""
        if boot not in self._true_offsets_s:
            return wall_s, False
        time_s = monotonic_s + self._true_offsets_s[boot]
        return wall_s if abs(time_s - wall_s) < SAME_TIME_S else max(time_s, 0.0), True

    def _adopt(self, offset_s: float) -> None:
        self._true_offsets_s[self.boot] = offset_s
        if abs(offset_s - self._kept_offset_s) > JUMP_S:
            self._kept_offset_s = offset_s
            keep(self._path, dict(list(self._true_offsets_s.items())[-REMEMBERED_BOOTS:]))
