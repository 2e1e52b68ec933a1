"""Finished work in an SQLite file, so that a long job resumes after a kill."""

import errno
import os
import sqlite3
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _kernels
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError, EntrotexWarning
from entrotex.extraction.failures import Failure
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.base import Column
from entrotex.measures.inputs import Floats

#: Raise it when values or keys change under one version number.
FORMAT_VERSION = 2

_SAVE_SECONDS = 0.25
_BLOB_BYTES = 2**26  # SQLite takes 10**9, and copies each
_JOINED_VALUES = 2**14
#: Follows an image's key in that of its samples.
_SAMPLES = b"samples"


class Cache:
    """Vectors of floats, each under a digest of all that went into it; see `keys`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._saved_at = database, time.monotonic()

    def places_of(self, keys: Sequence[bytes]) -> set[int]:
        """Number the keys that have an entry."""
        query, execute = "SELECT 1 FROM work WHERE key = ?", self._database.execute
        return {place for place, key in enumerate(keys) if execute(query, (key,)).fetchone()}

    def get(self, key: bytes) -> Floats | None:
        """Give the vector stored under `key`, or None."""
        query, blobs = "SELECT value FROM work WHERE key = ?", list[bytes]()
        while not blobs or len(blobs[-1]) == _BLOB_BYTES:
            if not (row := self._database.execute(query, (_nth(key, len(blobs)),)).fetchone()):
                break
            blobs.append(row[0])
        return np.frombuffer(b"".join(blobs), "<f8") if blobs else None

    def put(self, key: bytes, values: ArrayLike) -> None:
        """Store a vector. Those that come in quick succession are saved together."""
        data = np.ravel(np.asarray(values, "<f8")).view("u1")
        # The last blob is short, or even empty, which marks the end.
        for count, start in enumerate(range(0, len(data) + 1, _BLOB_BYTES)):
            entry = _nth(key, count), data[start : start + _BLOB_BYTES].tobytes()
            self._database.execute("REPLACE INTO work VALUES (?, ?)", entry)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Make what was stored outlast the process."""
        self._database.commit()
        self._saved_at = time.monotonic()

    def clear(self) -> None:
        """Forget every entry."""
        self._database.execute("DELETE FROM work")


@contextmanager
def open_cache(path: Path | None, *, keep: bool = True) -> Iterator[Cache]:
    """Open or start a cache, which no other run may then use. Without a path it is in memory.

    Unless `keep`, the file is deleted when the block succeeds, or if it has nothing to resume.
    """
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path.absolute() if path else ":memory:", timeout=0)) as opened:
            _prepare(opened, path)
            try:
                yield Cache(opened)
                opened.executescript("" if keep else "DELETE FROM work")
            finally:
                opened.commit()
                if path and not opened.execute("SELECT 1 FROM work").fetchone():
                    opened.close()
                    path.unlink()
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without its extended part
        if code == sqlite3.SQLITE_FULL:
            raise OSError(
                errno.ENOSPC, os.strerror(errno.ENOSPC), str(path and path.parent)
            ) from error
        if code == sqlite3.SQLITE_IOERR:
            raise EntrotexError(
                f"cannot write to {path and path.parent}; its disk or your quota may be full"
            ) from error
        if code == sqlite3.SQLITE_BUSY:
            raise EntrotexError(f"another run is writing {path} and its output") from error
        raise EntrotexError(
            f"cannot keep progress in {path} ({error}); if it is damaged, delete it"
        ) from error


def is_cache(path: Path) -> bool:
    """Tell whether a file is a cache: an SQLite file with our table, or with none yet."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(2**16)  # the first page holds the schema
        is_ours = b"CREATE TABLE work (key BLOB" in start or b"CREATE TABLE" not in start
        return start.startswith(b"SQLite format 3") and is_ours
    return False


def store(
    stream: Iterable[SampleTable | Failure],
    cache: Cache,
    key_of: Callable[[int, int], bytes],
    pack: Callable[[SampleTable], Floats] = attrgetter("values"),
) -> list[Failure]:
    """Keep each part's rows, as `pack` makes them, under ``key_of(image, part)``; give failures."""
    failures = []
    for part in stream:
        if isinstance(part, Failure):
            failures.append(part)
            continue
        packed, samples = pack(part), part.samples.view("<f8").reshape(len(part), -1)
        for rows in part.parts():
            key = key_of(int(part.image[rows[0]]), int(part.samples["part"][rows[0]]))
            cache.put(key + _SAMPLES, samples[rows[0] : rows[-1] + 1])
            cache.put(key, packed[rows[0] : rows[-1] + 1])
        cache.save()
    return failures


def recall(
    dataset: Dataset,
    cache: Cache,
    keys: Iterable[tuple[int, bytes]],
    columns: list[Column],
) -> Iterator[SampleTable]:
    """Give the stored tables of parts, each named by its image and key; small ones are joined."""
    images: list[int] = []
    samples: list[Floats] = []
    values: list[Floats] = []
    size, width = 0, len(columns)

    def joined() -> SampleTable:
        rows = np.concatenate(samples).view(SAMPLE)
        rows["image"] = np.repeat(images, list(map(len, values)))
        return SampleTable.of(np.concatenate(values), columns, rows, dataset.tile_classes)

    for index, key in keys:
        found, own = cache.get(key), cache.get(key + _SAMPLES)
        if found is None or own is None:
            continue
        images.append(index)
        samples.append(own)
        values.append(found.reshape(own.nbytes // SAMPLE.itemsize, width))
        size += found.size + own.size
        if size >= _JOINED_VALUES:
            yield joined()
            size, images, samples, values = 0, [], [], []
    if images:
        yield joined()


def _nth(key: bytes, count: int) -> bytes:
    return key + b"#%d" % count if count else key


def _prepare(database: sqlite3.Connection, path: Path | None) -> None:
    """Lock the file, and empty it if another version wrote it."""
    version = zlib.crc32(f"{FORMAT_VERSION} {_kernels.__version__} {SAMPLE}".encode()) >> 1
    (found,) = database.execute("PRAGMA user_version").fetchone()
    is_foreign = found not in (0, version)
    database.executescript(
        f"""PRAGMA locking_mode = EXCLUSIVE; BEGIN;
        PRAGMA user_version = {version};
        CREATE TABLE IF NOT EXISTS work (key BLOB PRIMARY KEY, value BLOB);
        {"DELETE FROM work;" if is_foreign else ""}
        COMMIT;"""
    )
    if is_foreign:
        message = f"{path} holds the work of another version of entrotex, so the run starts again"
        warnings.warn(message, EntrotexWarning, stacklevel=2)
