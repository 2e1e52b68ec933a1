"""A plain function ``f(image, **params)`` as a full feature."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, Self

import cloudpickle
import numpy as np

from entrotex.errors import ImageError, ParameterError, PluginError
from entrotex.features.base import trial_image
from entrotex.features.grid import Setting
from entrotex.features.per_image import PerImageFeature, Spacing
from entrotex.images.image import Batch
from entrotex.measures.inputs import Array, Floats

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
#: The parameters that every function is given on top of its own.
_SUPPLIED = {"color": "grey", "scales": None}


class FunctionFeature(PerImageFeature):
    """The base of the classes that :func:`feature_class` makes."""

    function: ClassVar[Callable[..., Any]]
    #: Where the plugin came from, for messages.
    origin: ClassVar[str]
    takes_mask: ClassVar[bool]
    __signature__: ClassVar[inspect.Signature]
    # Nothing is known of the function, so a model must take it to depend on brightness.
    uses_brightness = True

    def __init__(self, **params: Any) -> None:
        self._names: list[str] = []
        self._parts: dict[str, list[str]] = {}
        self._heeds_mask: set[tuple[str, int]] = set()
        self.set_params(**(self._defaults() | params))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {key: getattr(self, self._slot(key)) for key in self._names}

    def set_params(self, **params: Any) -> Self:
        known = self.__signature__.parameters
        is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
        for key, value in params.items():
            if key not in known and not is_open:
                raise ParameterError(
                    f"{self.prefix} has no parameter {key!r}; it has {', '.join(known)}"
                )
            if value is inspect.Parameter.empty:
                raise ParameterError(f"{self.prefix} needs a value for its parameter {key!r}")
            if key not in self._names:
                self._names.append(key)
            setattr(self, self._slot(key), value)
        return self

    def parts(self, setting: Setting) -> Sequence[str]:
        key = repr(setting)
        if key not in self._parts:
            self._parts[key] = self._try_out(setting)
        return self._parts[key]

    def _try_out(self, setting: Setting) -> list[str]:
        """Learn the names from the first trial image that the function can take."""
        picture = trial_image(64)
        with suppress(PluginError):
            return self._call(picture, setting, None)[0]
        try:
            return self._call(trial_image(512), setting, None, "on a trial image ")[0]
        except PluginError:
            for scan in (picture, trial_image(256).reshape(16, 64, 64)):
                with suppress(PluginError):
                    return self._call(scan, setting, (1.0,) * scan.ndim)[0]
            raise

    def describe_at(self, image: Array, white: float, setting: Setting, spacing: Spacing) -> Floats:
        names, values = self._call(image, setting, spacing)
        expected = self.parts(setting)
        if names == expected:
            return values
        if sorted(names) != sorted(expected):
            sizes = f"{len(names)} values for this image and {len(expected)} for another"
            keys = f"the keys {names} for this image and {expected} for another"
            raise self._error(f"returned {sizes if len(names) != len(expected) else keys}")
        return values[[names.index(name) for name in expected]]

    def measure_channel(
        self, batches: list[Batch], settings: list[Setting], scales: list[int]
    ) -> Floats:
        values = super().measure_channel(batches, settings, scales)
        for batch in () if self.takes_mask else batches:
            # A region of one value looks the same however its outside is filled.
            telling = (
                image for image in batch if np.ma.is_masked(image) and image.min() < image.max()
            )
            image = next(telling, None)
            if image is not None:
                for setting in settings:
                    self._check_heeds_mask(image, setting, batch.spacing)
                break
        return values

    def _check_heeds_mask(self, image: Array, setting: Setting, spacing: Spacing) -> None:
        """Most code drops the mask of a masked array in silence, and measures the wrong pixels."""
        inside = np.ma.compressed(image)
        lowest, highest = inside.min(), inside.max()
        agree = self._gives_one_value(image, [lowest, highest], setting, spacing)
        key = repr(setting), image.ndim
        if agree and key not in self._heeds_mask:
            # A median, a mode or a quantile moves only if most pixels are hidden.
            hidden = np.ma.masked_all_like(image)
            longer = np.ma.concatenate([hidden, image, hidden])
            noise = np.random.default_rng(0).choice(inside, longer.shape)
            with suppress(PluginError):  # it takes images of one shape only
                agree = self._gives_one_value(longer, [lowest, highest, noise], setting, spacing)
        if not agree:
            raise self._error(
                "reads pixels outside the mask; give its function a `mask` parameter, which will "
                "be true inside the region"
            )
        self._heeds_mask.add(key)

    def _gives_one_value(
        self, image: Array, fills: list[Any], setting: Setting, spacing: Spacing
    ) -> bool:
        """Tell whether the result is the same with each of `fills` under the mask."""
        outside = np.ma.getmaskarray(image)
        twins = (np.ma.array(np.where(outside, fill, image), mask=outside) for fill in fills)
        first, *others = (self._call(twin, setting, spacing)[1] for twin in twins)
        return all(
            other.shape == first.shape
            and np.allclose(other, first, rtol=1e-9, atol=0, equal_nan=True)
            for other in others
        )

    def _call(
        self, image: Array, setting: Setting, spacing: Spacing, where: str = ""
    ) -> tuple[list[str], Floats]:
        # A copy, in the processor's byte order: the function may write to it or hand it to C.
        image = image.astype(image.dtype.newbyteorder("="), order="C")
        if self.takes_mask:
            inside = ~np.ma.getmaskarray(image) if np.ma.is_masked(image) else None
            image, setting = np.ma.filled(image, 0), setting | {"mask": inside}
        if "spacing" in self._defaults() and setting["spacing"] is None:
            setting = setting | {"spacing": spacing}
        try:
            result = type(self).function(image, **setting)
        except (Exception, SystemExit) as error:
            if isinstance(error, ImageError) and not where:
                raise self._error(f"cannot measure this image: {error.reason}") from error
            kind = "cannot take this volume: it " if image.ndim == 3 else ""
            raise self._error(f"{kind}raised {where}{type(error).__name__}: {error}") from error
        return self._unpack(result)

    def _unpack(self, result: Any) -> tuple[list[str], Floats]:
        keys = [str(key) for key in result] if isinstance(result, Mapping) else None
        try:
            values = np.asarray(result if keys is None else list(result.values()))
        except ValueError:  # The sequences in it differ in length.
            values = np.empty(0)
        if values.dtype.kind not in "buif" or values.ndim > 1 or values.size == 0:
            raise self._error(
                f"must return a number, a vector or a dict of numbers, not {result!r:.60}"
            )
        names = keys or ([str(index) for index in range(values.size)] if values.ndim else [""])
        return names, values.astype(np.float64).ravel()

    def _error(self, what: str) -> PluginError:
        return PluginError(f"the feature {self.prefix!r} ({self.origin}) {what}")

    def _slot(self, key: str) -> str:
        """A parameter is an attribute, unless it would hide a method such as `transform`."""
        return f"_{key}_parameter" if hasattr(type(self), key) else key

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        params = self.get_params()
        shown = self._shown(params)
        return f"{self.prefix}({', '.join(f'{k}={v!r}' for k, v in params.items() if k in shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle sends a notebook's function by value, and an installed one by name.
        function = cloudpickle.dumps(type(self).function)
        return _revive, (function, self.prefix, self.origin), vars(self)


@cache
def feature_class(function: Callable[..., Any], name: str, origin: str) -> type[FunctionFeature]:
    """Make the transformer class of a function. Its parameters are the function's own."""
    given = list(inspect.signature(function).parameters.values())
    if not given or given[0].kind in (_KEYWORD, given[0].VAR_KEYWORD):
        raise PluginError(f"the feature {name!r} ({origin}) must take an image as first argument")
    own = [p for p in given[1:] if p.kind is not p.VAR_POSITIONAL and p.name != "mask"]
    if reserved := [p.name for p in own if p.name in _SUPPLIED]:
        raise PluginError(
            f"the feature {name!r} ({origin}) must not have a parameter {reserved[0]!r}: "
            "entrotex supplies it, and calls the function with one grey image at a time"
        )
    own = [p.replace(default=None) if p.name == "spacing" else p for p in own]  # the image's own
    parameters = [p.replace(kind=_KEYWORD) for p in own if p.kind is not p.VAR_KEYWORD]
    parameters += [inspect.Parameter(key, _KEYWORD, default=v) for key, v in _SUPPLIED.items()]
    parameters += [p for p in own if p.kind is p.VAR_KEYWORD]
    members = {
        "__doc__": function.__doc__,
        "__module__": __name__,
        "__signature__": inspect.Signature(parameters),
        "function": staticmethod(function),
        "origin": origin,
        "prefix": name,
        "takes_mask": any(p.name == "mask" for p in given[1:]),
        "uses_brightness": getattr(function, "uses_brightness", True),
    }
    return type(name, (FunctionFeature,), members)


def _revive(function: bytes, name: str, origin: str) -> FunctionFeature:
    return object.__new__(feature_class(cloudpickle.loads(function), name, origin))
