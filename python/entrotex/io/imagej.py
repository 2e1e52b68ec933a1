"""ImageJ's density calibration, which turns the stored numbers into the values that it measures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from entrotex.errors import ImageError
from entrotex.io.scans import rescaled
from entrotex.io.stored import Pixels

_LINE, _NONE, _OPTICAL_DENSITY = 0, 20, 21
#: The other functions of Analyze > Calibrate, by the number that a file gives as ``cf``.
_CURVES: dict[int, Callable[..., Any]] = {
    **dict.fromkeys((1, 2, 3), lambda x, *terms: polyval(x, terms)),
    4: lambda x, a, b: a * np.exp(b * x),
    5: lambda x, a, b: a * x**b,
    6: lambda x, a, b: np.where(x > 0, a * np.log(b * x), -1000 * a),
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),  # Rodbard
    8: lambda x, a, b, c, d: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),  # gamma
    9: lambda x, a, b, c: a + b * np.log(x - c),
    10: lambda x, a, b, c, d: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d: a + (b - a) * np.exp(-((x - c) ** 2) / (2 * d**2)),
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,
}


def calibrated(plane: Pixels, notes: dict[str, Any], is_inverted: bool) -> Pixels:
    """Apply the function in a file's ImageJ `notes`, as ImageJ does to 8 and 16 bits of grey.

    `is_inverted` says whether the file shows zero as white.
    """
    function = notes.get("cf", _NONE)
    if function == _NONE or plane.ndim > 2 or plane.dtype.kind != "u" or plane.itemsize > 2:
        return plane
    # ImageJ stores signed numbers as unsigned, with a line that brings them back.
    if function == _LINE:
        values = rescaled(plane, notes.get("c1", 1), notes.get("c0", 0))
    else:
        levels = np.arange(256.0**plane.itemsize)
        with np.errstate(all="ignore"):
            values = _curve(function, levels, notes, is_inverted)[plane]
    return np.maximum(values, 0) if notes.get("zeroclip") else values


def _curve(function: Any, levels: Pixels, notes: dict[str, Any], is_inverted: bool) -> Pixels:
    if function == _OPTICAL_DENSITY:
        if len(levels) > 256:  # ImageJ defines it for 8 bits only
            return levels
        light = 255 - levels if is_inverted else levels
        return np.log10(255 / np.maximum(light, 0.5))
    if function not in _CURVES:
        raise ImageError(
            "it has an ImageJ calibration whose function is not in the file; convert it to "
            "32-bit in ImageJ, which applies the function"
        )
    terms = [notes[f"c{place}"] for place in range(5) if f"c{place}" in notes]
    return np.asarray(_CURVES[function](levels, *terms))
