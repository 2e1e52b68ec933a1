"""What the axes of an array mean.

Each axis has a letter, as in OME and tifffile: Z, Y and X for slices, rows and columns, T for
time, C for separate channels, and S for the samples of one colour (red, green, blue, opacity).
"""

from collections.abc import Sequence
from typing import Any

from entrotex.errors import ImageError

SPATIAL = "ZYX"

_NAMES = {
    "Z": ("z", "slice", "plane", "depth"),
    "Y": ("y", "row", "height"),
    "X": ("x", "col", "column", "width"),
    "T": ("t", "time", "frame", "timepoint"),
    "C": ("c", "ch", "channel", "band", "wavelength", "marker"),
    "S": ("s", "rgb", "rgba", "color", "colour"),
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names}
_COLOUR_SAMPLES = (1, 3, 4)
#: An unnamed axis looks like channels if it is this short, and the others so many times longer.
_MOST_CHANNELS, _LEAST_RATIO = 8, 3


def letter_of(dimension: object) -> str | None:
    """Give the letter for the name of a dimension, such as ``"channels"``, if it is a usual one."""
    name = str(dimension).lower()
    return _LETTERS.get(name) or _LETTERS.get(name.removesuffix("s"))


def axes_of(array: Any, *, has_channel: bool = False) -> str:
    """Name an array's axes, from xarray's ``dims`` or else from its shape.

    With `has_channel` the caller has asked for a channel, so a short first axis holds them too.

    Examples
    --------
    >>> import numpy as np
    >>> [axes_of(np.zeros(shape)) for shape in [(20, 30, 3), (20, 30, 5), (5, 20, 30)]]
    ['YXS', 'YXC', 'ZYX']
    """
    shape = tuple(array.shape)
    letters = [letter_of(dimension) for dimension in getattr(array, "dims", ())]
    if not letters or (None in letters and not {"T", "C", "S"}.intersection(letters)):
        letters = _guess(shape, has_channel)
    if None in letters:
        letters = _with_spatial_axes(letters)
    axes = "".join(letter or "?" for letter in letters)
    is_image = "Y" in axes and "X" in axes and "?" not in axes
    if not is_image or len(set(axes.replace("S", "C"))) < len(axes):
        raise ImageError(
            f"an image must have shape (H, W), (H, W, 3) or, for a volume, (D, H, W), not {shape}"
        )
    return axes


def ends_in_channels(shape: Sequence[int]) -> bool:
    """Tell whether the last axis of a bare array is too short to be taken for its columns."""
    if len(shape) < 3:
        return False
    return shape[-1] in _COLOUR_SAMPLES or _is_short(shape[-1], shape[-3:-1])


def is_one_image(array: Any) -> bool:
    """Tell one image from a stack of images along the first axis."""
    dimensions = getattr(array, "dims", ())
    if dimensions and letter_of(dimensions[0]):
        return True
    shape = getattr(array, "shape", ())
    return len(shape) - ends_in_channels(shape) == 2


def _guess(shape: tuple[int, ...], has_channel: bool) -> list[str | None]:
    letters: list[str | None] = [None] * len(shape)
    if ends_in_channels(shape):
        letters[-1] = "S" if shape[-1] in _COLOUR_SAMPLES else "C"
    elif has_channel and len(shape) > 2 and _is_short(shape[0], shape[-2:]):
        letters[0] = "C"
    return letters


def _is_short(length: int, sides: Sequence[int]) -> bool:
    """Tell whether an axis is as short, beside a picture's sides, as one of channels."""
    return length <= _MOST_CHANNELS and _LEAST_RATIO * length <= min(sides)


def _with_spatial_axes(letters: list[str | None]) -> list[str | None]:
    """Take the axes that are neither time nor channels for slices, rows and columns, in order."""
    filled = list(letters)
    spatial = [place for place, letter in enumerate(letters) if letter not in ("T", "C", "S")]
    for place, letter in zip(reversed(spatial), reversed(SPATIAL), strict=False):
        filled[place] = letter
    return filled
