"""Tables for users: the columns that name each sample, and CSV or Parquet files."""

import csv
import importlib.util
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._output import MARK, atomic_file, write_csv
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError, ParameterError
from entrotex.features.base import columns_of
from entrotex.images.sampling import Sampling
from entrotex.measures.inputs import Array, Floats
from entrotex.plugins.registry import list_features, make_feature

Block = tuple[dict[str, Array], Floats]
"""Some rows: the columns that name their samples, and their features."""

_ROW_GROUP_CELLS = 2**20
AXES = ("slice", "row", "col")
_KEY_COLUMNS = ("path", "mask", "region", "pixels", *AXES, *(f"spacing_{a}" for a in AXES), "label")
#: Goes before the name of a list's column if the table has one of its own by that name.
LIST_PREFIX = "list_"


def sample_columns(
    samples: Array, dataset: Dataset, sampling: Sampling, volumes: bool | None = None
) -> dict[str, Array]:
    """Name each sample by its ``path``, and by its first pixel or by its region and size."""
    volumes = bool(samples["is_volume"].any()) if volumes is None else volumes
    images, rows = np.unique(samples["image"], return_inverse=True)

    def each(name: Callable[[int], object]) -> Array:
        return np.array([str(name(index)) for index in images.tolist()], dtype=object)[rows]

    columns = {"path": each(dataset.name)}
    if sampling.tile:
        zoom = np.where(samples["zoom"], samples["zoom"], 1)  # to the file's own pixels
        origins = np.rint(samples["origin"] * zoom).astype(np.int64)
        return columns | dict(list(zip(AXES, origins.T, strict=True))[not volumes :])
    if dataset.masks:
        columns["mask"] = each(dataset.mask_name)
        if dataset.mask_labels:
            columns["region"] = each(dataset.mask_labels.__getitem__)
        columns["pixels"] = samples["pixels"]
    return columns


def check_format(path: Path) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise ParameterError(f"the table's name must end in .csv or .parquet; got {path}")
    if suffix == ".parquet" and importlib.util.find_spec("pyarrow") is None:
        raise EntrotexError("Parquet needs pyarrow: pip install pyarrow")


def carried_columns(dataset: Dataset) -> list[str]:
    """Give the names that a list's own columns may have in a table."""
    return [prefix + name for name in dataset.columns for prefix in ("", LIST_PREFIX)]


def is_feature_table(path: Path, names: Sequence[str], carried: Sequence[str] = ()) -> bool:
    """Tell a table that `write_table` wrote from a list of labels, which starts with ``path`` too.

    A CSV file has no room for a mark, so its columns must be features: `names`, or a plugin's.
    Before them may stand those `carried` over from a list.
    """
    try:
        header = (_parquet_header if path.suffix.lower() == ".parquet" else _csv_header)(path)
    except (OSError, ValueError, csv.Error):
        return False
    columns = list(itertools.dropwhile({*_KEY_COLUMNS, *carried}.__contains__, header))
    if header[:1] != ["path"] or not columns:
        return False
    others = {column.removeprefix("'") for column in columns} - {*names, MARK}
    # The descriptor's columns, and those of its context, are phrases.
    if any(column.startswith(("S_str", "share in view")) for column in columns):
        others = {column for column in others if " " not in column}
    for plugin in list_features():
        own = {column for column in others if f"{column}_".startswith(f"{plugin}_")}
        if own and _has_first_column(plugin, columns):
            others -= own
    return not others


def _has_first_column(plugin: str, columns: Sequence[str]) -> bool:
    """Tell a feature's columns from a user's that begin alike, such as ``texture_grade``."""
    try:
        first = columns_of(make_feature(plugin))[0].name.partition("_scale=")[0]
    except EntrotexError:  # it has no default for some parameter
        return False
    with_settings = re.compile(re.escape(first) + r"(_.*=.*|_[RGBHSV])?(#\d+)?")
    return any(map(with_settings.fullmatch, columns))


def write_table(path: Path, names: Sequence[str], blocks: Iterator[Block]) -> None:
    """Write one or more blocks, whose features have these names."""
    first = next(blocks)
    header, blocks = [*first[0], *names], itertools.chain([first], blocks)
    if path.suffix.lower() == ".parquet":
        _write_parquet(path, header, blocks)
        return
    rows = (
        zip(*(c.tolist() for c in keys.values()), values, strict=True) for keys, values in blocks
    )
    write_csv(path, header, itertools.chain.from_iterable(rows))


def _csv_header(path: Path) -> list[str]:
    """Give the header, unless the first row's last number is not written as ours are."""
    with path.open(encoding="utf-8", newline="") as file:
        header, row = itertools.islice(csv.reader(file), 2)
    last = "".join(row[-1:])
    return header if not last or repr(float(last)) == last else []


def _parquet_header(path: Path) -> list[str]:
    from pyarrow.parquet import read_schema

    with path.open("rb") as file:
        schema = read_schema(file)
    notes = schema.metadata or {}
    if b"pandas" in notes:  # saved again by its user
        return []
    return ["path", MARK] if notes.get(b"software") == MARK.encode() else list(schema.names)


def _write_parquet(path: Path, header: list[str], blocks: Iterator[Block]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def row_group(first: Block) -> Any:
        group = [first, *itertools.islice(blocks, min(2**14, _ROW_GROUP_CELLS // first[1].size))]
        keys = [np.concatenate([own[name] for own, _ in group]) for name in first[0]]
        features = np.concatenate([values for _, values in group]).T
        return pa.Table.from_arrays([*keys, *features], header, metadata={"software": MARK})

    groups = map(row_group, blocks)
    with (
        atomic_file(path) as temporary,
        temporary.open("wb") as file,
        ParquetWriter(file, (first := next(groups)).schema) as writer,
    ):
        for group in itertools.chain([first], groups):
            writer.write_table(group)
