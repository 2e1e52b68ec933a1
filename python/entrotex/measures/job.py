"""Running the kernels: any number of settings on any number of images, in the fewest passes."""

import math
import os
import warnings
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _kernels
from entrotex._threads import resolve_threads
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.measures import parameters as check
from entrotex.measures.inputs import Array, Floats, Stack, check_unit_range, single

#: The most pixels whose pairs are all visited.
MAX_EXACT_PIXELS = 4096 * 4096
_SECONDS_WORTH_A_NOTICE = 60
#: The standard error with which the kernels mark a scale that does not fit.
MISFIT = -1

_kernels.set_instruction_set(os.environ.get("ENTROTEX_SIMD") or "best")


class Options(NamedTuple):
    """How scales are made and pairs are drawn."""

    composite: str | None = None
    renormalize: bool = False
    precision: float | None = None
    seed: int = 0

    @classmethod
    def checked(
        cls, composite: object, renormalize: object, precision: object = None, seed: object = 0
    ) -> "Options":
        return cls(
            check.choice("composite", composite, (None, "mean", "refined")),
            check.flag("renormalize", renormalize),
            None if precision is None else check.number("precision", precision, 1e-9, 1),
            check.integer("seed", seed, 0, 2**32 - 1),
        )


class Probe(NamedTuple):
    """One checked setting of one measure.

    Probes with the same `kernel`, `arguments` and `options` share a pass. A probe's value is either
    the pass's output number `output`, or, if it has an `item`, the output for that item in a list
    that the kernel takes as its last argument.
    """

    kernel: Callable[..., _kernels.Measure]
    arguments: tuple[Hashable, ...]
    options: Options
    output: int = 0
    item: Hashable = None
    normalize: str | None = None
    #: About how long one thread takes for a pair of templates; zero if pairs are not compared.
    seconds_per_pair: float = 0.0
    #: The taps of the templates among which the closest pair is found first, if it is.
    searched_taps: int = 0
    #: What to say when the value is NaN.
    undefined: str = ""


class _Call(NamedTuple):
    options: Options
    measures: list[_kernels.Measure]
    probes: list[int]
    outputs: list[int]
    seconds_per_pair: float


class Job:
    """The passes that give the values of `probes` at `scales`.

    A `lenient` job gives NaN, without a warning, where a scale does not fit an image or its
    region. An empty mask and a pixel that is not finite stay errors.
    """

    def __init__(self, probes: Sequence[Probe], scales: list[int], lenient: bool = False) -> None:
        self.probes, self.scales, self.lenient = probes, scales, lenient
        groups: dict[Options, dict[Hashable, list[int]]] = {}
        for index, probe in enumerate(probes):
            passes = groups.setdefault(probe.options, {})
            passes.setdefault((probe.kernel, probe.arguments), []).append(index)
        self._calls = [self._plan(options, list(each.values())) for options, each in groups.items()]
        self._needs_unit_range = any(probe.normalize == "unit" for probe in probes)

    def _plan(self, options: Options, passes: list[list[int]]) -> _Call:
        measures, outputs, start, seconds = [], list[int](), 0, 0.0
        for indices in passes:
            probes = [self.probes[index] for index in indices]
            first = probes[0]
            if first.item is None:
                measures.append(first.kernel(*first.arguments))
                outputs += [start + probe.output for probe in probes]
            else:
                measures.append(first.kernel(*first.arguments, [probe.item for probe in probes]))
                outputs += range(start, start + len(probes))
            start += measures[-1].outputs
            seconds += first.seconds_per_pair
        return _Call(options, measures, [i for each in passes for i in each], outputs, seconds)

    def run(self, stacks: Sequence[Stack], threads: int) -> Floats:
        """Return an (images, scales, probes, 2) array of values and their standard errors."""
        self._check(stacks, threads)
        parts = [
            _kernels.measure(
                stacks, call.measures, self.scales, *call.options, self.lenient, threads
            )
            for call in self._calls
        ]
        if len(self.probes) == 1:
            results = parts[0][:, :, self.probes[0].output, None]
        else:
            results = np.empty((*parts[0].shape[:2], len(self.probes), 2))
            for call, part in zip(self._calls, parts, strict=True):
                results[:, :, call.probes] = part[:, :, call.outputs]
        if any(call.seconds_per_pair for call in self._calls):
            self._warn_of_shortfalls(results)
        return results

    def _check(self, stacks: Sequence[Stack], threads: int) -> None:
        exact = [c for c in self._calls if c.seconds_per_pair and c.options.precision is None]
        index = 0
        for stack in stacks:
            if self._needs_unit_range:
                check_unit_range(stack, index)
            # Smaller images are quick whatever is asked of them.
            if stack.pixels[0].size > 1 << 14 and any(c.seconds_per_pair for c in self._calls):
                self._check_cost(stack, exact, index, threads)
            index += len(stack.pixels)

    def _check_cost(self, stack: Stack, calls: list[_Call], index: int, threads: int) -> None:
        """Refuse an exact call that is past the limit, and announce a long one."""
        pixels = stack.pixels[0].size
        if stack.inside is not None:
            counts = np.count_nonzero(stack.inside, axis=(1, 2))
            pixels, index = int(counts.max()), index + int(counts.argmax())
        advice = "precision=1e-3 gives an estimate with that standard error in far less time"
        if calls and pixels > MAX_EXACT_PIXELS * min(self.scales) ** 2:
            raise ImageError(
                f"{pixels:,} pixels are too many to compare every pair of templates; the limit is "
                f"{MAX_EXACT_PIXELS:,} (4096×4096); {advice}",
                index,
            )
        seconds = sum(
            call.seconds_per_pair * pixels**2 / 2 / scale ** (2 if call.options.composite else 4)
            for call in calls
            for scale in self.scales
        )
        if stack.pixels.itemsize > 1:
            seconds *= 2
        if seconds / threads > _SECONDS_WORTH_A_NOTICE:
            wait = f"{seconds / threads / 60:,.0f} min"
            _warn(f"the exact value for {pixels:,} pixels will take about {wait}; {advice}")
        elif self._search_seconds(pixels) / threads > _SECONDS_WORTH_A_NOTICE:
            _warn(
                f"distribution entropy needs the closest pair of templates, which among {pixels:,} "
                f"this large can take {self._search_seconds(pixels) / threads / 60:,.0f} min to "
                "find, whatever the precision; a smaller m is far quicker"
            )

    def _search_seconds(self, pixels: int) -> float:
        """Return how long the closest pairs take to find in white noise, which is the worst."""
        seconds, count = 0.0, max(pixels / min(self.scales) ** 2, 256)
        for taps in {probe.searched_taps for probe in self.probes} - {0}:
            # Each halving of the templates keeps a half of the pairs, and those near the cut.
            gap = 1 - math.sqrt(1 - (2 / count**2) ** (1 / taps))
            seconds += 2e-11 * taps * count**2 / 2 * min(0.5 + gap, 1) ** math.log2(count / 256)
        return seconds

    def _warn_of_shortfalls(self, results: Floats) -> None:
        undefined: Array = np.isnan(results[..., 0]) & (results[..., 1] != MISFIT)
        if undefined.any():
            for probe, where in zip(self.probes, np.transpose(undefined.any(axis=0)), strict=True):
                if where.any():
                    _warn(
                        probe.undefined.format(
                            where=f"at scale {min(compress(self.scales, where))}"
                        )
                    )
        for call in self._calls:
            goal = call.options.precision
            if goal is not None and not (results[:, :, call.probes, 1] <= goal).all():
                _warn(f"precision={goal:g} was not reached in 2^38 pairs; see return_error=True")


def measure_one(
    probe: Probe,
    image: ArrayLike,
    mask: ArrayLike | None,
    scales: check.Scales,
    n_threads: int | None,
    return_error: bool = False,
) -> Any:
    """Return a float, or an array if `scales` is given; with `return_error`, two of them."""
    job, threads = Job([probe], check.scale_list(scales)), resolve_threads(n_threads)
    with_error = check.flag("return_error", return_error)
    try:
        results = job.run([single(image, mask)], threads)[0, :, 0]
    except ImageError as error:
        raise ImageError(error.reason) from None
    value, standard_error = results[0].tolist() if scales is None else results.T.copy()
    return (value, standard_error) if with_error else value


def _warn(message: str) -> None:
    # The caller of a function such as `fuzzy_entropy` is this far up.
    warnings.warn(message, EntrotexWarning, stacklevel=6)
