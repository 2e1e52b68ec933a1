"""Read the values of a mask's grid as whole labels, whatever they were stored as."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.colour import is_grey
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels

_MOST_LABELS = 65535
#: Floats with more distinct values than this are probabilities, not labels that were scaled.
_MOST_SCALED_LABELS = 255
_FEW_VALUES = 32


def as_labels(scan: StoredScan) -> StoredScan:
    """Give a mask whose planes hold labels: colours as 0xRRGGBB, and floats made whole."""

    @cache
    def rounding(channel: int, time: int) -> Callable[[Pixels], Pixels]:
        return _rounding_for(map(_finite, scan.planes(channel, time)))

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        for plane in scan.planes(channel, time):
            if plane.ndim == 3:
                yield plane[..., 0] if is_grey(plane) else plane.astype(np.int64) @ [65536, 256, 1]
            elif plane.dtype.kind != "f" or not plane.any():
                yield plane
            else:
                values = _finite(plane)
                is_whole = np.array_equal(values, np.rint(values))
                yield values if is_whole else rounding(channel, time)(values)

    return replace(scan, planes=planes)


def labels_in(planes: Iterable[Pixels]) -> list[int]:
    """List the labels in the planes of `as_labels`, in order and without the ground's 0."""
    found: set[float] = set()
    for plane in planes:
        found.update(np.unique(plane[plane != 0]).tolist())
        if len(found) > _MOST_LABELS or any(value % 1 for value in found):
            raise ImageError(f"its values are not whole labels, or over {_MOST_LABELS:,} of them")
    return sorted(map(int, found))


def _finite(plane: Pixels) -> Pixels:
    return np.nan_to_num(plane, posinf=0, neginf=0)


def _rounding_for(planes: Iterable[Pixels]) -> Callable[[Pixels], Pixels]:
    """Tell from all of a mask's values what its fractions mean."""
    values = np.empty(0)
    for plane in planes:
        values = np.union1d(values, plane)
        if len(values) > _MOST_SCALED_LABELS:
            return _cut_at_half
    whole = np.rint(values)
    # nibabel stores floats as integers with a slope, so that the label 1 comes back as 0.996.
    if np.abs(values - whole).max() < 0.25 and len(np.unique(whole)) == len(values) > 1:
        return np.rint
    if np.count_nonzero(values) == 1:
        return lambda plane: (plane != 0).view(np.uint8)
    if not whole.any() and len(values) <= _FEW_VALUES:
        raise ImageError(
            f"it is not blank, but its values reach only {values.max():.3g}, so they are neither "
            "labels nor probabilities over a half; save its labels as whole numbers"
        )
    return _cut_at_half


def _cut_at_half(plane: Pixels) -> Pixels:
    whole = np.rint(plane)
    is_near_whole = np.abs(plane - whole).max() <= 1e-3
    if not is_near_whole and not -0.5 < plane.min() <= plane.max() < 1.5:
        raise ImageError("its values are neither whole labels nor probabilities; is it the image?")
    return np.asarray(whole)
