"""Small pictures of samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import binary_dilation

from entrotex.plots.maps import TINT, for_display


def outlined(
    pixels: NDArray[Any],
    region: NDArray[np.bool_] | None,
    side: int,
    truth: NDArray[np.bool_] | None = None,
) -> NDArray[np.uint8]:
    """Give an RGB picture whose longer side is `side`, with a line just outside the region.

    A `truth` to compare the region with gets a white line.
    """
    zoom = side / max(pixels.shape[:2])
    size = max(1, round(pixels.shape[1] * zoom)), max(1, round(pixels.shape[0] * zoom))
    # Small samples keep their pixels square, so that no smoothing passes for texture.
    how = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BOX
    shown = Image.fromarray(for_display(pixels).astype(np.uint8)).resize(size, how)
    picture = np.array(shown.convert("RGB"))
    for mask, colour in ((truth, 255), (region, TINT)):
        if mask is not None:
            inside = np.array(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
            picture[binary_dilation(inside, iterations=2) & ~inside] = colour
    return picture
