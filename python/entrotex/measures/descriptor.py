"""The tile descriptor of paper B: statistics of each channel, its wavelet bands and gradient."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from entrotex import _checks as check
from entrotex import _kernels
from entrotex.errors import ParameterError
from entrotex.measures.inputs import Array, Floats, Stack, white_of
from entrotex.measures.packing import pack

Subset: TypeAlias = str | Sequence[int] | None

_REDUCED = (2, 3, 5, 10, 11, 12, 13, 22, 23, 24, 37, 38, 39, 52, 53, 54, 62, 64, 68, 69, 72)
# fmt: off
#: Numbers in the paper's Table 1, from 1.
SUBSETS: dict[str, tuple[int, ...]] = {
    "all": tuple(range(1, 100)),
    "renyi": tuple(first + i for first in (10, 25, 40, 55, 70) for i in range(6)),
    "reduced": _REDUCED,
    "reduced_gradients": (*_REDUCED, 77, 79),
    "table2": (4, 12, 13, 19, 27, 28, 29, 31, 32, 34, 35, 36, 43, 44, 45, 48, 49, 51, 61, 63, 64,
               72, 73, 74, 75, 78, 79, 80, 82, 84, 85, 91, 94, 97, 99),
    "table3": (12, 28, 36, 44, 45, 49, 74, 75, 78, 79, 80, 91, 99),
    "table4": (2, 3, 5, 10, 11, 12, 13, 17, 18, 20, 25, 26, 27, 28, 37, 38, 39, 52, 53, 54, 62, 63,
               64, 68, 69, 72, 73, 77, 79, 83, 85, 86, 89, 91, 95, 97),
}
# fmt: on

# The kernel's values for one channel, in the groups that Table 1 repeats for each channel.
_MOMENTS = ("mean", "deviation")
_BANDS = ("LL of ", "LH of ", "HL of ", "HH of ")
_GROUPS = [
    *(
        [f"{statistic} of {band}" for statistic in statistics]
        for band in ("", *_BANDS)
        for statistics in (_MOMENTS, ("edge density",), ("S_str", "ln q"))
    ),
    *(
        [f"{statistic} of gradient {part} of " for statistic in _MOMENTS]
        for part in ("magnitude", "direction", "x", "y")
    ),
]
_PREFIXES = [prefix for group in _GROUPS for prefix in group]


class Antecedent(NamedTuple):
    """One value of the descriptor: which statistic, of which channel."""

    statistic: int
    channel: int

    def name(self, channel_names: Sequence[str], wavelet: str) -> str:
        """Return a name such as "S_str of LL of H"; a wavelet other than Haar's is named too."""
        name = _PREFIXES[self.statistic] + channel_names[self.channel]
        of_band = any(band in name for band in _BANDS)
        return f"{name} ({wavelet})" if of_band and wavelet != "haar" else name


@cache
def _table(channels: int) -> list[Antecedent]:
    return [
        Antecedent(_PREFIXES.index(prefix), channel)
        for group in _GROUPS
        for channel in range(channels)
        for prefix in group
    ]


def antecedents(subset: Subset, channels: int) -> list[Antecedent]:
    """Return what a subset stands for, with one channel or three.

    On one channel a named subset keeps each statistic that it has of any channel.
    """
    table = _table(channels)
    if subset is None:
        return table
    if not check.is_sequence(subset):
        if not isinstance(subset, str):
            raise check.refuse("subset", subset, "a name or a list of numbers")
        named = [_table(3)[n - 1] for n in SUBSETS[check.choice("subset", subset, SUBSETS)]]
        statistics = {antecedent.statistic for antecedent in named}
        return named if channels == 3 else [a for a in table if a.statistic in statistics]
    numbers = [check.integer("each of subset", n, 1, len(table)) for n in check.plain(subset)]
    if not numbers or len(set(numbers)) < len(numbers):
        raise check.refuse("subset", subset, "one or more different numbers")
    return [table[number - 1] for number in numbers]


def as_wavelet(wavelet: object) -> Any:
    """Return a PyWavelets wavelet, given one or its name."""
    import pywt

    if isinstance(wavelet, str) and wavelet.lower() in pywt.wavelist(kind="discrete"):
        wavelet = pywt.Wavelet(wavelet)
    if not isinstance(wavelet, pywt.Wavelet):
        raise ParameterError(
            "wavelet must be a pywt.Wavelet or the name of a discrete one, such as 'haar', 'db2', "
            f"'sym4', 'coif1' or 'bior2.2' (pywt.wavelist(kind='discrete')), not {wavelet!r}"
        )
    return wavelet


def describe(
    stacks: Sequence[tuple[Array, int]],
    color: str,
    wavelet: Any,
    wanted: Sequence[Antecedent],
    threads: int,
) -> Floats:
    """Return one row for each image of some stacks, each given with its channels: 1 or 3."""
    samples = [channels for stack, channels in stacks for _ in range(len(stack))]
    outputs = [channel * len(_PREFIXES) + statistic for statistic, channel in wanted]
    # A pixel's samples lie side by side, and are masked alike.
    rows = [stack.reshape(*stack.shape[:2], -1) for stack, _ in stacks]
    prepared = [pack(Stack.of(row, 1.0 if np.isnan(white_of(row)) else None)) for row in rows]
    filters = wavelet.dec_lo, wavelet.dec_hi
    return _kernels.describe(prepared, samples, color, filters, outputs, threads)
