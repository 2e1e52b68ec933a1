"""Coarse-graining, for measures that do not do it themselves."""

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _kernels
from entrotex._checks import MAX_SCALE, flag, integer
from entrotex._threads import resolve_threads
from entrotex.errors import ImageError
from entrotex.measures.inputs import Floats, ImageLike, check_size, single
from entrotex.measures.packing import pack_regions


def coarse_grain(
    image: ImageLike,
    scale: int,
    *,
    planar: bool = False,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Floats:
    """Average an image over blocks of `scale` pixels a side, dropping the remainder.

    Parameters
    ----------
    image : (H, W) or (D, H, W) array-like, or Image
        A grey picture or volume.
    scale : int
        The side of a block.
    planar : bool
        In a volume, keep the blocks within slices.
    mask : array-like of the image's shape, optional
        Non-zero inside the region. A block is inside only if all its pixels are.
    n_threads : int, optional
        By default, all cores.

    Returns
    -------
    array of float64, with each side that the blocks span divided by `scale`
        A masked array if there is a region.

    Examples
    --------
    >>> coarse_grain([[0, 2, 9], [4, 6, 9]], 2)
    array([[3.]])
    """
    stack, side = single(image, mask), integer("scale", scale, 1, MAX_SCALE)
    shape = stack.pixels.shape[1:]
    block = np.array([1 if flag("planar", planar) else side, side, side][-len(shape) :])
    if (block > shape).any():
        fitting = np.compress(block == side, shape).min()
        raise ImageError(
            f"the {'×'.join(map(str, shape))} image is too small for scale {side}; "
            f"the largest scale that fits is {fitting}"
        )
    check_size(*(shape // block).tolist())
    (part,) = pack_regions(stack, 0)
    means = _kernels.coarse_grain(part, side, bool(planar), resolve_threads(n_threads))
    means = means.reshape(means.shape[-len(shape) :])
    if stack.inside is None:
        return means
    whole, starts = (
        np.full(shape // block, np.nan),
        -(-np.array(part.corner[-len(shape) :]) // block),
    )
    whole[tuple(map(slice, starts, starts + means.shape))] = means
    return np.ma.masked_invalid(whole, copy=False)
