"""How long comparing pairs of templates will take, so that a long call can say so first."""

import math
from typing import NamedTuple

import numpy as np

from entrotex._checks import Template, sides_of
from entrotex.errors import ImageError
from entrotex.measures.packing import Packed

#: The most pixels whose pairs are all visited.
MAX_EXACT_PIXELS = 4096 * 4096
_SECONDS_WORTH_A_NOTICE = 60
_ADVICE = "precision=1e-3 gives an estimate with that standard error in far less time"


class PairCost(NamedTuple):
    """About how many seconds one thread takes for a pair of templates."""

    template: Template
    fixed: float
    per_tap: float
    #: The share of that which an 8-bit image takes.
    narrow: float = 0.5
    #: Whether the closest pair is found exactly, even for an estimate.
    searches: bool = False


class Workload:
    """The largest region among some images, and the scales at which it is measured."""

    def __init__(self, part: Packed, index: int, scales: list[int], planar: bool) -> None:
        self.pixels, self.index = part.pixels[0, 0].size, index
        if part.inside is not None:
            counts = [np.count_nonzero(inside[0]) for inside in part.inside]
            self.pixels, self.index = int(max(counts)), index + int(np.argmax(counts))
        self.axes = 2 if planar else part.pixels.ndim - 2
        self.blocks = [scale**self.axes for scale in scales]
        self.channels, self.wide = part.pixels.shape[1], part.pixels.itemsize > 1

    def exact_notice(self, costs: list[PairCost], composite: bool, threads: int) -> str | None:
        """Refuse an exact call that is past the limit, and announce a long one."""
        if self.pixels > MAX_EXACT_PIXELS * min(self.blocks):
            raise ImageError(
                f"{self.pixels:,} pixels are too many to compare every pair of templates; the "
                f"limit is {MAX_EXACT_PIXELS:,} (4096×4096, or 256×256×256); {_ADVICE}",
                self.index,
            )
        pairs = sum(self.pixels**2 / 2 / block ** (2 - composite) for block in self.blocks)
        each = sum(
            (cost.fixed + cost.per_tap * self._taps(cost, 1)) * (1 if self.wide else cost.narrow)
            for cost in costs
        )
        wait = _wait(pairs * each / threads)
        return wait and f"the exact value for {self.pixels:,} pixels will take {wait}; {_ADVICE}"

    def search_notice(self, costs: list[PairCost], threads: int) -> str | None:
        """Announce a search for the closest pair that is long in white noise, its worst case."""
        seconds, count = 0.0, max(self.pixels / min(self.blocks), 256)
        for taps in (self._taps(cost, 0) for cost in costs if cost.searches):
            # Each halving of the templates keeps a half of the pairs, and those near the cut.
            gap = 1 - math.sqrt(1 - (2 / count**2) ** (1 / taps))
            seconds += 2e-11 * taps * count**2 / 2 * min(0.5 + gap, 1) ** math.log2(count / 256)
        wait = _wait(seconds / threads)
        return wait and (
            f"distribution entropy needs the closest pair of templates, which among {count:,.0f} "
            f"this large can take {wait} to find, whatever the precision; a smaller m is quicker"
        )

    def _taps(self, cost: PairCost, growth: int) -> int:
        sides = sides_of(cost.template, self.axes)
        return int(self.channels) * math.prod(side + growth for side in sides)


def _wait(seconds: float) -> str | None:
    return f"about {seconds / 60:,.0f} min" if seconds > _SECONDS_WORTH_A_NOTICE else None
