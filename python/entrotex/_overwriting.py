"""Decide which files an output may replace.

A folder lists what was written into it, and a single file replaces only its own kind. With
`force` any file is replaced, but never one that the command reads.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from entrotex._output import FilePath, naming_failures, write_text
from entrotex._stamps import Stamp, file_stamp
from entrotex.errors import ParameterError

MANIFEST = ".entrotex-outputs.json"

#: The command that wrote a file, the file's name within its folder, and its SHA-256.
_Entry = tuple[str, str, str]


def check_file(
    path: FilePath, inputs: Iterable[FilePath], is_same_kind: Callable[[Path], bool], force: bool
) -> Path:
    """Refuse, before the work starts, a single file that cannot or may not be written."""
    path = Path(path)
    if path.is_dir():
        raise ParameterError(f"the output {path} is a folder; give the name of a file")
    if path.exists() and not path.is_file():
        raise ParameterError(f"the output {path} is a device or a pipe; give the name of a file")
    _check_writable(path, path.absolute().parents)
    _protect_inputs([path], inputs)
    if path.exists() and not (force or _is_empty(path) or is_same_kind(path)):
        raise _in_the_way(path)
    return path


class OutputFolder:
    """A folder into which a command writes several files, all or none.

    Parameters
    ----------
    path : path
    command : str
        Its earlier files are removed, unless they are written again or have been changed.
    force : bool
    """

    def __init__(self, path: FilePath, command: str, force: bool = False) -> None:
        self.path, self._command, self._force = Path(path), command, force
        self._digests: dict[tuple[Path, Stamp], str] = {}
        if self.path.exists() and not self.path.is_dir():
            raise ParameterError(f"the output {self.path} is a file; give the name of a folder")
        _check_writable(self.path, [self.path, *self.path.absolute().parents])

    def earlier(self) -> set[Path]:
        """Find the files that this command wrote here before, as they were written."""
        return {
            self.path / name
            for command, name, digest in self._listed()
            if command == self._command and self._digest(self.path / name) == digest
        }

    def check(self, names: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
        """Refuse, before the work starts, if a file of one of these names may not be replaced."""
        self._check({Path(name).as_posix(): None for name in names}, inputs)

    @contextmanager
    def writing(self, inputs: Collection[FilePath] = ()) -> Iterator[Path]:
        """Give a temporary folder, whose files move into this one if the block succeeds."""
        is_new = not self.path.exists()
        staging = self.path / f".entrotex-{secrets.token_hex(6)}"
        try:
            with naming_failures(staging, self.path):
                staging.mkdir(parents=True)
                yield staging
                self._move_in(staging, inputs)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):  # it has its files
                    self.path.rmdir()

    def _move_in(self, staging: Path, inputs: Collection[FilePath]) -> None:
        files = [file for file in staging.rglob("*") if file.is_file()]
        digests = {file.relative_to(staging).as_posix(): self._digest(file) for file in files}
        self._check(digests, inputs)
        stale = self.earlier() - {self.path / name for name in digests}
        old = self._listed()
        new = {(self._command, name, digest or "") for name, digest in digests.items()}
        self._list(old | new)  # so that each file is known, however far the moves get
        for name in digests:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)
        self._remove(stale, [*inputs, *(self.path / name for name in digests)])
        others = {entry for entry in old if entry[0] != self._command and entry[1] not in digests}
        self._list(others | new)

    def _check(self, digests: dict[str, str | None], inputs: Iterable[FilePath]) -> None:
        """Check the places of files, each with its new digest if it has been written."""
        taken = [name for name in digests if (self.path / name).exists()]
        _protect_inputs([self.path / name for name in taken], inputs)
        known = {(name, digest) for _, name, digest in self._listed()}
        for name in taken:
            path = self.path / name
            if not path.is_file():
                raise ParameterError(f"the output {path} is not a file; move or delete it")
            if self._force or _is_empty(path):
                continue
            digest = self._digest(path)
            if digest is None or not ((name, digest) in known or digest == digests[name]):
                raise _in_the_way(path)

    def _remove(self, stale: Collection[Path], keep: Iterable[FilePath]) -> None:
        """Delete files, and the folders that this leaves empty."""
        kept = set(map(_identity, keep if stale else ()))
        for file in stale:
            # The list is only a file, which could name any other.
            if _identity(file) not in kept and file.resolve().is_relative_to(self.path.resolve()):
                file.unlink(missing_ok=True)
                with suppress(OSError):  # the first folder that is not empty
                    for folder in file.relative_to(self.path).parents[:-1]:
                        (self.path / folder).rmdir()

    def _listed(self) -> set[_Entry]:
        """Read the list. If it is missing or damaged, no file is known, and so none is lost."""
        with suppress(OSError, ValueError, TypeError):
            entries = json.loads((self.path / MANIFEST).read_bytes())
            return {(str(command), str(name), str(digest)) for command, name, digest in entries}
        return set()

    def _list(self, entries: set[_Entry]) -> None:
        lines = ",\n".join(map(json.dumps, sorted(entries)))
        write_text(self.path / MANIFEST, f"[\n{lines}\n]\n")

    def _digest(self, path: Path) -> str | None:
        """Hash a file, once while it is unchanged; None if it cannot be read."""
        with suppress(OSError, ValueError):
            key = path, file_stamp(path)
            if key not in self._digests and path.is_file():
                with path.open("rb") as file:
                    self._digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
            return self._digests.get(key)
        return None


def _in_the_way(path: Path) -> ParameterError:
    return ParameterError(
        f"the output {path} would overwrite a file that entrotex did not write as such an output, "
        "or that was changed since; choose another name, or give --force (force=True in Python)"
    )


def _check_writable(path: Path, places: Iterable[Path]) -> None:
    home = next(place for place in places if place.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise ParameterError(f"cannot write {path}: {home} is not a folder that you may write to")


def _protect_inputs(outputs: Iterable[Path], inputs: Iterable[FilePath]) -> None:
    """Refuse outputs that are inputs under any name."""
    existing = {_identity(path): path for path in outputs}
    existing.pop(None, None)
    for source in inputs if existing else ():
        output = existing.get(_identity(source))
        if output is not None:
            raise ParameterError(
                f"the output {output} would overwrite the input {os.fspath(source)}; choose "
                "another name"
            )


def _is_empty(path: Path) -> bool:
    return path.stat().st_size == 0


def _identity(path: FilePath) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
