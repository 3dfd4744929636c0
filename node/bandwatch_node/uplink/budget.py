"""A daily cap on traffic, spread over the day, so that a metered node neither overspends nor goes dark at noon."""

import math
from pathlib import Path

from bandwatch.units import DAY_S
from bandwatch_node.kept import keep, recall

EARNED_SHARE = 0.85  # the rest covers the swing of the balance, and TCP keepalives, which we cannot count
SWING_SHARE = 1 / 48  # the balance stays within this share of the cap, either side of zero
ADVANCE_SHARE = 1 / 480  # written off on disk before it is spent, so that restarts earn nothing

DIAL_BYTES = 2500  # name look-up, TCP and CURVE handshakes, and the close
_PACKET_PAYLOAD_BYTES = 1200
_PACKET_HEADER_BYTES = 2 * 72  # IPv6 and TCP, on the packet and on its acknowledgement
_FRAME_BYTES = 42  # CURVE and ZMTP


def cost_bytes(frame_bytes: int) -> int:
    """What a carrier may bill for one message."""
    sent_bytes = frame_bytes + _FRAME_BYTES
    return sent_bytes + math.ceil(sent_bytes / _PACKET_PAYLOAD_BYTES) * _PACKET_HEADER_BYTES


class Budget:
    """Earns bytes steadily by the monotonic clock. Live traffic may run into debt; a backlog only spends savings."""

    def __init__(self, folder: Path, daily_cap_bytes: int | None, now_s: float) -> None:
        self._cap_bytes = daily_cap_bytes
        self._path = folder / "budget.json"
        self._balance_bytes = self._kept_bytes = recall(self._path, float) or 0.0
        self._updated_s = now_s

    def seconds_to_earn(self, amount_bytes: float) -> float:
        return amount_bytes * DAY_S / (self._cap_bytes * EARNED_SHARE) if self._cap_bytes else 0.0

    def allows(self, now_s: float, *, on_credit: bool) -> bool:
        if not self._cap_bytes:
            return True
        swing_bytes = self._cap_bytes * SWING_SHARE
        earned_bytes = (now_s - self._updated_s) / self.seconds_to_earn(1)
        self._balance_bytes, self._updated_s = min(self._balance_bytes + earned_bytes, swing_bytes), now_s
        return self._balance_bytes > (-swing_bytes if on_credit else 0)

    def spend(self, amount_bytes: int) -> None:
        if not self._cap_bytes:
            return
        self._balance_bytes -= amount_bytes
        advance_bytes = self._cap_bytes * ADVANCE_SHARE
        if not 0 <= self._balance_bytes - self._kept_bytes <= 2 * advance_bytes:
            self._kept_bytes = self._balance_bytes - advance_bytes
            keep(self._path, self._kept_bytes)
