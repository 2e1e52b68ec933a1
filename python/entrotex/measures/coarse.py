"""Coarse-graining, for measures that do not do it themselves."""

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _kernels
from entrotex._threads import resolve_threads
from entrotex.errors import ImageError
from entrotex.measures.inputs import Floats, single
from entrotex.measures.parameters import MAX_SCALE, integer


def coarse_grain(
    image: ArrayLike, scale: int, *, mask: ArrayLike | None = None, n_threads: int | None = None
) -> Floats:
    """Average an image over blocks of `scale` × `scale` pixels, dropping the remainder.

    Parameters
    ----------
    image : (H, W) array-like
        A grey image.
    scale : int
        The side of a block.
    mask : (H, W) array-like, optional
        Non-zero inside the region. A block is inside only if all its pixels are.
    n_threads : int, optional
        By default, all cores.

    Returns
    -------
    (H // scale, W // scale) array of float64
        A masked array if there is a region.

    Examples
    --------
    >>> coarse_grain([[0, 2, 9], [4, 6, 9]], 2)
    array([[3.]])
    """
    stack, side = single(image, mask), integer("scale", scale, 1, MAX_SCALE)
    _, height, width = stack.pixels.shape
    if side > min(height, width):
        raise ImageError(
            f"the {height}×{width} image is too small for scale {side}; "
            f"the largest scale that fits is {min(height, width)}"
        )
    means = _kernels.coarse_grain(stack, side, resolve_threads(n_threads))
    return means if stack.inside is None else np.ma.masked_invalid(means)
