"""Write maps and label images that lie over their source in a viewer of scans."""

import gzip
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entrotex._output import MARK, atomic_file
from entrotex.errors import ParameterError
from entrotex.images.geometry import Affine, Placement, plain_affine
from entrotex.images.image import Image
from entrotex.images.layout import Layout
from entrotex.io.libraries import quiet_libraries
from entrotex.io.reader import FilePath
from entrotex.io.stored import Pixels
from entrotex.io.volumes import RAS_TO_LPS, nifti_unit

SCAN_SUFFIXES = (".nii", ".nii.gz", ".nrrd")


def write_scan(
    path: FilePath,
    values: ArrayLike,
    like: Image,
    *,
    window: int | Sequence[int] = 1,
    step: int | Sequence[int] = 1,
    description: str = MARK,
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
        The source. The axes run as they do in its file, and from NIfTI to NIfTI the transforms keep
        their codes and unit. If it has no placement, its first voxel is taken to lie at the origin.
    window, step : int or sequence of int, default=1
        In voxels, for all axes or for each. Window i starts at voxel ``i * step``. The defaults
        are the image's own grid, as for labels.
    description : str, optional
        A few words for the file's header.
    """
    name, values, count = Path(path).name.lower(), np.asarray(values), len(like.shape)
    if not name.endswith(SCAN_SUFFIXES):
        raise ParameterError(f"a scan's name ends in .nii, .nii.gz or .nrrd; got {path}")
    if values.ndim not in (count, count + 1):
        raise ParameterError(f"values of shape {values.shape} are no grid over {like.shape}")
    window_, step_ = np.broadcast_to(window, count), np.broadcast_to(step, count)
    layout = like.layout or Layout()
    placement = like.placement or Placement(plain_affine(like.spacing))
    affine = placement.regridded((window_ - 1) / 2, step_).affine
    grid: Pixels = values.astype(_type_for(values), copy=False)
    grid = grid.reshape(*(1, *values.shape[:count])[-3:], -1)
    # Back to the order of the source's file, so that a program which ignores geometry is right too.
    affine = layout.turn.inverse().of_affine(affine, grid.shape[:3])[:, [2, 1, 0, 3]]
    grid = layout.turn.undo(grid)
    with quiet_libraries("writing a scan"), atomic_file(path) as temporary:
        if name.endswith(".nrrd"):
            _write_nrrd(temporary, grid, affine, description)
        else:
            content = _as_nifti(grid, affine, layout.nifti, description)
            is_packed = name.endswith(".gz")
            temporary.write_bytes(gzip.compress(content, 1, mtime=0) if is_packed else content)


def _type_for(values: Pixels) -> type:
    if values.dtype.kind == "f":
        return np.float32
    low, high = values.min(), values.max()
    types = (np.uint8, np.int16, np.int32)
    return next((t for t in types if np.iinfo(t).min <= low <= high <= np.iinfo(t).max), np.int64)


def _as_nifti(grid: Pixels, affine: Affine, source: Any, description: str) -> bytes:
    """Give a NIfTI file, in the spaces and the unit of the `source` header if there is one."""
    import nibabel

    is_vector = grid.shape[3] > 1
    data = grid.transpose(2, 1, 0, 3)[:, :, :, None] if is_vector else grid[..., 0].T
    scan = nibabel.Nifti1Image(data, None, dtype=grid.dtype)
    if source is None:
        scan.header.set_sform(RAS_TO_LPS @ affine, "scanner")
        scan.header.set_qform(RAS_TO_LPS @ affine, "scanner")
        scan.header.set_xyzt_units("mm")
    else:
        _place_like(scan.header, affine, source)
    scan.header.set_intent("vector" if is_vector else "none")
    scan.header["descrip"] = description
    return bytes(scan.to_bytes())


def _place_like(header: Any, affine: Affine, source: Any) -> None:
    """Give a header both of the source's transforms, moved to the grid that `affine` places."""
    header["xyzt_units"] = source["xyzt_units"] % 8  # the unit of space, without that of time
    unit = nifti_unit(source)
    header["pixdim"][1:4] = np.linalg.norm(affine[:3, :3], axis=0) / unit
    if source["sform_code"] <= 0 and source["qform_code"] <= 0:
        return
    form = source.get_sform() if source["sform_code"] > 0 else source.get_qform()
    in_own_unit = np.diag([1 / unit] * 3 + [1]) @ RAS_TO_LPS @ affine
    # From the new voxels to the source's. Rounded, it is exactly the identity on the same grid.
    to_source = (np.linalg.pinv(form) @ in_own_unit).round(7)
    if source["sform_code"] > 0:
        header.set_sform(form @ to_source, int(source["sform_code"]))
    if source["qform_code"] > 0:
        with suppress(ValueError):  # a damaged qform does no harm beside an sform
            header.set_qform(source.get_qform() @ to_source, int(source["qform_code"]))


def _write_nrrd(path: Path, grid: Pixels, affine: Affine, description: str) -> None:
    import nrrd

    first = int(grid.shape[3] == 1)  # whether to drop the axis of columns
    header = {
        "space": "left-posterior-superior",
        "kinds": ["vector", "domain", "domain", "domain"][first:],
        "space directions": np.vstack([[np.nan] * 3, affine[:3, :3].T])[first:],
        "content": description,
        "space origin": affine[:3, 3],
    }
    data = grid[..., 0] if first else grid
    nrrd.write(str(path), data, header, compression_level=1, index_order="C")
