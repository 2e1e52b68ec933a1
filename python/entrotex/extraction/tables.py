"""Write a feature table to CSV or Parquet, a few images at a time."""

import csv
import importlib.util
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from entrotex._authorship import MARK
from entrotex._output import atomic_file, write_csv
from entrotex.errors import EntrotexError, ParameterError
from entrotex.extraction.measuring import Values
from entrotex.plugins.registry import list_features

Block = tuple[str, Values]
"""An image's path, and its rows: the whole-number columns first, then the features."""

_ROW_GROUP_CELLS = 2**20
_KEY_COLUMNS = ("path", "mask", "region", "pixels", "slice", "row", "col", "label")


def check_format(path: Path) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise ParameterError(f"the table's name must end in .csv or .parquet; got {path}")
    if suffix == ".parquet" and importlib.util.find_spec("pyarrow") is None:
        raise EntrotexError("Parquet needs pyarrow: pip install pyarrow")


def is_feature_table(path: Path, names: Sequence[str]) -> bool:
    """Tell a table that `write_table` wrote from a list of labels, which starts with ``path`` too.

    A CSV file has no room for a mark, so its columns must be features: `names`, or a plugin's.
    """
    try:
        header = (_parquet_header if path.suffix.lower() == ".parquet" else _csv_header)(path)
    except (OSError, ValueError, csv.Error):
        return False
    columns = list(itertools.dropwhile(_KEY_COLUMNS.__contains__, header))
    plugin = re.compile(f"({'|'.join(map(re.escape, list_features()))})(_|$)")
    # The descriptor's columns, and those of its context, are phrases.
    has_phrases = any(column.startswith("S_str") for column in columns)
    others = {column.removeprefix("'") for column in columns} - {*names, MARK}
    return (
        header[:1] == ["path"]
        and bool(columns)
        and all(plugin.match(name) or (has_phrases and " " in name) for name in others)
    )


def write_table(
    path: Path, whole: Sequence[str], names: Sequence[str], blocks: Iterable[Block]
) -> None:
    """Write ``path``, the whole-number columns `whole` and the feature columns `names`."""
    if path.suffix.lower() == ".parquet":
        _write_parquet(path, whole, names, blocks)
        return
    rows = (
        [name, *map(int, row[: len(whole)]), row[len(whole) :]]
        for name, block in blocks
        for row in block
    )
    write_csv(path, ["path", *whole, *names], rows)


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


def _write_parquet(
    path: Path, whole: Sequence[str], names: Sequence[str], blocks: Iterable[Block]
) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = [pa.string(), *[pa.int64()] * len(whole), *[pa.float64()] * len(names)]
    schema = pa.schema(zip(["path", *whole, *names], types, strict=True), {"software": MARK})
    with (
        atomic_file(path) as temporary,
        temporary.open("wb") as file,
        ParquetWriter(file, schema) as writer,
    ):
        for group in _row_groups(blocks):
            paths = [name for name, rows in group for _ in rows]
            columns = np.concatenate([rows for _, rows in group]).T
            writer.write_table(pa.Table.from_arrays([paths, *columns], schema=schema))


def _row_groups(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    blocks = iter(blocks)
    for first in blocks:
        yield [first, *itertools.islice(blocks, min(2**14, _ROW_GROUP_CELLS // first[1].size))]
