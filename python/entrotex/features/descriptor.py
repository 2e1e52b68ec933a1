"""The tile descriptor as a feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entrotex._threads import resolve_threads
from entrotex.features.base import Column, ImageFeature
from entrotex.features.batch import Batch
from entrotex.features.kernel import Grid
from entrotex.images.colour import CHANNEL_NAMES, stack_channels
from entrotex.measures import parameters as check
from entrotex.measures.descriptor import Antecedent, Subset, antecedents, as_wavelet, describe
from entrotex.measures.inputs import Array, Floats

_MAX_CHOICES = 128


class _Pass(NamedTuple):
    """One call of the kernel."""

    color: str
    wavelet: Any
    wanted: list[Antecedent]


@dataclass(kw_only=True, repr=False, eq=False)
class TileDescriptor(ImageFeature):
    """Moments, edge densities and Rényi quantities of each channel, its wavelet bands and gradient.

    These are the 99 antecedents of paper B, in the order of its Table 1, or 33 in grey. A list
    for `color` or `wavelet`, or of subsets, gives the columns of every combination, each once.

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
        return list(self._plan()[1].values())

    def measure_batch(self, batch: Batch) -> Floats:
        threads = resolve_threads(self.n_threads)
        return np.hstack(
            [
                describe([_input(stack, color) for stack in batch], color, wavelet, wanted, threads)
                for color, wavelet, wanted in self._plan()[0]
            ]
        )

    def _plan(self) -> tuple[list[_Pass], dict[str, Column]]:
        numbers = check.is_sequence(self.subset) and not any(
            isinstance(each, str) or check.is_sequence(each) for each in check.plain(self.subset)
        )
        subsets: Sequence[Any] = [self.subset] if numbers else _choices("subset", self.subset)
        wavelets = [as_wavelet(wavelet) for wavelet in _choices("wavelet", self.wavelet)]
        passes, columns = [], dict[str, Column]()
        for color in _choices("color", self.color):
            channels = CHANNEL_NAMES[check.choice("color", color, CHANNEL_NAMES)]
            chosen = [a for subset in subsets for a in antecedents(subset, len(channels))]
            for wavelet in wavelets:
                given = {"color": color, "wavelet": wavelet.name}
                setting = {key: given[key] for key in given if self._is_shown(key)}
                named = {a.name(channels, wavelet.name): a for a in chosen}
                new = {name: a for name, a in named.items() if name not in columns}
                columns |= {name: Column(name, setting, None) for name in new}
                passes.append(_Pass(color, wavelet, list(new.values())))
        return passes, columns

    def _is_shown(self, parameter: str) -> bool:
        value = getattr(self, parameter)
        return not (isinstance(value, str) and value == getattr(TileDescriptor, parameter))


def _choices(name: str, value: Any) -> Sequence[Any]:
    if not check.is_sequence(value):
        return [value]
    if not 0 < len(value) <= _MAX_CHOICES:
        raise check.refuse(name, value, f"a value or a list of 1 to {_MAX_CHOICES} values")
    return list(check.plain(value))


def _input(stack: Array, color: str) -> Array:
    """Take the luma here; the kernel splits colour itself, since that is hot for small tiles."""
    to_grey = color == "grey" and stack.ndim == 4
    return stack_channels(stack, "grey", unit=True)[0] if to_grey else stack
