"""Read the slides of Hamamatsu, MIRAX, Leica, DICOM and others by region, through OpenSlide."""

import math
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._stamps import Stamp, file_stamp
from entrotex.errors import ImageError
from entrotex.images.geometry import rounded
from entrotex.images.layout import check_choice
from entrotex.images.slide import Read, Slide, blocks, check_sides
from entrotex.io.libraries import reading
from entrotex.measures.inputs import Array

_KIND = "this kind of slide"
#: OpenSlide does not say which tile failed, so a box with damage is read again in such squares.
_RETRY_SIDE = 256
#: A level that is not a whole number of times smaller is used if it has at most so many pixels.
_MOST_UNALIGNED_PIXELS = 4096 * 4096
_TRIAL = """
import sys, openslide
slide = openslide.OpenSlide(sys.argv[1])
corner = [int(slide.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy"]
for level in range(slide.level_count):
    slide.read_region(corner, level, (1, 1))
"""


@dataclass(frozen=True)
class VendorLevel:
    """One resolution of a slide, in colour or of one of red, green and blue."""

    path: Path
    #: The file's size and times, so that nothing remembered of it outlasts a change.
    stamp: Stamp
    number: int
    downsample: float
    channel: int | None
    #: The row and column of OpenSlide's level at which the scanned area starts.
    corner: tuple[int, ...]
    shape: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8)

    def read(self, origin: Sequence[int], shape: Sequence[int]) -> Read:
        """Decode a box. What was never scanned is transparent, and so outside the region."""
        damaged = []
        with reading(_KIND):
            rgba = self._try(origin, shape)
            if rgba is None:
                rgba = np.zeros((*shape, 4), np.uint8)
                for start, size, box in blocks(shape, _RETRY_SIDE):
                    row, col = np.add(origin, start).tolist()
                    square = self._try((row, col), size)
                    if square is None:
                        damaged.append(f"row {row} col {col} of level {self.number}")
                    else:
                        rgba[box] = square
        pixels = rgba[..., :3] if self.channel is None else rgba[..., self.channel]
        scanned = rgba[..., 3] > 0
        return np.ascontiguousarray(pixels), None if scanned.all() else scanned, damaged

    def _try(self, origin: Sequence[int], shape: Sequence[int]) -> Array | None:
        """Give red, green, blue and opacity, or None if a tile under the box is damaged."""
        from openslide import OpenSlideError

        # OpenSlide takes a place in pixels of the full level, and interpolates if it falls between
        # those of this one. The slide's own corner never does.
        first = np.add(self.corner, origin)
        start = first if self.downsample.is_integer() else np.zeros(2, int)
        above, left = (first - start).tolist()
        y, x = (start * int(self.downsample)).tolist()
        size = int(left + shape[1]), int(above + shape[0])
        try:
            picture = _opened(self.path, self.stamp).read_region((x, y), self.number, size)
        except OpenSlideError:
            _opened.cache_clear()  # after one error, a handle fails at everything
            return None
        return np.asarray(picture)[above:, left:]


def open_vendor_slide(path: Path, channel: int | None, time: int | None) -> Slide:
    """Read a slide's header."""
    path, stamp = path.absolute(), file_stamp(path)
    with reading(_KIND):
        from openslide import OpenSlideError, OpenSlideUnsupportedFormatError

        if _crashes_openslide(path, stamp):
            raise ImageError("its header is damaged, and crashes OpenSlide")
        try:
            slide = _opened(path, stamp)
        except OpenSlideUnsupportedFormatError:
            raise ImageError(
                "OpenSlide does not know it: it is damaged, lacks the files that belong beside it, "
                "or is no slide; convert other images to OME-TIFF"
            ) from None
        except OpenSlideError as error:
            raise ImageError(f"OpenSlide cannot read it ({error})") from None
        check_choice("time point", time, 1)
        check_choice("channel", channel, 3)
        corner, sides = _scanned_area(slide)
        check_sides(sides)
        levels = []
        for number, size in enumerate(slide.level_dimensions):
            downsample = slide.level_downsamples[number]
            if downsample.is_integer() or math.prod(size) <= _MOST_UNALIGNED_PIXELS:
                share = np.divide(size, slide.dimensions)[::-1]
                own_corner = tuple(np.rint(corner * share).astype(int).tolist())
                shape = tuple(np.rint(sides * share).clip(1).astype(int).tolist())
                shape += (3,) if channel is None else ()
                levels.append(
                    VendorLevel(path, stamp, number, downsample, channel, own_corner, shape)
                )
        microns = [float(slide.properties.get(f"openslide.mpp-{axis}", 0)) for axis in "yx"]
    is_stated = all(0 < length < np.inf for length in microns)
    return Slide(levels, rounded(np.divide(microns, 1000)) if is_stated else None)


def _scanned_area(slide: Any) -> tuple[Any, Any]:
    """Give the first pixel and the shape of what was scanned, from which QuPath counts too.

    To OpenSlide, a MIRAX or Leica slide is the whole glass.
    """
    width, height = slide.dimensions
    whole = {"y": 0, "x": 0, "height": height, "width": width}
    bounds = [int(slide.properties.get(f"openslide.bounds-{key}", whole[key])) for key in whole]
    return np.array(bounds[:2]), np.array(bounds[2:])


@cache
def _crashes_openslide(path: Path, stamp: Stamp) -> bool:
    """Try a slide in another process first, since a crash here would end the whole job.

    OpenSlide 4.0 crashes on a Leica header that lacks its objective, and on a vast tile.
    """
    trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL, path], capture_output=True)
    return trial.returncode not in (0, 1)  # 1 is an exception, which we can raise here too


@lru_cache(maxsize=4)  # opening reads the index of every tile; a handle serves any thread
def _opened(path: Path, stamp: Stamp) -> Any:
    from openslide import OpenSlide

    return OpenSlide(path)
