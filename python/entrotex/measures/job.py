"""Running the kernels: any number of settings on any number of images, in the fewest passes."""

import os
import warnings
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _checks as check
from entrotex import _kernels
from entrotex._threads import resolve_threads
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.measures.cost import PairCost, Workload
from entrotex.measures.inputs import Array, Floats, ImageLike, Stack, single
from entrotex.measures.packing import Packed, check_unit_range, pack_regions

#: The standard error with which the kernels mark a scale that does not fit.
MISFIT = -1

_kernels.set_instruction_set(os.environ.get("ENTROTEX_SIMD") or "best")


class Options(NamedTuple):
    """How scales are made and pairs are drawn."""

    composite: str | None = None
    renormalize: bool = False
    precision: float | None = None
    seed: int = 0
    planar: bool = False

    @classmethod
    def checked(
        cls,
        composite: object,
        renormalize: object,
        precision: object = None,
        seed: object = 0,
        planar: object = False,
    ) -> "Options":
        return cls(
            check.choice("composite", composite, (None, "mean", "refined")),
            check.flag("renormalize", renormalize),
            None if precision is None else check.number("precision", precision, 1e-9, 1),
            check.integer("seed", seed, 0, 2**32 - 1),
            check.flag("planar", planar),
        )


class Request(NamedTuple):
    """One checked setting of one measure.

    Requests with the same `kernel`, `arguments` and `options` share a pass. A request's value is
    the pass's output number `output` or, if it has an `item`, the output for that item in a list
    that the kernel takes as its last argument.
    """

    kernel: Callable[..., _kernels.Measure]
    arguments: tuple[Hashable, ...]
    options: Options
    output: int = 0
    item: Hashable = None
    normalize: str | None = None
    #: None if pairs are not compared.
    cost: PairCost | None = None
    #: What to say when the value is NaN, with fields for `where` and the `grown` template.
    undefined: str = ""


class _Call(NamedTuple):
    options: Options
    measures: list[_kernels.Measure]
    requests: list[int]
    outputs: list[int]
    costs: list[PairCost]


class Job:
    """The passes that give the values of `requests` at `scales`.

    A `lenient` job gives NaN, without a warning, where a scale does not fit an image or its
    region. An empty mask and a pixel that is not finite stay errors.
    """

    def __init__(
        self, requests: Sequence[Request], scales: list[int], lenient: bool = False
    ) -> None:
        self.requests, self.scales, self.lenient = requests, scales, lenient
        groups: dict[Options, dict[Hashable, list[int]]] = {}
        for index, request in enumerate(requests):
            passes = groups.setdefault(request.options, {})
            passes.setdefault((request.kernel, request.arguments), []).append(index)
        self._calls = [self._plan(options, list(each.values())) for options, each in groups.items()]
        self._pairwise = [call for call in self._calls if call.costs]
        self._needs_unit_range = any(request.normalize == "unit" for request in requests)

    def _plan(self, options: Options, passes: list[list[int]]) -> _Call:
        measures, outputs, start, costs = [], list[int](), 0, []
        for indices in passes:
            requests = [self.requests[index] for index in indices]
            first = requests[0]
            if first.item is None:
                measures.append(first.kernel(*first.arguments))
                outputs += [start + request.output for request in requests]
            else:
                measures.append(
                    first.kernel(*first.arguments, [request.item for request in requests])
                )
                outputs += range(start, start + len(requests))
            start += measures[-1].outputs
            if first.cost:
                # Several settings share a histogram, which 8 bits make only twice as quick.
                costs.append(first.cost._replace(narrow=0.5) if requests[1:] else first.cost)
        return _Call(options, measures, [i for each in passes for i in each], outputs, costs)

    def run(self, stacks: Sequence[Stack], threads: int) -> Floats:
        """Return an (images, scales, requests, 2) array of values and their standard errors."""
        packed = self._pack(stacks, threads)
        parts = [
            _kernels.measure(
                packed, call.measures, self.scales, *call.options, self.lenient, threads
            )
            for call in self._calls
        ]
        if len(self.requests) == 1:
            results = parts[0][:, :, self.requests[0].output, None]
        else:
            results = np.empty((*parts[0].shape[:2], len(self.requests), 2))
            for call, part in zip(self._calls, parts, strict=True):
                results[:, :, call.requests] = part[:, :, call.outputs]
        if self._pairwise:
            self._warn_of_shortfalls(results, packed)
        return results

    def _pack(self, stacks: Sequence[Stack], threads: int) -> list[Packed]:
        packed, index, margin = [], 0, max(self.scales)
        for stack in stacks:
            try:
                parts = pack_regions(stack, margin)
            except ImageError as error:
                raise ImageError(error.reason, index if len(stack.pixels) == 1 else None) from None
            for part in parts:
                if self._needs_unit_range:
                    check_unit_range(part, index)
                # Smaller images are quick whatever is asked of them.
                if self._pairwise and part.pixels[:1].size > 1 << 16:
                    self._check_cost(part, index, threads)
                index += len(part.pixels)
            packed += parts
        return packed

    def _check_cost(self, part: Packed, index: int, threads: int) -> None:
        for options, *_, costs in self._pairwise:
            work = Workload(part, index, self.scales, options.planar)
            if options.precision is None:
                notice = work.exact_notice(costs, options.composite is not None, threads)
            else:
                notice = work.search_notice(costs, threads)
            if notice:
                _warn(notice, 6)

    def _warn_of_shortfalls(self, results: Floats, packed: list[Packed]) -> None:
        undefined: Array = np.isnan(results[..., 0])
        if undefined.any():
            undefined &= results[..., 1] != MISFIT
            for request, where in zip(
                self.requests, np.transpose(undefined.any(axis=0)), strict=True
            ):
                if request.cost and where.any():
                    axes = 2 if request.options.planar else packed[0].pixels.ndim - 2
                    sides = check.sides_of(request.cost.template, axes)
                    grown = "×".join(str(side + 1) for side in sides)
                    scale = min(compress(self.scales, where))
                    _warn(request.undefined.format(where=f"at scale {scale}", grown=grown), 5)
        for call in self._pairwise:
            goal = call.options.precision
            if goal is not None and not (results[:, :, call.requests, 1] <= goal).all():
                _warn(f"precision={goal:g} was not reached in 2^38 pairs; see return_error=True", 5)


def measure_one(
    request: Request,
    image: ImageLike,
    mask: ArrayLike | None,
    scales: check.Scales,
    n_threads: int | None,
    return_error: bool = False,
) -> Any:
    """Return a float, or an array if `scales` is given; with `return_error`, two of them."""
    job, threads = Job([request], check.scale_list(scales)), resolve_threads(n_threads)
    with_error = check.flag("return_error", return_error)
    try:
        results = job.run([single(image, mask)], threads)[0, :, 0]
    except ImageError as error:
        raise ImageError(error.reason) from None
    value, standard_error = results[0].tolist() if scales is None else results.T.copy()
    return (value, standard_error) if with_error else value


def _warn(message: str, depth: int) -> None:
    """Warn in the name of whoever called a function such as `fuzzy_entropy`, `depth` frames up."""
    warnings.warn(message, EntrotexWarning, stacklevel=depth + 1)
