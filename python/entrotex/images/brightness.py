"""The range that an image's values are stored in, which features of brightness depend on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.errors import DatasetError, ImageError
from entrotex.io.stored import Pixels

# The nearest common mix-up, 12 bits against 16, is a factor of 16.
_DARKER, _BRIGHTER = 8, 4


@dataclass(frozen=True)
class Level:
    """An image's pixel type, the top of its range as features see it, and whether it is RGB."""

    dtype: str
    top: float
    colour: bool


def level_of(pixels: Pixels) -> Level:
    """Tell the range of an image. Only 8-bit files reliably use the range of their type."""
    dtype, colour = pixels.dtype.name, pixels.ndim == 3
    if dtype in ("uint8", "bool"):
        return Level(dtype, 1.0 if pixels.any() else 0.0, colour)
    peak = max(float(pixels.max()), -float(pixels.min()))
    return Level(dtype, peak / 65535 if dtype == "uint16" else peak, colour)


@dataclass(frozen=True)
class BrightnessRange:
    """The least and the greatest `Level.top` among a model's training images."""

    low: float
    high: float

    @classmethod
    def of(cls, levels: Sequence[Level], names: Sequence[str]) -> "BrightnessRange":
        """Take the range of a training set, which must not mix ways of storing brightness."""
        tops: dict[str, list[float]] = {}
        for level in levels:
            if level.top:
                tops.setdefault(level.dtype, []).append(level.top)
        usual = {dtype: float(np.median(values)) for dtype, values in tops.items()}
        if not usual:
            return cls(1.0, 1.0)
        ends = min(usual, key=usual.__getitem__), max(usual, key=usual.__getitem__)
        if usual[ends[1]] > _DARKER * usual[ends[0]]:
            dtypes = [level.dtype for level in levels]
            first, second = (f"{names[dtypes.index(end)]} ({end})" for end in ends)
            raise DatasetError(
                f"the images are stored in different ranges, as {first} and {second} are, and the "
                "features measure brightness; store them alike, or name features that do not"
            )
        return cls(min(map(min, tops.values())), max(map(max, tops.values())))

    def check(self, level: Level) -> None:
        """Refuse an image of another range. A black one is of any range."""
        if level.top and not self.low / _DARKER <= level.top <= self.high * _BRIGHTER:
            trained = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (self.low, self.high)))
            raise ImageError(
                f"its range is not the one that the model was trained on: as {level.dtype} it "
                f"reaches {level.top:.3g} of full scale, against {trained} in training. The model "
                "measures brightness, so store the image as the training images were"
            )
