"""Write outputs whole or not at all, as text that stays text, and never over an input."""

import csv
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex.errors import ParameterError
from entrotex.io.reader import FilePath as FilePath

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def check_output(path: FilePath, inputs: Iterable[FilePath] = (), *, folder: bool = False) -> Path:
    """Refuse, before the work starts, an output that cannot be written or that is an input."""
    path = Path(path)
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise ParameterError(f"the output {path} is a {found}; give the name of a {wanted}")
    if path.exists() and not (path.is_dir() or path.is_file()):
        raise ParameterError(f"the output {path} is a device or a pipe; give the name of a file")
    above = [path, *path.absolute().parents] if folder else path.absolute().parents
    home = next(place for place in above if place.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise ParameterError(f"cannot write {path}: {home} is not a folder that you may write to")
    if not folder:
        protect_inputs([path], inputs)
    return path


def protect_inputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
    """Refuse outputs that are inputs under any name, links included."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for source in inputs if existing else ():
        if (identity := _identity(source)) in existing:
            raise ParameterError(
                f"the output {os.fspath(existing[identity])} would overwrite the input "
                f"{os.fspath(source)}; choose another name"
            )


@contextmanager
def atomic_file(path: FilePath) -> Iterator[Path]:
    """Give a temporary path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".entrotex-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """Give a temporary folder whose files move into `path` if the block succeeds.

    Other files in `path` are left alone, and none of `inputs` is replaced.
    """
    target = check_output(path, folder=True)
    is_new = not target.exists()
    staging = target / f".entrotex-{secrets.token_hex(6)}"
    staging.mkdir(parents=True)
    try:
        yield staging
        files = [file for file in staging.rglob("*") if file.is_file()]
        places = [target / file.relative_to(staging) for file in files]
        protect_inputs(places, inputs)
        for file, place in zip(files, places, strict=True):
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new and not any(target.iterdir()):
            target.rmdir()


def write_text(path: FilePath, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a CSV file, atomically, so that a spreadsheet runs none of its text.

    Text that would start a formula gets a leading apostrophe; in a ``path`` column it gets
    ``./``, which keeps it a valid path. Floats keep every digit; None and NaN are left empty.
    A row may end in an array of floats, which is written twice as fast as separate cells.
    """
    escapes = ["./" if name == "path" else "'" for name in header]
    with (
        atomic_file(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        print(_csv_line(_cell(name, "'") for name in header), file=file)
        for row in rows:
            if isinstance(numbers := row[-1], np.ndarray):
                rest = ",".join(map(repr, numbers.tolist())).replace("nan", "")
                print(_csv_line(map(_cell, row[:-1], escapes)), rest, sep=",", file=file)
            else:
                print(_csv_line(map(_cell, row, escapes)), file=file)


def write_frame(path: FilePath, frame: "pd.DataFrame") -> None:
    """Write a DataFrame, without its index, through `write_csv`."""
    cells = frame.astype(object).where(frame.notna(), None)
    write_csv(path, [str(name) for name in frame.columns], cells.itertuples(index=False))


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _cell(value: Any, escape: str) -> Any:
    if isinstance(value, str):
        is_formula = value.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value)
        return escape + value if is_formula else value
    if isinstance(value, np.generic):
        value = value.item()
    return None if value != value else value


def _identity(path: FilePath) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
