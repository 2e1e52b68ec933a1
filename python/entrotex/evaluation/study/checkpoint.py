"""Finished work, stored under a digest of all that went into it.

Nothing is ever looked up by name or by place, so other images, settings or versions cannot
meet an old result: they ask for other keys.
"""

import hashlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import EntrotexError
from entrotex.evaluation.provenance import versions
from entrotex.plugins.function import FunctionFeature
from entrotex.plugins.spec import Spec, is_literal

FILE_NAME = "checkpoint.sqlite"
FORMAT_VERSION = 1

_COMMIT_SECONDS = 0.25


class Checkpoint:
    """Vectors of floats by key. SQLite keeps the file whole through a kill."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._waiting: list[tuple[bytes, bytes]] = []
        self._saved_at = time.monotonic()

    def get(self, key: bytes) -> NDArray[np.float64] | None:
        """Give the vector stored under `key`, or None."""
        row = self._connection.execute("SELECT value FROM work WHERE key = ?", (key,)).fetchone()
        return None if row is None else np.frombuffer(row[0], "<f8")

    def put(self, key: bytes, values: ArrayLike) -> None:
        """Store a vector. Those that come in quick succession are saved together."""
        self._waiting.append((key, np.asarray(values, "<f8").tobytes()))
        if time.monotonic() - self._saved_at > _COMMIT_SECONDS:
            self.save()

    def save(self) -> None:
        """Write what is waiting."""
        with self._connection:
            self._connection.executemany("REPLACE INTO work VALUES (?, ?)", self._waiting)
        self._waiting, self._saved_at = [], time.monotonic()


@contextmanager
def open_checkpoint(folder: Path | None) -> Iterator[Checkpoint]:
    """Open or start the checkpoint in `folder`; without one it lives in memory."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    path = ":memory:" if folder is None else (folder / FILE_NAME).absolute()
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > FORMAT_VERSION:
                raise EntrotexError(
                    f"{path} has format {found}, from a newer entrotex; upgrade, or delete it"
                )
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.execute("CREATE TABLE IF NOT EXISTS work (key BLOB PRIMARY KEY, value BLOB)")
            checkpoint = Checkpoint(connection)
            try:
                yield checkpoint
            finally:
                checkpoint.save()
    except sqlite3.Error as error:
        raise EntrotexError(
            f"cannot use the checkpoint {path}: {error}; if it is damaged, delete it to start "
            "the study anew"
        ) from error


def digest(*parts: bytes | str | NDArray[Any]) -> bytes:
    """Hash text, bytes and arrays, with their types, shapes and boundaries."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            mask = np.ma.getmaskarray(part).tobytes() if np.ma.isMaskedArray(part) else b""
            part = f"{part.dtype.str}{part.shape}".encode() + np.asarray(part).tobytes() + mask
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8))
        total.update(data)
    return total.digest()


def file_digest(path: str) -> bytes:
    """Hash a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def named_files(value: object) -> list[bytes]:
    """Hash each file that a parameter names, such as a rule file, which may be edited."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [content for item in value for content in named_files(item)]
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
        return [file_digest(os.fspath(value))]
    return []


def estimator_digest(estimator: Any) -> bytes:
    """Hash what an estimator will do: its parameters, their files, and its code or version."""
    own, files = _settings_digest(estimator), named_files(estimator.get_params())
    return digest(own, *files) if files else own


def _settings_digest(estimator: Any) -> bytes:
    kind, params = type(estimator), estimator.get_params(deep=False)
    if isinstance(estimator, FunctionFeature):
        return _code_digest((kind.function, params), [kind.function, *params.values()])
    if kind.__module__.startswith("entrotex.") and is_literal(params):
        return digest(repr(versions()), str(Spec(kind.__name__, dict(sorted(params.items())))))
    return _code_digest(estimator, [estimator, *estimator.get_params().values()])


def _code_digest(whole: Any, parts: list[Any]) -> bytes:
    """Hash a plugin with its source files, since it may be edited with no new version."""
    modules = {sys.modules.get(getattr(part, "__module__", "")) for part in parts}
    files = sorted(str(getattr(module, "__file__", "")) for module in modules)
    sources = [file_digest(file) for file in files if Path(file).is_file()]
    return digest(repr(versions()), cloudpickle.dumps(whole), *sources)
