"""Read the CSV file or the DataFrame that lists a data set."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from entrotex.datasets.columns import (
    group_column,
    header_score,
    image_roles,
    label_column,
    plain,
    quoted,
)
from entrotex.errors import DatasetError
from entrotex.io.structures import in_layer

MAX_BYTES = 2**28

_SEPARATORS = ",;\t|"
_PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_LINES_ABOVE_HEADER = 30
_MEANINGS = {
    "path": "the images",
    "mask": "the masks",
    "mask label": "the region within each mask (not the class)",
    "mask layer": "the layer of each mask that holds the region",
    "label": "the classes",
    "group": "the groups, whose images are not taken to be independent",
}


@dataclass(frozen=True)
class Listing:
    """A list's cells as text, so that labels such as NA and 01 stay what they are.

    Attributes
    ----------
    table : dict
        Each column's cells, under its header.
    places : list of str
        Where each row stands, for messages.
    path : Path, optional
        The file, if it is not a DataFrame.
    separator : str
        What stands between the cells of a row.
    """

    table: dict[str, tuple[str, ...]]
    places: list[str]
    path: Path | None = None
    separator: str = ","

    def roles(
        self, *, masks: bool = True, labels: bool = True, group: str | None = None
    ) -> dict[str, str]:
        """Give the header of each column that is used, by its role."""
        try:
            roles = image_roles(self.table, lambda cell: self._locate(cell) is not None)
            rest = {name: cells for name, cells in self.table.items() if name not in roles.values()}
            if labels:
                found = {"label": label_column(rest), "group": group_column(self.table, group)}
                roles |= {role: name for role, name in found.items() if name is not None}
        except DatasetError as error:
            raise DatasetError(f"{self.path or 'the DataFrame'}: {error}") from None
        return roles if masks else {role: roles[role] for role in roles if "mask" not in role}

    def fields(self, roles: dict[str, str]) -> dict[str, Any]:
        """Give the arguments of a `Dataset`, refusing cells that are missing or ambiguous."""
        used = {role: self._values(role, name) for role, name in roles.items()}
        if "mask layer" in used:
            values = used.get("mask label", [1] * len(self.places))  # pyradiomics' default
            used["mask label"] = list(map(_in_layer, values, used["mask layer"]))
        if "label" in used:
            self._refuse_two_labels(used)
        notes = [f"The column {name!r} gives {_MEANINGS[role]}." for role, name in roles.items()]
        notes += ignoring([name for name in self.table if name not in roles.values()])
        files = roles["path"], roles.get("mask")
        return {
            "images": used["path"],
            "labels": used.get("label"),
            "masks": used.get("mask"),
            "groups": used.get("group"),
            "source": self.path and str(self.path),
            "mask_labels": used.get("mask label"),
            "columns": {name: cells for name, cells in self.table.items() if name not in files},
            "places": self.places,
            "notes": notes,
            # Spreadsheets separate cells by semicolons where the comma marks decimals.
            "decimal_mark": "," if self.separator == ";" else ".",
        }

    @property
    def _folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def _values(self, role: str, name: str) -> Sequence[Any]:
        cells: Sequence[str] = self.table[name]
        if role == "mask label" and plain(name) == "label":
            cells = [cell or "1" for cell in cells]  # pyradiomics' default
        if role == "mask layer":
            return list(map(_layer, cells, self.places))
        if role in ("label", "group"):
            return checked_names(role, cells, self.places)
        _refuse_empty(role, cells, self.places)
        if role == "mask label":
            return [int(float(c)) if re.fullmatch(r"\d{1,15}(\.0)?", c) else c for c in cells]
        return [self._file(cell, place) for cell, place in zip(cells, self.places, strict=True)]

    def _file(self, text: str, place: str) -> str:
        if (path := self._locate(text)) is None:
            raise DatasetError(
                f"{place}: no such file, {text} (paths are absolute or relative to "
                f"{self._folder.absolute()})"
            )
        return path

    def _locate(self, text: str) -> str | None:
        """Find a file or folder, also if it was listed on Windows or with macOS's accents."""
        for spelling in dict.fromkeys((text, text.replace("\\", "/")) if text else ()):
            for name in (spelling, *(unicodedata.normalize(f, spelling) for f in ("NFC", "NFD"))):
                with suppress(OSError, RuntimeError):  # a name too long, or an unknown ~user
                    home = [Path(name).expanduser()] if name[0] == "~" else []
                    for path in (self._folder / name, *home):
                        if path.is_file() or path.is_dir():
                            return str(path)
        return None

    def _refuse_two_labels(self, used: dict[str, Sequence[Any]]) -> None:
        seen: dict[tuple[Any, ...], str] = {}
        regions = zip(*(used[r] for r in ("path", "mask", "mask label") if r in used), strict=True)
        for place, region, label in zip(self.places, regions, used["label"], strict=True):
            if (first := seen.setdefault(region, label)) != label:
                raise DatasetError(f"{place}: {region[0]} is labelled both {first!r} and {label!r}")


def read_listing(path: Path) -> Listing:
    """Read a CSV file, as people and spreadsheets save it."""
    lines = _lines(path)
    start, separator = _find_header(path, lines)
    records = _records(path, lines, start, separator)
    header = next(records)[1]
    rows, places = [], []
    for place, cells in records:
        if not any(cells) or (plain(cells[0]) == plain(header[0]) and _is_same(cells, header)):
            continue
        if any(cells[len(header) :]):
            raise DatasetError(
                f"{place}: {len(cells)} cells under {len(header)} column names; "
                f"put double quotes round a value that contains {separator!r}"
            )
        rows.append((cells + [""] * len(header))[: len(header)])
        places.append(place)
    listing = _listing(header, list(zip(*rows, strict=True)), places, path)
    return replace(listing, separator=separator)


def frame_listing(frame: Any) -> Listing:
    """Read a DataFrame. Its paths are relative to the working directory."""
    columns = [
        tuple("" if gap else str(cell) for cell, gap in zip(cells, cells.isna(), strict=True))
        for _, cells in frame.items()
    ]
    places = [f"row {place}" for place in range(len(frame))]
    return _listing([str(name) for name in frame.columns], columns, places, None)


def ignoring(columns: Sequence[str]) -> list[str]:
    """Say which columns are ignored, if any are."""
    subject = "columns {} are" if len(columns) > 1 else "column {} is"
    return [f"The {subject.format(quoted(columns))} ignored."] if columns else []


def checked_names(role: str, cells: Sequence[str], places: Sequence[str]) -> list[str]:
    """Refuse 'Stroma' beside 'stroma', which would quietly be two classes or two patients."""
    _refuse_empty(role, cells, places)
    values = [" ".join(cell.split()) for cell in cells]  # a no-break space looks like any other
    spellings: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        simple = unicodedata.normalize("NFKC", value)
        usual = spellings.setdefault(simple.casefold() if len(simple) > 1 else simple, value)
        if unicodedata.normalize("NFC", usual) != unicodedata.normalize("NFC", value):
            raise DatasetError(
                f"{places[values.index(value)]}: the {role} {value!r} differs from "
                f"{usual!r} only in case or lettering; spell them alike, or name them apart"
            )
    return values


def _layer(cell: str, place: str) -> int:
    if not re.fullmatch(r"(\d{1,9}(\.0)?)?", cell):
        raise DatasetError(f"{place}: the mask's layer is {cell!r}, not a whole number")
    return int(float(cell or 0))


def _in_layer(label: int | str, layer: int) -> int | str:
    """A structure's name needs no layer."""
    return in_layer(label, layer) if isinstance(label, int) else label


def _refuse_empty(role: str, cells: Sequence[str], places: Sequence[str]) -> None:
    if not all(cells):
        raise DatasetError(f"{places[cells.index('')]}: the {role} is empty")


def _listing(
    header: list[str], columns: list[tuple[str, ...]], places: list[str], path: Path | None
) -> Listing:
    if not places:
        raise DatasetError(f"{path or 'the DataFrame'} lists no images")
    table: dict[str, tuple[str, ...]] = {}
    for number, (name, cells) in enumerate(zip(header, columns, strict=True), 1):
        if table.get(name, cells) != cells and header_score(["path", name]) > 2:
            raise DatasetError(
                f"{path or 'the DataFrame'}: there are {header.count(name)} columns named {name!r}"
            )
        if name or any(cells):
            table[name if name and name not in table else f"column {number}"] = cells
    return Listing(table, places, path)


def _is_same(cells: list[str], header: list[str]) -> bool:
    return list(map(plain, cells)) == list(map(plain, header))


def _lines(path: Path) -> list[str]:
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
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
    """Find the line that is most like a header; the separator is the one that shows it."""
    readings = [
        (header_score(cells := line.split(separator)), -number, len(cells), -rank)
        for number, line in enumerate(lines[:_LINES_ABOVE_HEADER])
        for rank, separator in enumerate(_SEPARATORS)
    ]
    score, above, _, rank = max(readings, default=(0, 0, 0, 0))
    if score:
        return -above, _SEPARATORS[-rank]
    first = lines[0].strip()[:80] if lines else ""
    raise DatasetError(
        f"{path}: no header row with a 'path' column (or 'image' or 'file'), such as "
        "'path,label'; " + (f"the file starts with {first!r}" if lines else "the file is empty")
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
