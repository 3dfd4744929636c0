"""The record of what could not be read."""

from bandwatch.errors import BandwatchError

PLACES_KEPT = 5
MAX_SKIPPED_IN_A_ROW = 10_000  # past this, the input is no longer a damaged recording but something else


class Damage:
    """How many parts of a recording were skipped, and where the first few are. It is false while there are none."""

    def __init__(self) -> None:
        self.count = 0
        self.places: list[tuple[str, str]] = []  # (where, why)
        self._last_line = self._in_a_row = 0

    def add(self, where: str, why: str) -> None:
        self.count += 1
        if len(self.places) < PLACES_KEPT:
            self.places.append((where, why))

    def skip_line(self, line: int, why: str) -> None:
        """Note a line of text, counted from 1."""
        self.add(f"line {line}", why)
        self._in_a_row = self._in_a_row + 1 if line - self._last_line <= 2 else 1
        self._last_line = line
        if self._in_a_row > MAX_SKIPPED_IN_A_ROW:
            raise BandwatchError(f"over {MAX_SKIPPED_IN_A_ROW:,} lines in a row are unreadable, to line {line} ({why})")

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        if not self:
            return "no damage"
        places = ", ".join(f"{where} ({why})" for where, why in self.places)
        more = f" and {self.count - len(self.places):,} more" if self.count > len(self.places) else ""
        return f"skipped {self.count:,} damaged {'part' if self.count == 1 else 'parts'}: {places}{more}"
