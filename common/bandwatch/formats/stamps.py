"""Dates and times as recorders and spreadsheets spell them."""

import math
import re
import warnings
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from bandwatch.errors import BandwatchError
from bandwatch.formats.options import ReadOptions

LATEST_S = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d")
_DATE = re.compile(r"\d+([-/.])\d+\1\d+|\d{8}|[a-z]{3}", re.IGNORECASE)
_SERIAL_DAY = re.compile(r"(\d{5}(?:\.\d+)?)(?: (0(?:\.\d+)?|\d\d?:.+))?")
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?")


def is_time(time_s: float) -> bool:
    """Whether a number can be the Unix time of a recording."""
    return -86400 <= time_s < LATEST_S


def parse_zone(name: str) -> tzinfo | None:
    """Read `Europe/Berlin`, `+02:00` or `UTC`. `local` gives None, which datetime takes for the machine's zone."""
    if name.lower() in ("local", "utc"):
        return UTC if name.lower() == "utc" else None
    try:
        return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise BandwatchError(f"{name!r} is not a time zone such as Europe/Berlin, +02:00, UTC or local") from None


class StampReader:
    """Reads the stamps of one file, in order."""

    def __init__(self, options: ReadOptions) -> None:
        self._zone = parse_zone(options.timezone)
        self._is_day_first = None if options.date_order is None else options.date_order.lower() == "dmy"
        self._latest_s = -math.inf

    def learn_order(self, text: str) -> None:
        """Settle whether the day or the month comes first, if this date shows it."""
        if self._is_day_first is None and (date := _DAY_AND_MONTH.match(text)):
            if int(date[1]) > 12 or date[2] == ".":  # nobody puts the month first with dots
                self._is_day_first = True
            elif int(date[3]) > 12:
                self._is_day_first = False

    def __call__(self, text: str) -> float:
        """The Unix time of a stamp, or NaN if it is none."""
        try:
            stamp = self._parse(text)
            time_s = self._place(stamp) if stamp.tzinfo is None else stamp.timestamp()
        except BandwatchError:
            raise
        except (ValueError, ArithmeticError, OSError, Warning):
            return math.nan
        return time_s if is_time(time_s) else math.nan

    def _parse(self, text: str) -> datetime:
        if ":" in text:  # a date alone is no stamp
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(float(text), UTC)
        if serial := _SERIAL_DAY.fullmatch(text):
            day, time = SPREADSHEET_EPOCH + timedelta(float(serial[1])), serial[2] or "0"
            if ":" in time:
                return parser.parse(time, default=day)
            return day + timedelta(milliseconds=round(float(time) * 86_400_000))
        if ":" not in text or not _DATE.search(text):
            raise ValueError(text)
        return self._parse_freely(text)

    def _parse_freely(self, text: str) -> datetime:
        self.learn_order(text)
        date = _DAY_AND_MONTH.match(text)
        with warnings.catch_warnings(action="error"):  # dateutil only warns of a zone that it does not know
            # It fills in what is missing from a default, so a year that no file has gives that away.
            stamp = parser.parse(text, default=datetime(4, 1, 1), dayfirst=bool(date and self._is_day_first))
        if date and self._is_day_first is None and stamp.day != stamp.month:
            raise BandwatchError(f"the date in {text!r} can be read two ways: give --date-order dmy or mdy")
        return stamp

    def _place(self, stamp: datetime) -> float:
        """When clocks go back an hour repeats, and a stamp that would run backward is from its second pass."""
        time_s = datetime.combine(stamp, stamp.time(), self._zone).timestamp()
        if time_s < self._latest_s:
            time_s = stamp.replace(tzinfo=self._zone, fold=1).timestamp()
        self._latest_s = time_s
        return time_s
