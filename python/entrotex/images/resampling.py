"""Bring an image to another spacing, and narrow its region to a range of values.

Both follow the Image Biomarker Standardisation Initiative (Zwanenburg et al., Radiology 2020).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import ImageError, ParameterError
from entrotex.images.geometry import check_voxels
from entrotex.images.image import Image
from entrotex.measures.packing import bounding_box

Places = NDArray[np.float64]


def resample(
    image: Image,
    spacing: float | Sequence[float | None],
    *,
    cut_from: Image | None = None,
) -> Image:
    """Interpolate an image linearly to another spacing.

    An axis of n voxels gets ceil(n × old / new), and the two grids share their centre. Integer
    pixels are rounded to whole units. The region is interpolated too, and cut at 0.5.

    Parameters
    ----------
    image : Image
        A picture or a volume of known spacing. Do not crop it first: that moves the centre.
    spacing : float, or a sequence of float or None
        Millimetres, for all spatial axes or for each. None leaves an axis alone.
    cut_from : Image, optional
        The whole image, if this is a `cut` of it that has room round its region.

    Returns
    -------
    Image
        If it has a region, only the box round that, cut from the grid of the whole image.
        An image that has this spacing already is returned as it is.

    Examples
    --------
    >>> ramp = Image(np.array([[0, 40, 80]]), spacing=(1.0, 2.0))
    >>> resample(ramp, (None, 1)).pixels
    array([[ 0, 10, 30, 50, 70, 80]])
    """
    if image.spacing is None:
        raise ImageError(
            "its spacing is unknown, so it cannot be resampled; give it with --pixel-size MM "
            "(pixel_size= in Python), or give an entrotex.Image with a spacing"
        )
    target = _target(image.spacing, spacing)
    if target == tuple(image.spacing):
        return image
    steps, image = np.divide(target, image.spacing), image.whole()
    box = tuple(slice(0, size) for size in image.shape)
    if image.region is not None and (box := bounding_box(image.region) or ()) == ():
        raise ImageError("its region is empty")
    whole = image if cut_from is None else cut_from
    first = np.subtract(image.corner, whole.corner)[-len(box) :]
    spans = [(side.start + at, side.stop + at) for side, at in zip(box, first, strict=True)]
    places = [axis - at for axis, at in zip(_places(whole.shape, steps, spans), first, strict=True)]

    region = None
    if image.region is not None:
        region = np.empty([len(axis) for axis in places], bool)
        for k, plane in enumerate(_interpolated(image.region, places)):
            region[k] = plane >= 0.5 - 1e-9
        if (kept := bounding_box(region)) is None:
            raise ImageError(f"its region is too small to hold a voxel of {max(target):g} mm")
        region = region[kept].copy()
        places = [axis[side] for axis, side in zip(places, kept, strict=True)]

    shape = (*map(len, places), *image.pixels.shape[len(places) :])
    pixels = np.empty(shape, image.pixels.dtype)
    for k, plane in enumerate(_interpolated(image.pixels, places)):
        pixels[k] = plane if pixels.dtype.kind == "f" else np.rint(plane)
    if region is not None and pixels.dtype.kind == "f":
        _drop_spread_nan(image, box, pixels, region)
    placement = image.placement and image.placement.regridded([p[0] for p in places], steps)
    return Image(pixels, image.channel_axis, target, region, placement, layout=image.layout)


def keep_range(image: Image, low: float | None, high: float | None) -> Image:
    """Narrow a grey image's region to the values from `low` to `high`, both included.

    None leaves that end open. The pixels are not changed. Resample first, if at all.

    Examples
    --------
    >>> keep_range(Image(np.array([[-1000, 0, 400, 401]])), -500, 400).region
    array([[False,  True,  True, False]])
    """
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if not low <= high:
        raise ParameterError(f"a range goes from low to high; got {low:g} and {high:g}")
    if image.channel_axis is not None:
        raise ImageError("a range of values needs a grey image; choose a channel")
    region, image = np.zeros(image.shape, bool), image.whole()
    for k, plane in enumerate(image.pixels):  # so that no temporary is of the volume's size
        inside = True if image.region is None else image.region[k]
        if np.any(inside):
            region[k] = (plane >= low) & (plane <= high) & inside
    if not region.any():
        raise ImageError(f"no value in its region lies between {low:g} and {high:g}")
    return replace(image, region=region)


def _target(old: tuple[float, ...], new: float | Sequence[float | None]) -> tuple[float, ...]:
    wanted: list[Any] = list(np.ravel(np.array(new, object)))
    wanted *= len(old) if len(wanted) == 1 else 1
    if len(wanted) != len(old):
        raise ImageError(f"it has {len(old)} axes, but the spacing has {len(wanted)} numbers")
    if not all(length is None or 0 < length < math.inf for length in wanted):
        raise ParameterError(f"a spacing is a positive number of millimetres; got {new}")
    return tuple(float(length or kept) for length, kept in zip(wanted, old, strict=True))


def _places(shape: tuple[int, ...], steps: Places, box: list[tuple[int, int]]) -> list[Places]:
    """Give, for each axis, the old coordinates of the new voxels that the box can reach."""
    spans = []
    for size, step, (low, high) in zip(shape, steps, box, strict=True):
        count = max(1, math.ceil(min(size / step, 1e15) - 1e-6))
        start = (size - 1 - (count - 1) * step) / 2
        first = max(0, math.floor((low - 1 - start) / step))
        last = min(count - 1, math.ceil((high - start) / step))
        spans.append((start, step, first, last + 1))
    check_voxels(tuple(stop - first for _, _, first, stop in spans))
    return [start + step * np.arange(first, stop) for start, step, first, stop in spans]


def _interpolated(values: NDArray[Any], places: list[Places]) -> Iterator[Places]:
    """Yield the new grid along its first axis, interpolating one axis after another."""
    places = [axis.clip(0, size - 1) for axis, size in zip(places, values.shape, strict=False)]
    box = tuple(slice(math.floor(axis[0]), math.ceil(axis[-1]) + 1) for axis in places)
    values = values[box]
    places = [axis - side.start for axis, side in zip(places, box, strict=True)]
    for k in range(len(places[0])):
        plane = values
        for axis, at in enumerate([places[0][k : k + 1], *places[1:]]):
            before = (slice(None),) * axis
            below, above = (plane[*before, end(at).astype(int)] for end in (np.floor, np.ceil))
            share = (at % 1).reshape(-1, *[1] * (plane.ndim - axis - 1))
            with np.errstate(invalid="ignore"):
                plane = below + share * np.subtract(above, below, dtype=float)
        yield plane[0]


def _drop_spread_nan(
    image: Image, box: tuple[slice, ...], pixels: NDArray[Any], region: NDArray[np.bool_]
) -> None:
    """Keep NaN that lay outside the region out of it. NaN from inside stays, to be refused."""
    finite = np.isfinite(pixels).reshape(*region.shape, -1).all(axis=-1)
    if not finite.all() and np.ma.all(np.isfinite(image.masked()[box])):
        region &= finite
