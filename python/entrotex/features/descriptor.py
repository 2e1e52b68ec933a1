"""The tile descriptor as a feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex import _checks as check
from entrotex._threads import resolve_threads
from entrotex.errors import ImageError
from entrotex.features._grids import expand
from entrotex.features.base import Column, ImageFeature
from entrotex.features.kernel import Grid
from entrotex.images.colour import CHANNEL_NAMES, split_channels
from entrotex.images.image import Batch
from entrotex.measures.descriptor import Antecedent, Subset, antecedents, as_wavelet, describe
from entrotex.measures.inputs import Array, Floats


@dataclass(kw_only=True, repr=False, eq=False)
class TileDescriptor(ImageFeature):
    """Moments, edge densities and Rényi quantities of each channel, its wavelet bands and gradient.

    These are the 99 values, or 33 in grey, of Table 1 in "Application of Structural Entropy and
    Spatial Filling Factor in Colonoscopy Image Classification". A list for `color` or `wavelet`,
    or of subsets, gives the columns of every combination, each once. A volume is refused.

    In colour, columns 1-15 are of the channels, 16-75 of the bands LL, LH, HL and HH, and 76-99 of
    the gradient's magnitude, direction, x and y. In grey they are 1-5, 6-25 and 26-33.

    Parameters
    ----------
    color : {"hsv", "rgb", "grey"}
        The channels, on 0..1 for uint8 and uint16. Hue is a plain number.
    subset : str or sequence of int, optional
        ``"renyi"``, ``"reduced"``, ``"reduced_gradients"``, ``"table2"``, ``"table3"``,
        ``"table4"``, or the columns' numbers, counted from 1.
    wavelet : str or pywt.Wavelet
        Any discrete wavelet of PyWavelets. One level is taken.
    n_threads : int, optional
        By default, all cores.

    Examples
    --------
    >>> TileDescriptor(subset=[1, 10, 38]).get_feature_names_out().tolist()
    ['mean of H', 'S_str of H', 'edge density of LH of S']
    """

    uses_brightness = True

    color: Grid[str] = "hsv"
    subset: Grid[Subset] = None
    wavelet: Any = "haar"
    n_threads: int | None = None

    def columns(self) -> list[Column]:
        return self._plan()[0]

    def measure(self, batches: list[Batch]) -> Floats:
        threads, blocks = resolve_threads(self.n_threads), []
        for (color, _), (wavelet, wanted) in self._plan()[1].items():
            stacks = [_input(batch, color) for batch in batches]
            blocks.append(describe(stacks, color, wavelet, wanted, threads))
        return np.hstack(blocks)

    def _plan(self) -> tuple[list[Column], dict[tuple[str, str], tuple[Any, list[Antecedent]]]]:
        """Give the columns, and what one call of the kernel takes for each colour and wavelet."""
        # A list of numbers is one subset, and any other list is a grid of them.
        is_grid = check.is_sequence(self.subset) and any(
            isinstance(each, str) or check.is_sequence(each)
            for each in self.subset[:100]  # type: ignore[index]
        )
        subsets = self.subset if is_grid else [self.subset]
        columns, calls = {}, dict[tuple[str, str], tuple[Any, list[Antecedent]]]()
        for each in expand({"color": self.color, "wavelet": self.wavelet, "subset": subsets}, {}):
            color, wavelet = check.choice("color", each["color"], CHANNEL_NAMES), each["wavelet"]
            wavelet, channels = as_wavelet(wavelet), CHANNEL_NAMES[color]
            given = {"color": color, "wavelet": wavelet.name}
            setting = {key: given[key] for key in given if self._is_shown(key)}
            for value in antecedents(each["subset"], len(channels)):
                if (name := value.name(channels, wavelet.name)) not in columns:
                    columns[name] = Column(name, setting, None)
                    calls.setdefault((color, wavelet.name), (wavelet, []))[1].append(value)
        return list(columns.values()), calls

    def _is_shown(self, parameter: str) -> bool:
        value = getattr(self, parameter)
        return not (isinstance(value, str) and value == getattr(TileDescriptor, parameter))


def _input(batch: Batch, color: str) -> tuple[Array, int]:
    """Take the luma here; the kernel splits colour itself, since that is hot for small tiles."""
    if len(batch.shape) > 2:
        raise ImageError("tile_descriptor measures pictures, not volumes; give it the slices")
    if batch.channel_axis and color == "grey":
        luma = split_channels(batch, "grey")[0].pixels
        return luma / np.float64(np.nan_to_num(batch.white, nan=1)), 1
    return batch.pixels, 3 if batch.channel_axis else 1
