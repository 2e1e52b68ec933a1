"""Read the CSV file that lists a data set."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from entrotex.errors import DatasetError

COLUMNS = ("path", "label", "mask", "group")
MAX_BYTES = 2**28

_SEPARATORS = ",;\t|"
_PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_LINES_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Row:
    """One image of a listing: where it stands, for messages, and its cells by column."""

    place: str
    cells: dict[str, str]


def read_listing(path: Path) -> list[Row]:
    """Read the known columns as text, so that labels such as NA and 01 stay what they are."""
    lines = _lines(path)
    start, separator = _find_header(path, lines)
    records = _records(path, lines, start, separator)
    header = [column_name(cell) for cell in next(records)[1]]
    for name in COLUMNS:
        if header.count(name) > 1:
            raise DatasetError(f"{path}: there are {header.count(name)} columns named {name!r}")
    rows = []
    for place, cells in records:
        if not any(cells) or [column_name(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise DatasetError(
                f"{place}: {len(cells)} cells under {len(header)} column names; "
                f"put double quotes round a value that contains {separator!r}"
            )
        by_name = dict(zip(header, cells, strict=False))
        rows.append(Row(place, {name: by_name.get(name, "") for name in COLUMNS if name in header}))
    return rows


def column_name(cell: str) -> str:
    """Normalise a column's name as people type it."""
    name = cell.strip(_PADDING + '"').casefold()
    return name[:-1] if name.endswith("s") and name[:-1] in COLUMNS else name


def checked_columns(rows: list[Row], folder: Path) -> dict[str, list[str]]:
    """Give each column's values, with paths found from `folder`, refusing what is ambiguous."""
    # A column that is empty throughout is an unused part of a template.
    used = [name for name in COLUMNS if name == "path" or any(row.cells.get(name) for row in rows)]
    columns = {name: [_cell(row, name, folder) for row in rows] for name in used}
    for name in ("label", "group"):
        _refuse_near_twins(name, columns.get(name, []), rows)
    _refuse_two_labels(columns, rows)
    return columns


def _locate(text: str, folder: Path) -> str | None:
    """Find a listed file, also if it was listed on Windows or with macOS's form of accents."""
    for spelling in dict.fromkeys((text, text.replace("\\", "/"))):
        for name in (spelling, *(unicodedata.normalize(form, spelling) for form in ("NFC", "NFD"))):
            with suppress(OSError, RuntimeError):  # a name too long, or an unknown ~user
                for path in (folder / name, *([Path(name).expanduser()] if name[0] == "~" else [])):
                    if path.is_file():
                        return str(path)
    return None


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise DatasetError(f"{path}: the listing is over the limit of {MAX_BYTES // 2**20} MB")
    try:
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise DatasetError(
            f"{path}: not UTF-8 text (see byte {error.start}); a data set is a folder, or a "
            'listing saved as "CSV UTF-8"'
        ) from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """Find the line that names a ``path`` column; the separator is the one that shows it."""
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            if "path" in map(column_name, line.split(separator)):
                return number, separator
    first = lines[0].strip()[:80] if lines else ""
    raise DatasetError(
        f"{path}: no header row with a 'path' column, such as 'path,label'; "
        + (f"the file starts with {first!r}" if lines else "the file is empty")
    )


def _records(
    path: Path, lines: list[str], start: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            place = f"{path}, line {line}"
            if cells and cells[-1].endswith("\n") and start + reader.line_num == len(lines):
                raise DatasetError(f"{place}: a double quote is opened and never closed")
            yield place, [cell.strip(_PADDING) for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"{path}, line {line}: {error}") from error


def _cell(row: Row, name: str, folder: Path) -> str:
    text = row.cells[name]
    if not text:
        raise DatasetError(f"{row.place}: the {name} is empty")
    if name not in ("path", "mask"):
        return " ".join(text.split())  # a no-break space looks like any other
    if (path := _locate(text, folder)) is None:
        raise DatasetError(
            f"{row.place}: no such file, {text} (paths are absolute or relative to "
            f"{folder.absolute()})"
        )
    return path


def _refuse_near_twins(name: str, values: list[str], rows: list[Row]) -> None:
    """Refuse 'Stroma' beside 'stroma', which would quietly be two classes or two patients."""
    spellings: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        plain = unicodedata.normalize("NFKC", value)
        usual = spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, value)
        if unicodedata.normalize("NFC", usual) != unicodedata.normalize("NFC", value):
            raise DatasetError(
                f"{rows[values.index(value)].place}: the {name} {value!r} differs from "
                f"{usual!r} only in case or lettering; spell them alike, or name them apart"
            )


def _refuse_two_labels(columns: dict[str, list[str]], rows: list[Row]) -> None:
    if "label" not in columns:
        return
    seen: dict[tuple[str, str], str] = {}
    masks = columns.get("mask", [""] * len(rows))
    for row, path, mask, label in zip(rows, columns["path"], masks, columns["label"], strict=True):
        if (first := seen.setdefault((path, mask), label)) != label:
            raise DatasetError(f"{row.place}: {path} is labelled both {first!r} and {label!r}")
