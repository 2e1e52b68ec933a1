"""Features whose whole grid goes to the kernels in one call."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, TypeAlias, TypeVar, dataclass_transform

import numpy as np

from entrotex import _checks as check
from entrotex._threads import resolve_threads
from entrotex.errors import ImageError
from entrotex.features._docs import compose
from entrotex.features.grid import GridFeature, Setting
from entrotex.images.image import Batch
from entrotex.measures.inputs import Floats
from entrotex.measures.job import MISFIT, Job, Options, Request

_Value = TypeVar("_Value")
#: One value, or a list of them for a grid.
Grid: TypeAlias = _Value | Sequence[_Value]


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Declared(GridFeature):
    """Makes a subclass's annotated attributes its parameters."""

    #: Checks one setting, and turns it into a request to the kernels.
    request: ClassVar[Callable[..., Request]]

    def __init_subclass__(cls, function: Any = None, request: Any = None, **rest: Any) -> None:
        """Take the name and the docstring from `function`, which measures one image."""
        super().__init_subclass__(**rest)
        if inspect.get_annotations(cls):
            dataclass(cls, kw_only=True, repr=False, eq=False)
        if function:
            cls.prefix, cls.request = function.__name__, staticmethod(request)
            cls.__doc__ = compose(cls, function)


class KernelFeature(_Declared):
    """The parameters that all measures share."""

    color: Grid[str] = "grey"
    planar: Grid[bool] = False
    scales: check.Scales = None
    composite: Grid[str | None] = None
    n_threads: int | None = None

    def request_for(self, setting: Setting) -> Request:
        return type(self).request(**setting)

    def parts(self, setting: Setting) -> Sequence[str]:
        self.request_for(setting)
        return [""]

    def measure_channel(
        self, batches: list[Batch], settings: list[Setting], scales: list[int]
    ) -> Floats:
        requests, threads = list(map(self.request_for, settings)), resolve_threads(self.n_threads)
        stacks = [batch.stack() for batch in batches]
        results = Job(requests, scales, lenient=True).run(stacks, threads)
        if (misfits := results[..., 1] == MISFIT).any():
            # A whole image that is too small is refused, and so is a region too small for scale 1.
            whole = [not np.ma.isMaskedArray(sample) for sample in chain(*batches)]
            refused = misfits.any(axis=(1, 2)) & whole
            refused |= misfits[:, np.equal(scales, 1)].all(axis=2).any(axis=1)
            for index in np.flatnonzero(refused)[:1].tolist():
                batch, one = [(batch, one) for batch in batches for one in batch][index]
                try:
                    Job(requests, scales).run([replace(batch, pixels=one[None]).stack()], threads)
                except ImageError as error:  # which gives the size that is needed
                    raise ImageError(error.reason, index) from None
            self.warn_of_misfit(min(np.compress(misfits.any(axis=(0, 2)), scales)))
        return results[..., 0].transpose(0, 2, 1).reshape(len(results), -1)


class TemplateFeature(KernelFeature):
    """The parameters of a measure of templates."""

    sequence_params = ("shape",)

    m: Grid[int] = 2
    shape: Grid[Sequence[int]] | None = None
    delay: Grid[int] = 1

    def request_for(self, setting: Setting) -> Request:
        own = dict(setting)
        template = check.template(own.pop("m"), own.pop("shape"), own.pop("delay"))
        options = Options.checked(
            own.pop("composite"),
            own.pop("renormalize", False),
            own.pop("precision", None),
            own.pop("seed", 0),
            own.pop("planar"),
        )
        return type(self).request(template, options, **own)
