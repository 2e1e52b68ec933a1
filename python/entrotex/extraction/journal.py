"""Where a long extraction keeps each finished image, so that it can resume after a kill."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError
from entrotex.extraction.measuring import Values

FORMAT_VERSION = 1


class Journal:
    """Rows of numbers by image, in an SQLite file.

    An entry is found only under the same settings, and while its files are unchanged.
    """

    def __init__(self, database: sqlite3.Connection, dataset: Dataset, settings: str) -> None:
        self._database = database
        self._dataset = dataset
        self._settings = hashlib.sha256(f"{FORMAT_VERSION} {settings}".encode()).digest()
        # Taken once, before the files are read: a file changed later never matches again.
        self._keys = [self._key(index) for index in range(len(dataset))]

    def finished(self) -> list[int]:
        """List the images that have an entry."""
        query = "SELECT 1 FROM images WHERE key = ?"
        return [
            i
            for i, key in enumerate(self._keys)
            if self._database.execute(query, (key,)).fetchone()
        ]

    def get(self, index: int) -> Values | None:
        """Give an image's rows, if it has an entry."""
        query = "SELECT width, numbers FROM images WHERE key = ?"
        entry = self._database.execute(query, (self._keys[index],)).fetchone()
        return None if entry is None else np.frombuffer(entry[1], "<f8").reshape(-1, entry[0])

    def add(self, index: int, rows: Values) -> None:
        """Keep an image's rows. They are safe once `commit` has run."""
        entry = self._keys[index], rows.shape[1], rows.astype("<f8").tobytes()
        self._database.execute("INSERT OR REPLACE INTO images VALUES (?, ?, ?)", entry)

    def commit(self) -> None:
        """Make what was added outlast the process."""
        self._database.commit()

    def clear(self) -> None:
        """Forget every entry."""
        self._database.execute("DELETE FROM images")

    def _key(self, index: int) -> bytes:
        key = hashlib.sha256(self._settings)
        masks = self._dataset.masks
        for source in (self._dataset.images[index], masks[index] if masks else None):
            if isinstance(source, str):
                key.update(json.dumps(_file_state(Path(source))).encode())
            elif source is not None:
                key.update(f"{source.dtype} {source.shape}".encode())
                key.update(np.ma.getdata(source).tobytes() + np.ma.getmaskarray(source).tobytes())
        if self._dataset.mask_labels:
            key.update(repr(self._dataset.mask_labels[index]).encode())
        return key.digest()[:16]


def journal_path(output: Path) -> Path:
    """Name the journal that stands beside an unfinished output."""
    return output.with_name(f".{output.name}.resume")


@contextmanager
def open_journal(output: Path, dataset: Dataset, settings: str) -> Iterator[Journal]:
    """Open or start the journal of `output`. It is deleted if the block succeeds."""
    path = journal_path(output)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(_connect(path)) as database:
            journal = Journal(database, dataset, settings)
            try:
                yield journal
            except BaseException:
                journal.commit()
                if not database.execute("SELECT 1 FROM images").fetchone():
                    database.close()
                    path.unlink()
                raise
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise EntrotexError(f"another run is writing {output}") from error
        raise EntrotexError(
            f"cannot keep progress in {path} ({error}); if it is damaged, delete it"
        ) from error
    path.unlink()


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=0)
    try:
        database.executescript(
            f"""PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE IF NOT EXISTS images (key BLOB PRIMARY KEY, width INT, numbers BLOB);"""
        )
    except sqlite3.Error:
        database.close()
        raise
    return database


def _file_state(path: Path) -> list[object]:
    try:
        status = path.stat()
    except OSError:
        return [str(path)]
    # The change time catches a file replaced by a copy that kept its modification time.
    return [str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
