"""A slide's mask, which is drawn or enlarged only for the box that is asked for."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.arrays import open_array
from entrotex.images.image import Image, dimensions
from entrotex.images.slide import Level, Slide, blocks
from entrotex.io import open_image, open_mask
from entrotex.io.geojson import is_geojson, read_annotations
from entrotex.io.opening import as_slide
from entrotex.io.reader import naming
from entrotex.measures.inputs import Array, Floats

#: Gives, for a box's first pixel and its shape, each pixel's label, counted from 1; 0 for none.
Labels = Callable[[Sequence[int], Sequence[int]], Array]

_MOST_PIXELS = 2**26


def slide_labels(mask: Any, slide: Slide, labels: Sequence[Any]) -> Labels:
    """Lay annotations on a slide, or a mask of its proportions and of any size.

    `labels` are the mask's regions in the order of their codes; False stands for one that it lacks.
    """
    full = slide.levels[0].shape[:2]
    wanted = {code: label for code, label in enumerate(labels, 1) if label is not False}

    def centres(origin: Sequence[int], shape: Sequence[int]) -> list[Floats]:
        axes = zip(origin, shape, slide.zoom, strict=True)
        return [(np.arange(length) + first + 0.5) * zoom for first, length, zoom in axes]

    if is_geojson(mask):
        with naming(mask):
            drawn = read_annotations(Path(mask))
            codes = {name: code for code, label in wanted.items() for name in drawn.codes(label)}
            drawn = drawn.on(slide)
            drawn.check_fit(full, mask)
        return lambda origin, shape: drawn.draw(codes, *centres(origin, shape))

    mask = in_memory(mask)
    size = (open_image(mask) if isinstance(mask, str) else open_array(mask)).shape
    if len(size) != 2 or abs(size[0] * full[1] - size[1] * full[0]) > 1.5 * max(full):
        raise ImageError(
            f"the mask is {dimensions(size)} but the slide is {dimensions(full)}; it may be "
            "smaller, but must have the slide's proportions"
        )
    grid = np.zeros(size, np.min_scalar_type(len(labels)))
    for code, label in wanted.items():
        grid[open_mask(mask, Image(grid), label)] = code

    def nearest(origin: Sequence[int], shape: Sequence[int]) -> Array:
        axes = zip(centres(origin, shape), size, full, strict=True)
        rows, cols = (np.minimum(at * own / whole, own - 1).astype(int) for at, own, whole in axes)
        return np.asarray(grid[rows[:, None], cols])

    return nearest


def in_memory(mask: Any) -> Any:
    """Thin out a mask that is itself a slide, and give any other as it is."""
    slide = as_slide(mask, None, None) if isinstance(mask, str) and not is_geojson(mask) else mask
    if isinstance(slide, Slide) and (slide.levels[1:] or math.prod(slide.shape) > _MOST_PIXELS):
        return _thinned(slide.levels[0])
    return mask


@lru_cache(maxsize=1)
def _thinned(level: Level) -> Image:
    """Take every nth pixel of the full level: the others may be averages, which are no labels."""
    slide = Slide([level])
    step = math.ceil(math.sqrt(math.prod(slide.shape) / _MOST_PIXELS))
    pixels = np.empty([-(-side // step) for side in slide.shape] + [*level.shape[2:]], level.dtype)
    for origin, shape, _ in blocks(slide.shape, 2048 // step * step):
        some = slide.part(origin, shape).pixels[::step, ::step]
        pixels[origin[0] // step :, origin[1] // step :][: len(some), : some.shape[1]] = some
    return Image(pixels, slide.channel_axis)
