"""The zip archive that holds a model, and its limits."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from entrotex._output import atomic_file
from entrotex.errors import ModelError

FORMAT_NAME = "entrotex-model"
FORMAT_VERSION = 2
MANIFEST = "model.json"
CLASSIFIER = "classifier.skops"
TABLE_ARRAYS = ("values", "labels", "unit", "image", "row", "col", "digest")

MAX_BYTES = 2**32
MAX_MANIFEST_BYTES = 2**26
_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 2**26


def versions() -> dict[str, str]:
    """Give the versions of what defines a fitted classifier's inner state."""
    return {name: version(name) for name in ("entrotex", "scikit-learn", "skops")}


def feature_member(place: int) -> str:
    """Name the member that holds what a feature has learned."""
    return f"feature-{place}.skops"


def write_archive(
    path: Path,
    manifest: Mapping[str, Any],
    table: Mapping[str, NDArray[Any]],
    states: Mapping[str, bytes],
) -> None:
    """Write a model's parts atomically."""
    text = json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION, **manifest}, indent=1)
    size = sum(array.nbytes for array in table.values()) + sum(map(len, states.values()))
    if size + len(text) + 2**12 > MAX_BYTES or len(text) > MAX_MANIFEST_BYTES:
        raise ModelError(f"the model is over the limit of {MAX_BYTES // 2**30} GB")
    with atomic_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, state in states.items():
            archive.writestr(zipfile.ZipInfo(name), state, zipfile.ZIP_DEFLATED, 1)
        for name, array in table.items():
            with archive.open(zipfile.ZipInfo(f"table/{name}.npy"), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def is_model_file(path: Path) -> bool:
    """Tell whether a file is a model, of any version."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {MANIFEST, "table/values.npy"} <= set(archive.namelist())
    return False


def read_manifest(archive: zipfile.ZipFile, file_size: int) -> dict[str, Any]:
    """Check the archive's sizes and format, and give its settings."""
    size = sum(member.file_size for member in archive.infolist())
    limit = min(MAX_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * file_size))
    if size > limit:
        raise ModelError(f"it would unpack to {size:,} bytes, over the limit of {limit:,}")
    if MANIFEST not in archive.namelist():
        raise ModelError(f"not an entrotex model: it has no {MANIFEST}")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ModelError(f"its {MANIFEST} is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
    manifest = json.loads(read_member(archive, MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT_NAME:
        raise ModelError("not an entrotex model")
    if manifest["version"] > FORMAT_VERSION:
        raise ModelError(
            f"it has format version {manifest['version']}, newer than the {FORMAT_VERSION} that "
            "this entrotex reads; upgrade entrotex"
        )
    return manifest


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member, checking its checksum, and unpacking no more than it declares."""
    with _opened(archive, name) as file:
        return file.read(archive.getinfo(name).file_size + 1)


def read_table(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    """Read the arrays of the training table."""
    return {
        name: _array(archive, f"table/{name}.npy")
        for name in TABLE_ARRAYS
        if name != "digest" or "table/digest.npy" in archive.namelist()  # version 1 has none
    }


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Read straight into the array, as a table of tiles is hundreds of megabytes."""
    with _opened(archive, name) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # the checksum is tested at the end
            raise ValueError(f"{name} is longer than its array")
    return array


def _opened(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in an unknown way")
    return archive.open(name)
