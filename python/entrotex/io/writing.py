"""Write maps and label images that lie over their source in a viewer of scans."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from entrotex._authorship import MARK
from entrotex._output import atomic_file
from entrotex.errors import ParameterError
from entrotex.images.geometry import Affine, Placement, plain_affine
from entrotex.images.image import Image
from entrotex.io.libraries import quiet_libraries
from entrotex.io.reader import FilePath
from entrotex.io.stored import Pixels
from entrotex.io.volumes import RAS_TO_LPS

SCAN_SUFFIXES = (".nii", ".nii.gz", ".nrrd")


def write_scan(
    path: FilePath,
    values: ArrayLike,
    like: Image,
    *,
    window: int | Sequence[int] = 1,
    step: int | Sequence[int] = 1,
) -> None:
    """Write values on a grid of windows over an image, each at its window's centre.

    Parameters
    ----------
    path : str or path-like
        Ends in .nii, .nii.gz or .nrrd. It is written whole or not at all.
    values : array
        One axis for each spatial axis of `like`, and optionally a last axis of columns, which
        become the components of a vector. Floats are kept at 32 bits, and integers whole.
    like : Image
        The source. If it has no placement, its first voxel is taken to lie at the origin.
    window, step : int or sequence of int, default=1
        In voxels, for all axes or for each. Window i starts at voxel ``i * step``. The defaults
        are the image's own grid, as for labels.
    """
    name, values, count = Path(path).name.lower(), np.asarray(values), len(like.shape)
    if not name.endswith(SCAN_SUFFIXES):
        raise ParameterError(f"a scan's name ends in .nii, .nii.gz or .nrrd; got {path}")
    if values.ndim not in (count, count + 1):
        raise ParameterError(f"values of shape {values.shape} are no grid over {like.shape}")
    window_, step_ = np.broadcast_to(window, count), np.broadcast_to(step, count)
    placement = like.placement or Placement(plain_affine(like.spacing))
    affine = placement.regridded((window_ - 1) / 2, step_).affine[:, [2, 1, 0, 3]]
    grid: Pixels = values.astype(_type_for(values), copy=False)
    grid = grid.reshape(*(1, *values.shape[:count])[-3:], -1)
    with quiet_libraries("writing a scan"), atomic_file(path) as temporary:
        if name.endswith(".nrrd"):
            _write_nrrd(temporary, grid, affine)
        else:
            _write_nifti(temporary, grid, affine, packed=name.endswith(".gz"))


def _type_for(values: Pixels) -> type:
    if values.dtype.kind == "f":
        return np.float32
    low, high = values.min(), values.max()
    types = (np.uint8, np.int16, np.int32)
    return next((t for t in types if np.iinfo(t).min <= low <= high <= np.iinfo(t).max), np.int64)


def _write_nifti(path: Path, grid: Pixels, affine: Affine, packed: bool) -> None:
    import nibabel

    is_vector = grid.shape[3] > 1
    data = grid.transpose(2, 1, 0, 3)[:, :, :, None] if is_vector else grid[..., 0].T
    scan = nibabel.Nifti1Image(data, RAS_TO_LPS @ affine, dtype=grid.dtype)
    scan.set_sform(scan.affine, "scanner")
    scan.set_qform(scan.affine, "scanner")
    scan.header.set_xyzt_units("mm")
    scan.header.set_intent("vector" if is_vector else "none")
    scan.header["descrip"] = MARK
    content = scan.to_bytes()
    path.write_bytes(gzip.compress(content, 1, mtime=0) if packed else content)


def _write_nrrd(path: Path, grid: Pixels, affine: Affine) -> None:
    import nrrd

    first = int(grid.shape[3] == 1)  # whether to drop the axis of columns
    header = {
        "space": "left-posterior-superior",
        "kinds": ["vector", "domain", "domain", "domain"][first:],
        "space directions": np.vstack([[np.nan] * 3, affine[:3, :3].T])[first:],
        "content": MARK,
        "space origin": affine[:3, 3],
    }
    data = grid[..., 0] if first else grid
    nrrd.write(str(path), data, header, compression_level=1, index_order="C")
