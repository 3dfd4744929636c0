"""Decisions for other programs, written as they come."""

import csv
import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from bandwatch.answers.times import exact_time, is_stamp
from bandwatch.spectrum import Decision

DECISION_COLUMNS = (
    *("time", "status", "start_hz", "stop_hz", "snr_db", "confidence", "peak_db", "floor_db"),
    *("reason", "heard_by", "method", "model"),
)


class CsvTable:
    """Rows under a header. Text that a spreadsheet would run as a formula stays text."""

    def __init__(self, out: TextIO, columns: Iterable[str]) -> None:
        self._columns = tuple(columns)
        self._writer = csv.writer(out, lineterminator="\n")
        self._writer.writerow(self._columns)

    def write(self, row: Mapping[str, Any]) -> None:
        self._writer.writerow([_as_cell(row.get(column)) for column in self._columns])


def _as_cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = "; ".join(f"{name}: {number}" for name, number in value.items())
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def write_jsonl(decisions: Iterable[Decision], out: TextIO) -> None:
    """One line for each sweep."""
    for decision in decisions:
        line = decision.to_dict()
        if not is_stamp(decision.time_s):
            line["offset_s"] = exact_time(decision.time_s)
        out.write(json.dumps(line) + "\n")
        out.flush()


def write_csv(decisions: Iterable[Decision], out: TextIO) -> None:
    """One row for each occupied or unknown range. A sweep with neither has one `free` row, to show that it was made."""
    table = CsvTable(out, DECISION_COLUMNS)
    for decision in decisions:
        rows = [band.to_dict() | {"status": "occupied"} for band in decision.bands]
        rows += [unknown.to_dict() | {"status": "unknown"} for unknown in decision.unknown]
        whole = {"status": "free", "start_hz": round(decision.grid.start_hz), "stop_hz": round(decision.grid.stop_hz)}
        shared = {"time": exact_time(decision.time_s), "method": decision.method, "model": decision.model}
        for row in sorted(rows, key=lambda row: row["start_hz"]) or [whole]:
            table.write(row | shared)
        out.flush()
