"""Counting the messages that are dropped."""

import logging

log = logging.getLogger(__name__)

REASONS = ("malformed", "oversized", "version", "unenrolled", "throttled", "storage", "clock_jump", "misdated")


class Rejections:
    def __init__(self) -> None:
        self.counts = dict.fromkeys(REASONS, 0)
        self._logged: set[tuple[str, str]] = set()

    def count(self, reason: str, sender: str, cause: object) -> None:
        """Log only the first of each reason from each sender, so that nobody can flood the log."""
        self.counts[reason] += 1
        if (reason, sender) not in self._logged:
            self._logged.add((reason, sender))
            log.warning(
                "Dropped a message from %s (%s): %r. More like it are only counted.", sender, reason, str(cause)
            )
