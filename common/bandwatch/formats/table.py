"""Delimited text as spreadsheets save it, brought back to plain commas and decimal points."""

import csv
import re

DELIMITERS = (";", "\t", "|", ",")  # a comma is last, as beside any of the others it is a decimal comma

_SPACES = "\u00a0\u202f '\u2019"  # between groups of digits
_NUMBER = re.compile(rf"[-+]?[\d.,][\d.,{_SPACES}]*(?:e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(rf"[-+]?\d{{1,3}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)[.,]\d+)?")
_REMARK = re.compile(rb"[\s,;]*(?:$|#|```|sep=|date|time|freq)", re.IGNORECASE)
_DECIMALS = re.compile(rb"\.(\d+)")


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of a line, unquoted and trimmed. A delimiter of " " stands for any run of white space."""
    if delimiter == " ":
        return line.replace('"', "").split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def decimal_mark(cells: list[str]) -> str | None:
    """The point or the comma, whichever these numbers show to be their decimal mark."""
    marks = [match[1] for cell in cells if (match := re.fullmatch(r"[^:/.,]*\d([.,])(\d\d?|\d{4,})(\D.*)?", cell))]
    return max(".,", key=marks.count) if marks else None


def plain_number(cell: str, mark: str | None = None) -> str:
    """`-25,15` as `-25.15`, and `1.380.000,5` as `1380000.5`. Other text only loses its commas.

    `1,024` and `1.024` have three decimals, unless the decimal `mark` is known to be the other one.
    """
    cell = cell.replace("\u2212", "-").removeprefix("'")
    if _NUMBER.fullmatch(cell) and (grouped := _GROUPED.fullmatch(cell)):
        is_lone = cell.count(".") + cell.count(",") == 1 and grouped[1] in ".,"
        if not is_lone or mark not in (None, grouped[1]):
            cell = cell.replace(grouped[1], "")
    return re.sub(r",\s", " ", cell).replace(",", ".") if "," in cell else cell


def is_remark(line: bytes) -> bool:
    """Whether a line that holds no data is blank, a comment or column names, and so is no damage."""
    return _REMARK.match(line) is not None


def ends_mid_number(last: bytes, others: list[bytes]) -> bool:
    """Whether the last number of a text with no final newline has fewer decimals than nearly all the others."""
    if last.strip(b" -+").lower() in (b"nan", b"inf"):
        return False
    decimals = sorted(_decimals(other) for other in others if other[-1:].isdigit())
    return bool(decimals) and _decimals(last) < decimals[len(decimals) // 20]


def _decimals(number: bytes) -> int:
    return len(match[1]) if (match := _DECIMALS.search(number)) else 0
