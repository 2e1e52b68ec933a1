"""Tell from their names and cells what the columns of a list are for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from entrotex.datasets.folders import is_image_name
from entrotex.errors import DatasetError

Table = Mapping[str, Sequence[str]]
"""Each column's cells, under its header."""

NO_GROUPS = "none"
GROUP_WORDS = "group|patient|subject|subj|case|specimen|slide|video|participant|donor|animal"

_ID = "(id|uid|name|number|num|no|nr|code|index|idx)"
_FILE = "(file|filename|filepath|path|pathname|name|id|dir|folder)"
_PATH = (
    f"((image|img|picture|photo|scan|volume|frame|tile|patch|file)s?{_FILE}?"
    "|(full|rel|relative|abs|absolute)?path(name)?|fname)"
)
_MASK = f"(mask|roi|segmentation|seg|groundtruth|gt|annotation|labelmap|label)s?{_FILE}?"
_MASK_LABEL = f"region{_ID}?|(mask|region)(label|value)|labelvalue"
_MASK_LAYER = "(label|mask)(channel|layer)"  # pyradiomics' Label_channel
_LABEL = f"(label|class|classe|classlabel)s?{_ID}?"
_GROUP = f"(id)?({GROUP_WORDS})s?({_ID}|{_FILE})?|pid|patid|mrn"
# These mean other things too, so they count only where no plainer name is there.
_PERHAPS_LABEL = f"(diagnosis|category){_ID}?"
_PERHAPS_GROUP = (
    f"id|(sample|mouse|wsi|person){_ID}?|(lesion|study|series|sequence|exam)(instance)?u?id"
)


def plain(header: str) -> str:
    """Drop what people vary in a column's name: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


def header_score(cells: Sequence[str]) -> int:
    """Count the signs that a line is a list's header: 0 unless it names the images."""
    if not _named(cells, _PATH):
        return 0
    known = "|".join((_PATH, _MASK, _MASK_LABEL, _LABEL, _GROUP))
    return len(_named(cells, known)) + len(_named(cells, "paths?"))


def image_roles(table: Table, exists: Callable[[str], bool]) -> dict[str, str]:
    """Find the headers of the ``path`` column and, if there, the mask's columns.

    `exists` tells whether a cell names a file, which sets ``image_id`` apart from ``filename``.
    """
    if not (paths := _named(table, "paths?") or _named(table, _PATH)):
        raise DatasetError(
            f"there is no 'path' column, nor 'image' or 'file'; the columns are {quoted(table)}"
        )
    paths = (
        [name for name in paths if exists(_first(table[name]))]
        or [name for name in paths if is_image_name(_first(table[name]))][:1]
        or paths[:1]
    )
    roles = {"path": _only(table, paths, "path", tuple)}
    masks = _filled(table, "masks?") or [
        name
        for name in _filled(table, _MASK)
        if is_image_name(cell := _first(table[name]))
        or (plain(name).endswith(("path", "file", "dir", "folder")))
        or ("." in cell and not plain(name).startswith("label") and exists(cell))
    ]
    if masks:
        roles["mask"] = _only(table, masks, "mask", tuple)
        if values := _filled(table, _MASK_LABEL) or _pyradiomics_label(table, roles):
            roles["mask label"] = _only(table, values, "region", tuple)
        if layers := _filled(table, _MASK_LAYER):
            roles["mask layer"] = _only(table, layers, "layer", tuple)
    return roles


def label_column(table: Table) -> str | None:
    """Find the column of classes among those that have no other role."""
    if labels := _filled(table, "labels?") or _filled(table, _LABEL):
        by_name = sorted(labels, key=lambda name: _first(table[name]).isdecimal())
        return _only(table, by_name, "label", _partition)
    labels = [name for name in _named(table, _PERHAPS_LABEL) if all(table[name])]
    return labels[0] if len(labels) == 1 else None


def group_column(table: Table, wanted: str | None) -> str | None:
    """Find the column of groups: the one `wanted`, or else the one that its name shows."""
    if wanted is not None:
        found = [wanted] if wanted in table else [n for n in table if plain(n) == plain(wanted)]
        if len(found) != 1 and plain(wanted) != NO_GROUPS:
            raise DatasetError(
                f"there is no column {wanted!r} to group by; the columns are {quoted(table)}"
            )
        return found[0] if found else None
    names = _filled(table, _GROUP) or [
        name
        for name in _named(table, _PERHAPS_GROUP)
        if all(table[name]) and 1 < len(set(table[name])) < len(table[name])
    ]
    for name in _named(names, "groups?"):
        # A column that is plainly called so stands, unless it would split a patient.
        if all(_lies_within(table[other], table[name]) for other in names):
            return name
    if len({_partition(table[name]) for name in names}) > 1:
        raise DatasetError(
            f"the columns {quoted(names)} group the images differently; choose one with "
            "--group COLUMN (group= in Python), usually the one with the largest groups"
        )
    return names[0] if names else None


def quoted(names: Iterable[object]) -> str:
    """List names for a message, as in ``'a', 'b' and 'c'``."""
    *others, last = [repr(name) for name in names] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def _pyradiomics_label(table: Table, roles: dict[str, str]) -> list[str]:
    """Find the ``Label`` of a list ``ID,Image,Mask,Label``, which is a value in the mask."""
    image, mask = roles["path"], roles["mask"]
    if plain(image) != "image" or plain(mask) != "mask":
        return []
    files = list(zip(table[image], table[mask], strict=True))
    return [
        name
        for name in _filled(table, "label")
        if all(re.fullmatch(r"([1-9]\d*(\.0)?)?", cell) for cell in table[name])
        and (
            (image, mask, name) == ("Image", "Mask", "Label")
            or _named(table, f"id|{_MASK_LAYER}")
            or len(_filled(table, f"{_LABEL}|{_PERHAPS_LABEL}")) > 1
            or not _lies_within(files, table[name])
        )
    ]


def _only(
    table: Table, names: list[str], role: str, meaning: Callable[[Sequence[str]], object]
) -> str:
    if len({meaning(table[name]) for name in names}) > 1:
        raise DatasetError(
            f"the columns {quoted(names)} could each be the {role}, and they disagree; "
            f"name the right one, and no other, {role!r}"
        )
    return names[0]


def _named(headers: Iterable[str], pattern: str) -> list[str]:
    return [header for header in headers if re.fullmatch(pattern, plain(header))]


def _filled(table: Table, pattern: str) -> list[str]:
    """Find columns by name. One that is empty throughout is an unused part of a template."""
    return [name for name in _named(table, pattern) if any(table[name])]


def _first(cells: Sequence[str]) -> str:
    return next(filter(None, cells), "")


def _partition(cells: Sequence[str]) -> tuple[int, ...]:
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(cell, len(numbers)) for cell in cells)


def _lies_within(inner: Sequence[object], outer: Sequence[str]) -> bool:
    pairs = {pair for pair in zip(inner, outer, strict=True) if pair[0]}
    return len(pairs) == len({value for value, _ in pairs})
