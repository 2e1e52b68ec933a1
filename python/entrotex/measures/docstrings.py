"""The descriptions of the parameters that measures share, written once."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PARAMETERS = """\
image : (H, W) or (D, H, W) array-like, or Image
    A grey picture or volume. A masked array, or an Image with a region, is measured inside it.
m : int
    The side of a template: a square in a picture, a cube in a volume.
normalize : {"zscore", "unit", None}
    The scale that `r` is on: standard deviations of the image; its type's full scale (uint8,
    uint16, or floats in 0..1); or the values as given.
c : int
    The number of classes.
mapping : {"ncdf", "linear", "equal", "kmeans"}
    Where the limits between classes lie: at the quantiles of a normal distribution with the
    image's mean and deviation; evenly over its range; at its own quantiles; or between the
    centres that k-means finds.
shape : (rows, columns) or (slices, rows, columns), optional
    A template with unequal sides, in place of `m`.
delay : int
    The step between a template's pixels.
planar : bool
    In a volume, keep templates and blocks within slices, and pool all slices. For thick slices.
scales : int or sequence of int, optional
    Measure at scales 1 to k, or at those named. Scale t averages blocks of t pixels a side.
renormalize : bool
    Take the mean and deviation anew at each scale, not from the original image.
composite : {None, "mean", "refined"}
    Use all shifts of the blocks: average their values, or pool their counts.
mask : array-like of the image's shape, optional
    Non-zero inside the region to measure. A template or block counts only if wholly inside.
precision : float, optional
    Estimate from sampled pairs until the standard error is below this. The default is exact.
seed : int
    The seed of that sample.
return_error : bool
    Return the value and its standard error, which is zero for an exact value.
n_threads : int, optional
    By default, all cores. The result does not depend on it."""

_RETURNS = """\
Returns
-------
float, or array with one value a scale if `scales` is given"""


def documented(function: _Function) -> _Function:
    """Complete a docstring's Parameters section, which lists only the function's own."""
    if function.__doc__:
        text = inspect.cleandoc(function.__doc__)
        head, own, tail = re.split(r"(?s)(Parameters\n-+\n.*?)\n\n", text, maxsplit=1)
        title, rule, *listed = _entries(own)
        known = {entry.partition(" ")[0]: entry for entry in _entries(_PARAMETERS) + listed}
        entries = [known[name] for name in inspect.signature(function).parameters]
        sections = "\n".join([title, rule, *entries]) + f"\n\n{_RETURNS}\n\n"
        function.__doc__ = textwrap.indent(head + sections + tail, "    ").lstrip()
    return function


def _entries(text: str) -> list[str]:
    return re.split(r"\n(?=\S)", text)
