"""Turn mask files and arrays into boolean regions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import ImageError
from entrotex.io.reader import FilePath, check_finite, decode, naming
from entrotex.io.stored import Pixels, StoredImage

Mask = NDArray[np.bool_]

_FEW_LEVELS = 8  # soft edges and JPEG noise have more


def read_mask(path: FilePath, label: int | None = None) -> Mask:
    """Read a mask file.

    A file of black and one other value is inside wherever it is not black. One with soft edges
    or JPEG noise is cut at half of full scale. Transparent pixels are outside.

    Parameters
    ----------
    path : str or path-like
        Any file that `read_image` reads.
    label : int, optional
        The value, or the palette index, that is inside. A file of several labels needs it.

    Returns
    -------
    ndarray of bool, shape (H, W)
    """
    with naming(path):
        stored = decode(path)
        check_finite(stored.pixels)
        inside = _painted(stored) if label is None else _labelled(stored, label)
        return np.ascontiguousarray(stored.upright(inside))


def as_mask(mask: ArrayLike, label: int | None = None) -> Mask:
    """Give the region of a mask array: where it is non-zero, or equal to `label`."""
    values = np.asarray(mask)
    if values.ndim != 2 or values.dtype.kind not in "buif":
        raise ImageError(
            f"a mask must be a 2D array of numbers; got shape {values.shape} of {values.dtype}"
        )
    check_finite(values)
    return np.asarray(values != 0 if label is None else values == label)


def _labelled(stored: StoredImage, label: int) -> Mask:
    if stored.lossy:
        raise ImageError("JPEG compression changes label values; save masks of labels as PNG")
    values = stored.pixels if stored.indices is None else stored.indices
    if values.ndim == 3:
        if (values != values[..., :1]).any():
            raise ImageError("its labels are colours, not numbers; save it as grey or as a palette")
        values = values[..., 0]
    return np.asarray(values == label)


def _painted(stored: StoredImage) -> Mask:
    pixels = _over_black(stored)
    # Chained maxima are many times faster than a reduction along a short last axis.
    values = pixels if pixels.ndim == 2 else np.maximum.reduce(list(np.moveaxis(pixels, 2, 0)))
    top = float(values.max())
    bright = np.asarray(values > _full_scale(values, top, stored.lossy) / 2)
    if stored.lossy:
        return bright
    if pixels.ndim == 3:
        _refuse_several_colours(pixels, values, stored)
    others = (values != 0) & (values != top)
    if not others.any():
        return np.asarray(values != 0)
    if not bright.any() or _has_other_labels(values, others, top):
        raise _several_labels(values if stored.indices is None else stored.indices)
    return bright


def _over_black(stored: StoredImage) -> Pixels:
    pixels, alpha = stored.pixels, stored.alpha
    if alpha is None or alpha.min() == alpha.max() != 0:
        return pixels
    painted = pixels[alpha > 0]
    if (painted == painted[:1]).all():  # one colour, black too, on a transparent ground
        return alpha
    opaque = alpha > alpha.max() / 2
    return np.asarray(pixels * (opaque if pixels.ndim == 2 else opaque[..., None]))


def _full_scale(values: Pixels, top: float, lossy: bool) -> float:
    if values.dtype.kind == "f" and top <= 1 and not lossy:
        return 1
    return 255 if top <= 255 else 65535


def _flat(values: Pixels) -> Mask:
    """Mark pixels whose four neighbours equal them: labels have many, soft edges hardly any."""
    padded = np.pad(values, 1, mode="edge")
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    return np.asarray(np.logical_and.reduce([values == other for other in neighbours]))


def _has_other_labels(values: Pixels, others: Mask, top: float) -> bool:
    levels, counts = np.unique(values[others], return_counts=True)
    solid_levels, solid_counts = np.unique(values[others & _flat(values)], return_counts=True)
    areas = counts[np.searchsorted(levels, solid_levels)]
    # Near black and white, flat patches are mostly JPEG noise or scraps of the frame's border.
    is_plain_grey = (solid_levels > top / 8) & (solid_levels < top * 7 / 8)
    is_large = (4 * areas >= np.count_nonzero(values == top)) & (len(levels) <= _FEW_LEVELS)
    return bool(((4 * solid_counts >= areas) & (is_plain_grey | is_large)).any())


def _refuse_several_colours(pixels: Pixels, values: Pixels, stored: StoredImage) -> None:
    """Red and green regions are equally bright, so brightness alone would merge them."""
    if all(np.array_equal(pixels[..., k], values) for k in range(3)):
        return
    solid = np.logical_and.reduce([values > values.max() / 2, _flat(values)])
    lit_channels = pixels[solid] > values[solid][:, None] / 2
    if (lit_channels != lit_channels[:1]).any():
        if stored.indices is not None:
            raise _several_labels(stored.indices)
        raise ImageError("the mask holds regions of several colours; save one region a file")


def _several_labels(values: Pixels) -> ImageError:
    levels = np.unique(values)
    listed = ", ".join(f"{level:g}" for level in levels[:_FEW_LEVELS])
    more = ", ..." if len(levels) > _FEW_LEVELS else ""
    return ImageError(
        f"the mask holds several labels ({listed}{more}); "
        "name the one that is inside with --mask-label (mask_label= in Python)"
    )
