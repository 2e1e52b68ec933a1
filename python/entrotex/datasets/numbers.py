"""Numbers as people type them into a list, with either decimal mark and with thousands marks."""

import math
import re
from collections.abc import Sequence

from entrotex.errors import DatasetError

_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_GROUPING_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'’"


def is_number(cell: str) -> bool:
    """Tell whether text is a finite number, with a decimal point or a decimal comma."""
    return bool(_readings(cell))


def parse_numbers(
    name: str, cells: Sequence[str], places: Sequence[str], decimal_mark: str = "."
) -> tuple[float, ...]:
    """Read the column `name`, refusing by its place a cell that is no number or may be two.

    A cell such as 1,234 has two readings. The column's other cells choose between them if they
    can, and otherwise `decimal_mark`, the mark that the list's way of saving suggests.

    Examples
    --------
    >>> parse_numbers("volume", ["1,234", "1,234.5"], ["line 2", "line 3"])
    (1234.0, 1234.5)
    """
    readings = [_readings(cell) for cell in cells]
    for cell, place, found in zip(cells, places, readings, strict=True):
        if not found:
            problem = f"is {cell!r}, not a number" if cell.strip() else "is empty"
            raise DatasetError(f"{place}: the value of {name!r} {problem}")
    doubtful = [row for row, found in enumerate(readings) if len(set(found.values())) > 1]
    mark = _decimal_mark(cells, readings, doubtful, decimal_mark) if doubtful else decimal_mark
    if mark is None:
        cell = cells[doubtful[0]]
        raise DatasetError(
            f"{places[doubtful[0]]}: the {_MARK_NAMES[_mark_in(cell)]} in {cell!r} could mark "
            f"decimals or thousands; write every value of {name!r} with a decimal point and no "
            "other mark, as in 1.12 or 1120.0"
        )
    # In a column that was typed by hand, each of 3,5 and 2.5 has only one reading.
    return tuple(found[mark] if mark in found else found[_OTHER_MARK[mark]] for found in readings)


def _decimal_mark(
    cells: Sequence[str], readings: Sequence[dict[str, float]], doubtful: list[int], usual: str
) -> str | None:
    """Give the decimal mark of a column that has cells of two readings; None if it is unclear."""
    proven = {mark for found in readings if len(found) == 1 for mark in found}
    marks = {_mark_in(cells[row]) for row in doubtful}
    if proven:
        # Beside 3.5 the cell 1,234 may be a slip; beside 1,234.5 it has a thousands mark.
        has_thousands = any(
            len(found) == 1 and _OTHER_MARK[next(iter(found))] in cell
            for cell, found in zip(cells, readings, strict=True)
        )
        is_clear = len(proven) == 1 and (marks == proven or has_thousands)
        return proven.pop() if is_clear else None
    # Beside 857, the cell 1.120 is as likely to be the next of the same size.
    has_hundreds = any(
        abs(found[usual]) >= 100 for found in readings if len(set(found.values())) == 1
    )
    return usual if marks == {usual} and not has_hundreds else None


def _mark_in(cell: str) -> str:
    return "," if "," in cell else "."


def _readings(cell: str) -> dict[str, float]:
    """Give a cell's value under each decimal mark that it can be read with."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    readings = {}
    for mark, other in _OTHER_MARK.items():
        grouping = f"[{other}{_GROUPING_SPACES}]"
        plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?"
        grouped = rf"[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?"
        if re.fullmatch(f"[+-]?({plain}|{grouped})", text):
            value = float(re.sub(grouping, "", text).replace(mark, "."))
            if math.isfinite(value):
                readings[mark] = value
    return readings
