"""Turn mask files and arrays into boolean regions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import ImageError
from entrotex.images.colour import is_grey
from entrotex.io.reader import FilePath, decode, naming
from entrotex.io.stored import Pixels, StoredImage, upright
from entrotex.measures.inputs import check_finite

Mask = NDArray[np.bool_]

_FEW_LEVELS = 8  # soft edges and JPEG noise have more
_JPEG_NOISE = 32  # of 255: how far compression lifts black


def read_mask(path: FilePath, label: int | None = None) -> Mask:
    """Read a mask file.

    A file of black and one other value is inside wherever it is not black. One with soft edges
    or JPEG noise is cut half-way. Transparent pixels and a coloured ground are outside.

    Parameters
    ----------
    path : str or path-like
        Any file that `read_image` reads.
    label : int, optional
        The value, or the palette index, that is inside. A file of several labels needs it.

    Returns
    -------
    ndarray of bool, shape (H, W)
        All False only if the file is blank.

    Raises
    ------
    ImageError
        If the file does not settle which pixels are inside, or has labels but not `label`.
    """
    with naming(path):
        stored = decode(path)
        check_finite(stored.pixels)
        inside = painted(stored) if label is None else labelled(stored, label)
        return np.ascontiguousarray(upright(inside, stored.orientation))


def as_mask(mask: ArrayLike, label: int | None = None) -> Mask:
    """Give the region of a mask array: where it is non-zero, or equal to `label`."""
    values = np.ma.filled(np.asanyarray(mask), 0)
    if values.ndim != 2 or values.dtype.kind not in "buif":
        raise ImageError(
            f"a mask must be a 2D array of numbers; got shape {values.shape} of {values.dtype}"
        )
    check_finite(values)
    inside = np.asarray(values != 0 if label is None else values == label)
    if not inside.any() and values.any():
        raise ImageError(f"the mask has no label {label}, only {_listed(values)}")
    return inside


def labelled(stored: StoredImage, label: int) -> Mask:
    """Give one label's region in a decoded mask, not yet turned upright."""
    if stored.lossy:
        raise ImageError("JPEG compression changes label values; save masks of labels as PNG")
    values = stored.pixels if stored.numbers is None else stored.numbers
    if not is_grey(values):
        raise ImageError("its labels are colours, not numbers; save it as grey or as a palette")
    is_stretched = stored.palette is None and stored.numbers is not None
    if label == 255 and is_stretched and values.max() == 1:
        label = 1  # a 1-bit file shows its 1 as 255
    values, outside = values if values.ndim == 2 else values[..., 0], stored.outside
    inside = as_mask(np.where(outside, 0, values), label) & ~outside
    if label == 0 and not inside.any() and not outside.all():
        raise ImageError("the mask has the label 0 only where it is transparent")
    return inside


def painted(stored: StoredImage) -> Mask:
    """Give the one region of a decoded mask, not yet turned upright."""
    pixels = _over_black(stored)
    if pixels.ndim == 3:
        pixels = _without_ground(pixels, stored)
    values, grey = _brightness(pixels), is_grey(pixels)
    top = _paint_level(values) if stored.lossy else float(values.max())
    if stored.lossy and not top:
        return np.zeros(values.shape, dtype=bool)
    if not grey:
        _refuse_several_colours(pixels, values, top, stored)
    others = (values != 0) & (values != top)
    if not others.any():
        return np.asarray(values != 0)
    full: float = 1 if values.dtype.kind == "f" and top <= 1 else 255 if top <= 255 else 65535
    if not grey or (stored.lossy and top < 0.75 * full):
        full = top  # a dark paint is as full as a bright one
    inside = np.asarray(values > full / 2)
    if stored.lossy:
        if _has_plateaus(values, top):
            raise ImageError(
                "it holds several labels, which JPEG compression blurs; save it as PNG"
            )
    elif not inside.any() or _has_solid_labels(values, others, top) or _has_plateaus(values, top):
        raise _several_labels(values if stored.palette is None else stored.numbers)
    return inside


def _over_black(stored: StoredImage) -> Pixels:
    pixels, alpha, numbers = stored.pixels, stored.alpha, stored.numbers
    is_unseen = alpha is None and not pixels.any()  # as indices are, if saved without a palette
    if numbers is not None and (stored.negative or (is_unseen and not numbers.all())):
        pixels = numbers.astype(np.uint16)
    if alpha is None or alpha.min() == alpha.max() != 0:
        return pixels
    if not alpha.any() and (pixels != pixels[0, 0]).any():
        raise ImageError("the mask is not blank, but it is wholly transparent; remove its alpha")
    painted = pixels[alpha > 0]
    if (painted == painted[:1]).all():  # one colour, black too, on a transparent ground
        return alpha
    opaque = alpha > alpha.max() / 2
    return np.asarray(pixels * (opaque if pixels.ndim == 2 else opaque[..., None]))


def _brightness(pixels: Pixels) -> Pixels:
    # Chained maxima are many times faster than a reduction along a short last axis.
    return pixels if pixels.ndim == 2 else np.maximum.reduce(list(np.moveaxis(pixels, 2, 0)))


def _border(plane: Pixels) -> Pixels:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _without_ground(pixels: Pixels, stored: StoredImage) -> Pixels:
    """Give each pixel's distance from the ground, if that is a colour other than black.

    Such a ground holds most of the border, and is dark, white, or first in the palette.
    """
    palette = stored.palette
    if (palette is not None and not palette[0].any()) or stored.outside.any():
        return pixels
    white = 255 if pixels.dtype == np.uint8 else 1 if pixels.dtype.kind == "f" else 65535
    noise = _JPEG_NOISE * white / 255 if stored.lossy else 0
    ground = np.quantile(_border(pixels), 0.5, axis=0, method="lower")
    is_first = palette is not None and bool((ground == palette[0]).all())
    if _brightness(pixels).min() <= noise:
        if is_first:  # the numbers say one thing and the colours the other
            raise _several_labels(stored.numbers)
        return pixels
    if is_grey(pixels if palette is None else palette[None]):
        return pixels
    if not (is_first or ground.max() < white / 2 - noise / 2 or ground.min() >= white - noise):
        raise ImageError(
            "it has no black, and its colours do not tell the region from the ground; "
            "save it as white on black, or name a palette index with --mask-label"
        )
    return np.asarray(np.maximum(pixels, ground) - np.minimum(pixels, ground))


def _paint_level(values: Pixels) -> float:
    """Give the brightness that a JPEG's region was painted in, below the peaks of its ringing."""
    if values.min() == values.max() < _JPEG_NOISE:
        return 0
    level = max(np.median(values[values > values.max() / 2]), values[_flat(values)].max(initial=0))
    if level < _JPEG_NOISE:
        raise ImageError(
            f"the mask is not blank, but its values reach only {values.max()}, which JPEG "
            "compression does not keep apart from noise; save it as PNG, or as 0 and 255"
        )
    return float(level)


def _flat(values: Pixels) -> Mask:
    """Mark pixels whose four neighbours equal them: labels have many, soft edges hardly any."""
    padded = np.pad(values, 1, mode="edge")
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    return np.asarray(np.logical_and.reduce([values == other for other in neighbours]))


def _has_solid_labels(values: Pixels, others: Mask, top: float) -> bool:
    levels, counts = np.unique(values[others], return_counts=True)
    solid_levels, solid_counts = np.unique(values[others & _flat(values)], return_counts=True)
    areas = counts[np.searchsorted(levels, solid_levels)]
    # Near black and white, flat patches are mostly JPEG noise or scraps of the frame's border.
    is_plain_grey = (solid_levels > top / 8) & (solid_levels < top * 7 / 8)
    is_large = (4 * areas >= np.count_nonzero(values == top)) & (len(levels) <= _FEW_LEVELS)
    return bool(((4 * solid_counts >= areas) & (is_plain_grey | is_large)).any())


def _has_plateaus(values: Pixels, top: float) -> bool:
    """Find labels of any size. Unlike a soft edge, their grey has no brighter neighbour."""
    rows, cols = np.nonzero((values > top / 4) & (values < top * 3 / 4))
    padded, own = np.pad(values, 1), values[rows, cols]
    near = np.array([padded[rows + down, cols + right] for down, right in np.ndindex(3, 3)])
    is_dim = own < top * 0.55  # brighter peaks may be the ridges of thin soft lines
    peaks = np.count_nonzero((near <= own).all(axis=0) & is_dim | (near == own).all(axis=0))
    apart = np.count_nonzero(((near == own) | (near == 0)).all(axis=0))
    # Ringing has peaks too, but few beside the region that causes it.
    many = max(is_dim.sum() / 5, np.count_nonzero(values >= top * 3 / 4) / 5)
    return bool(peaks > many or apart > len(own) / 2)


def _refuse_several_colours(
    pixels: Pixels, values: Pixels, top: float, stored: StoredImage
) -> None:
    """Red and green regions are equally bright, so brightness alone would merge them."""
    solid = (values > top / 2) & (_flat(values) | (values == top))
    hues = pixels[solid] / values[solid][:, None].astype(np.float32)
    leeway, strays = (0.45, max(16, len(hues) / 100)) if stored.lossy else (0.25, 0)
    usual = np.quantile(hues, 0.5, axis=0, method="lower") if len(hues) else 0
    if (np.abs(hues - usual) > leeway).any(axis=1).sum() > strays:
        if stored.palette is not None:
            raise _several_labels(stored.numbers)
        raise ImageError("the mask holds regions of several colours; save one region a file")


def _several_labels(values: Pixels | None) -> ImageError:
    return ImageError(
        f"the mask holds several labels ({_listed(values)}); "
        "name the one that is inside with --mask-label (mask_label= in Python)"
    )


def _listed(values: Pixels | None) -> str:
    levels = np.unique(np.asarray(values))
    more = ", ..." if len(levels) > _FEW_LEVELS else ""
    return ", ".join(f"{level:g}" for level in levels[:_FEW_LEVELS].tolist()) + more
