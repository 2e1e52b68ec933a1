"""Write a feature table to CSV or Parquet, a few images at a time."""

import importlib.util
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from entrotex._output import atomic_file, write_csv
from entrotex.errors import EntrotexError, ParameterError
from entrotex.extraction.measuring import Values

Block = tuple[str, Values]
"""An image's path, and its rows: the whole-number columns first, then the features."""

_ROW_GROUP_CELLS = 2**20


def check_format(path: Path) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise ParameterError(f"the table's name must end in .csv or .parquet; got {path}")
    if suffix == ".parquet" and importlib.util.find_spec("pyarrow") is None:
        raise EntrotexError("Parquet needs pyarrow: pip install pyarrow")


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


def _write_parquet(
    path: Path, whole: Sequence[str], names: Sequence[str], blocks: Iterable[Block]
) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = [pa.string(), *[pa.int64()] * len(whole), *[pa.float64()] * len(names)]
    schema = pa.schema(zip(["path", *whole, *names], types, strict=True))
    with atomic_file(path) as temporary, ParquetWriter(temporary, schema) as writer:
        for group in _row_groups(blocks):
            paths = [name.encode(errors="backslashreplace") for name, rows in group for _ in rows]
            columns = np.concatenate([rows for _, rows in group]).T
            writer.write_table(pa.Table.from_arrays([paths, *columns], schema=schema))


def _row_groups(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    blocks = iter(blocks)
    for first in blocks:
        yield [first, *itertools.islice(blocks, min(2**14, _ROW_GROUP_CELLS // first[1].size))]
