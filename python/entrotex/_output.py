"""Write outputs whole or not at all, as text that stays text, and only over earlier outputs."""

import csv
import filecmp
import io
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex._authorship import is_ours
from entrotex.errors import ParameterError

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def check_output(
    path: FilePath,
    inputs: Iterable[FilePath] = (),
    *,
    folder: bool = False,
    earlier: Collection[Path] = (),
) -> Path:
    """Refuse, before the work starts, an output that cannot or may not be written.

    For `inputs` and `earlier`, see `protect_inputs`.
    """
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
        protect_inputs([path], inputs, earlier=earlier)
    return path


def protect_inputs(
    outputs: Iterable[FilePath], inputs: Iterable[FilePath], *, earlier: Collection[Path] = ()
) -> None:
    """Refuse outputs that are inputs under any name, or files that entrotex did not write.

    `earlier` holds outputs that the caller knows for its own, though no mark in them shows it.
    """
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for source in inputs if existing else ():
        if (identity := _identity(source)) in existing:
            raise ParameterError(
                f"the output {os.fspath(existing[identity])} would overwrite the input "
                f"{os.fspath(source)}; choose another name"
            )
    for path in map(Path, existing.values()):
        if path not in earlier and not (path.is_file() and is_ours(path)):
            raise ParameterError(
                f"the output {path} would overwrite a file that entrotex did not write, or that "
                "was changed since; choose another name, or move or delete it"
            )


@contextmanager
def atomic_file(path: FilePath) -> Iterator[Path]:
    """Give a temporary path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".entrotex-{secrets.token_hex(6)}{Path(path).suffix}")
    with _naming_failures(temporary, Path(path)):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(
    path: FilePath, inputs: Iterable[FilePath] = (), *, earlier: Collection[Path] = ()
) -> Iterator[Path]:
    """Give a temporary folder whose files move into `path` if the block succeeds.

    They replace only what entrotex wrote, and none of `inputs`. The files `earlier`, which are
    outputs of an earlier run, are then replaced or removed. All else in `path` is left alone.
    """
    target, inputs = check_output(path, folder=True), list(inputs)
    is_new = not target.exists()
    staging = target / f".entrotex-{secrets.token_hex(6)}"
    try:
        with _naming_failures(staging, target):
            staging.mkdir(parents=True)
            yield staging
            files = {target / f.relative_to(staging): f for f in staging.rglob("*") if f.is_file()}
            same = {p for p, file in files.items() if p.is_file() and filecmp.cmp(file, p, False)}
            protect_inputs(files, inputs, earlier={*earlier, *same})
            for place, file in files.items():
                place.parent.mkdir(parents=True, exist_ok=True)
                file.replace(place)
        _remove(set(earlier) - files.keys(), [*inputs, *files], target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # it has its files
                target.rmdir()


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
def _naming_failures(temporary: Path, path: Path) -> Iterator[None]:
    """Name the output in a failed write, which otherwise names no file or a temporary one."""
    try:
        yield
    except OSError as error:
        failed = Path(os.fsdecode(error.filename or temporary))
        if not failed.is_relative_to(temporary):
            raise
        name = path / failed.relative_to(temporary)
        raise OSError(error.errno, error.strerror or str(error), str(name)) from error


def _remove(stale: Collection[Path], keep: Iterable[FilePath], top: Path) -> None:
    """Delete files, and the folders below `top` that this leaves empty."""
    kept = set(map(_identity, keep if stale else ()))
    for file in stale:
        if _identity(file) not in kept:
            file.unlink(missing_ok=True)
            with suppress(OSError):  # the first folder that is not empty
                for folder in file.relative_to(top).parents[:-1]:
                    (top / folder).rmdir()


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


def _identity(path: FilePath) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
