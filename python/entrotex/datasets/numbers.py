"""Numbers as people type them into a list."""

import math
import re
from collections.abc import Sequence

from entrotex.errors import DatasetError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    """Tell whether text is a finite number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell := _plain(cell))) and math.isfinite(_value(cell))


def parse_numbers(name: str, cells: Sequence[str], places: Sequence[str]) -> tuple[float, ...]:
    """Read the column `name`, refusing by its place a cell that is no number or may be two."""
    for cell, place in zip(cells, places, strict=True):
        if not is_number(cell):
            problem = f"is {cell!r}, not a number" if cell.strip() else "is empty"
            raise DatasetError(f"{place}: the value of {name!r} {problem}")
    cells = list(map(_plain, cells))
    commas = [place for place, cell in enumerate(cells) if "," in cell]
    # Beside 950 or 3.5, the cell 1,234 may well mean a thousand and more.
    if 0 < len(commas) < len(cells) and all(_THOUSANDS.fullmatch(cells[i]) for i in commas):
        raise DatasetError(
            f"{places[commas[0]]}: the comma in {cells[commas[0]]!r} could mark decimals or "
            f"thousands; write the values of {name!r} with a decimal point and no other mark"
        )
    return tuple(map(_value, cells))


def _plain(cell: str) -> str:
    return cell.strip().replace("\N{MINUS SIGN}", "-")


def _value(cell: str) -> float:
    return float(cell.replace(",", "."))
