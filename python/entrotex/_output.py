"""Write outputs whole or not at all, and as text that stays text."""

import csv
import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]

#: What a picture, a scan or a table names as its software.
MARK = "Written by entrotex"

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@contextmanager
def atomic_file(path: FilePath) -> Iterator[Path]:
    """Give a temporary path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".entrotex-{secrets.token_hex(6)}{Path(path).suffix}")
    with naming_failures(temporary, Path(path)):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a CSV file, atomically, so that a spreadsheet runs none of its text.

    Text that would start a formula gets a leading apostrophe; in a ``path`` column it gets
    ``./``, which keeps it a valid path. Floats keep every digit; None and NaN are left empty.
    A row may end in an array of floats, which is written far faster than separate cells.
    """
    escapes = ["./" if name in ("path", "mask") else "'" for name in header]
    with (
        atomic_file(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        print(_csv_line(_cell(name, "'") for name in header), file=file)
        for row in rows:
            if isinstance(numbers := row[-1], np.ndarray):
                file.write(f"{_csv_line(map(_cell, row[:-1], escapes))},{_floats(numbers)}\n")
            else:
                print(_csv_line(map(_cell, row, escapes)), file=file)


def write_frame(path: FilePath, frame: "pd.DataFrame") -> None:
    """Write a DataFrame, without its index, through `write_csv`."""
    cells = frame.astype(object).where(frame.notna(), None)
    write_csv(path, [str(name) for name in frame.columns], cells.itertuples(index=False))


@contextmanager
def naming_failures(temporary: Path, path: Path) -> Iterator[None]:
    """Name the output in a failed write, which otherwise names no file or a temporary one."""
    try:
        yield
    except OSError as error:
        failed = Path(os.fsdecode(error.filename or temporary))
        if not failed.is_relative_to(temporary):
            raise
        name = path / failed.relative_to(temporary)
        raise OSError(error.errno, error.strerror or str(error), str(name)) from error


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _floats(numbers: Any) -> str:
    """Spell floats as `repr` does. JSON is seven times as fast, and differs only in exponents."""
    from pydantic_core import to_json

    cells, sizes = numbers.tolist(), np.abs(numbers)
    for place in np.flatnonzero(~((sizes >= 1e-4) & (sizes < 1e16)) & (sizes != 0)).tolist():
        cells[place] = repr(cells[place]).replace("nan", "")
    return to_json(cells)[1:-1].decode().replace('"', "")


def _cell(value: Any, escape: str) -> Any:
    if isinstance(value, str):
        is_formula = value.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value)
        return escape + value if is_formula else value
    if isinstance(value, np.generic):
        value = value.item()
    return None if value != value else value
