"""What every reader of scans returns, and the one way from that to an `Image`.

Readers hand over a header and a stream of planes. So limits are judged before memory is taken,
and each plane goes straight to its place in the one array that is kept.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.colour import is_grey
from entrotex.images.geometry import (
    Affine,
    Placement,
    Turn,
    check_voxels,
    rounded,
    spacing_of,
    standard_turn,
    tilt_of,
)
from entrotex.images.image import Image
from entrotex.images.layout import Layout, check_choice, choose_plane
from entrotex.io.stored import Pixels, check_size

MAX_TILT = 0.25  # degrees; gantries tilt in steps of 0.5
REGRID = "resample it to an even, upright grid first, as dcm2niix and 3D Slicer can"
MILLIMETRES = {
    "m": 1e3,
    "meter": 1e3,
    "cm": 10,
    "mm": 1,
    "millimeter": 1,
    "millimeters": 1,
    "nm": 1e-6,
    "Å": 1e-7,
} | dict.fromkeys(("um", "µm", "μm", "\\u00B5m", "micron", "microns", "micrometer"), 1e-3)

_TYPES = (np.int16, np.int32, np.float32, np.float64)


@dataclass(frozen=True, eq=False)
class StoredScan:
    """A scan's header, and a way to its voxels.

    Attributes
    ----------
    shape : tuple of int
        Slices, rows and columns as stored. A picture has one slice.
    planes : callable
        Takes a channel and a time point, and yields each slice as (H, W) or (H, W, 3).
    affine : ndarray of shape (4, 4), optional
        Where the stored voxels lie.
    spacing : tuple of float, optional
        Millimetres, for a scan that has no affine.
    channels, times : int
        The lengths of the other axes. Red, green and blue count as one channel.
    upright : bool
        Whether it is a picture that viewers show as stored, whatever its affine says.
    in_order : bool
        Whether other programs would stack its slices in this order too.
    is_flat : bool
        Whether the file has two axes only, so that the affine's third is made up.
    notes : dict
        The 3D Slicer fields of a segmentation.
    padding : (float, float), optional
        The range of values that fill in round the field of view.
    links, to_qform
        As in `Placement`.
    nifti
        As in `Layout`.
    """

    shape: tuple[int, ...]
    planes: Callable[[int, int], Iterator[Pixels]]
    affine: Affine | None = None
    spacing: tuple[float, ...] | None = None
    channels: int = 1
    times: int = 1
    upright: bool = False
    in_order: bool = True
    is_flat: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    padding: tuple[float, float] | None = None
    links: frozenset[int] = frozenset()
    to_qform: Affine | None = None
    nifti: Any = None

    def __post_init__(self) -> None:
        check_voxels(self.shape)
        check_size(*self.shape[1:])

    @property
    def turn(self) -> Turn:
        if self.affine is None or self.upright:
            return Turn()
        return standard_turn(self.affine, self.shape)

    @property
    def image_spacing(self) -> tuple[float, ...] | None:
        """The spacing of the image that `to_image` gives."""
        spacing = self.spacing if self.affine is None else spacing_of(self.affine)
        if spacing is None:
            return None
        order = self.turn.order
        kept = rounded([spacing[axis] for axis in order[self.shape[order[0]] == 1 :]])
        return kept if all(0 < length < np.inf for length in kept) else None


def to_image(scan: StoredScan, channel: int | None, time: int | None) -> Image:
    """Read one channel and time point of a scan, in the standard orientation."""
    if scan.affine is not None and 1 not in scan.shape and tilt_of(scan.affine) > MAX_TILT:
        raise ImageError(f"its slices are tilted by {tilt_of(scan.affine):.1f}°; {REGRID}")
    turn = scan.turn
    layout = choose_plane((scan.times, scan.channels, *scan.shape), channel, time)
    planes = _planes(scan, layout, channel)
    pixels = _gathered(planes, tuple(scan.shape[axis] for axis in turn.order), turn)
    if pixels.ndim == 4 and all(map(is_grey, pixels)):
        pixels = pixels[..., 0].copy()
    placement = None
    if scan.affine is not None:
        as_stored = scan.in_order and turn == Turn()
        affine = turn.of_affine(scan.affine, scan.shape)
        placement = Placement(affine, as_stored, scan.links, scan.to_qform)
    region = _field_of_view(pixels, turn, *scan.padding) if scan.padding else None
    kept = 0 if len(pixels) == 1 else slice(None)
    return Image(
        pixels[kept],
        channel_axis=-1 if pixels.ndim == 4 else None,
        spacing=scan.image_spacing,
        region=None if region is None else region[kept],
        placement=placement,
        layout=replace(layout, turn=turn, nifti=scan.nifti),
    )


def rescaled(plane: Pixels, slope: float, intercept: float) -> Pixels:
    """Apply a file's linear map from stored numbers to real units, without rounding."""
    if (slope, intercept) == (1, 0):
        return plane
    if not np.isfinite([slope, intercept]).all() or slope == 0:
        raise ImageError("its rescale slope or intercept is damaged")
    if plane.dtype.kind in "iu" and plane.itemsize <= 2 and slope == 1 and intercept % 1 == 0:
        ends = int(plane.min()) + intercept, int(plane.max()) + intercept, intercept
        if max(map(abs, ends)) < 2**15:  # most CT, which so needs no wider copy
            return np.add(plane, int(intercept), dtype=np.int16, casting="unsafe")
    return np.asarray(plane.astype(np.float64) * slope + intercept)


def _planes(scan: StoredScan, layout: Layout, channel: int | None) -> Iterator[Pixels]:
    if scan.channels > 1:
        yield from scan.planes(layout.channel, layout.time)
        return
    for plane in scan.planes(0, layout.time):
        index = check_choice("channel", channel, 3 if plane.ndim == 3 else 1)
        yield plane if channel is None or plane.ndim == 2 else plane[..., index]


def _gathered(planes: Iterator[Pixels], shape: tuple[int, ...], turn: Turn) -> Pixels:
    """Gather planes in the narrowest type that loses nothing, so that formats agree on it."""
    first = next(planes)
    is_narrow = first.dtype.kind in "iu" and first.itemsize <= 2
    pixels = np.empty(shape + first.shape[2:], first.dtype.name if is_narrow else _TYPES[0])
    stored = turn.undo(pixels)
    for k, plane in zip(range(len(stored)), chain([first], planes), strict=True):
        if plane.shape != stored.shape[1:]:
            raise ImageError("its slices differ in size or in colour")
        if not _fits(plane, pixels.dtype):
            done = stored[:k]
            exact = (t for t in _TYPES if all(_fits(each, t) for each in chain([plane], done)))
            pixels = np.empty(pixels.shape, next(exact, np.float64))
            stored = turn.undo(pixels)
            stored[:k] = done
            del done, exact
        stored[k] = plane
    return pixels


def _field_of_view(pixels: Pixels, turn: Turn, low: float, high: float) -> Pixels | None:
    """Leave out the padding that all slices share. Away from the sides, its value is tissue's."""
    stored = turn.undo(pixels)
    padded = np.ones(stored.shape[1:], bool)
    for plane in stored:
        padded &= (low <= plane) & (plane <= high)
        if not padded.any():
            return None
    left, right = (np.logical_and.accumulate(padded[:, ::way], axis=1)[:, ::way] for way in (1, -1))
    inside = ~(left | right)
    return None if inside.all() else turn.apply(np.broadcast_to(inside, stored.shape))


def _fits(plane: Pixels, dtype: Any) -> bool:
    if np.can_cast(plane.dtype, dtype):
        return True
    return np.array_equal(plane.astype(dtype), plane, equal_nan=np.dtype(dtype).kind == "f")
