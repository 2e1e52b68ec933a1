"""Checks of single parameters. Each returns the value as a plain Python type."""

import math
import reprlib
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from entrotex.errors import ParameterError

MAX_SIDE = 32
MAX_DELAY = 4096
MAX_SCALE = 1024

Scales: TypeAlias = int | Sequence[int] | None
#: A template's sides, then its delay. One side stands for a square or a cube.
Template: TypeAlias = tuple[int, ...]

# Made once: a call of a measure on a small image checks a dozen parameters in a few microseconds.
_NUMPY = (np.generic, np.ndarray)
_SEQUENCES = (list, tuple, range)
_Choice = TypeVar("_Choice", bound=str | None)


def refuse(name: str, value: object, allowed: str) -> ParameterError:
    """Return the error for a parameter that is not what is `allowed`."""
    return ParameterError(f"{name} must be {allowed}, not {reprlib.repr(plain(value))}")


def plain(value: Any) -> Any:
    """Return a NumPy scalar or array as Python numbers, and anything else as it is."""
    return value.tolist() if isinstance(value, _NUMPY) else value


def is_sequence(value: object) -> bool:
    """Tell a list, tuple, range or array of values from a single one."""
    return isinstance(value, _SEQUENCES) or getattr(value, "ndim", 0) > 0


def integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    number = plain(value)
    if type(number) not in (int, float) or not low <= number <= high or number % 1 != 0:
        span = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise refuse(name, value, f"a whole number {span}")
    return int(number)


def number(name: str, value: object, low: float, high: float) -> float:
    given = plain(value)
    if type(given) not in (int, float) or not low <= given <= high:
        raise refuse(name, value, f"a number from {low:g} to {high:g}")
    return float(given) if abs(given) < 1e308 else math.inf if given > 0 else -math.inf


def positive(name: str, value: object) -> float:
    given = plain(value)
    if type(given) not in (int, float) or not 0 < given < 1e308:
        raise refuse(name, value, "a positive, finite number")
    return float(given)


def flag(name: str, value: object) -> bool:
    given = plain(value)
    if not isinstance(given, bool):
        raise refuse(name, value, "True or False")
    return given


def choice(name: str, value: object, choices: Collection[_Choice]) -> _Choice:
    given = plain(value)
    if not isinstance(given, str | None) or given not in choices:
        raise refuse(name, value, "one of " + ", ".join(map(repr, choices)))
    return given  # type: ignore[return-value]


def template(m: object, shape: object, delay: object) -> Template:
    """Check a template, which has sides of `m` unless `shape` gives them."""
    step = integer("delay", delay, 1, MAX_DELAY)
    if shape is None:
        if is_sequence(m):
            raise refuse("m", m, "one number (shape=(rows, columns) gives a rectangle)")
        return integer("m", m, 1, MAX_SIDE), step
    if not is_sequence(shape) or len(plain(shape)) not in (2, 3):
        raise refuse("shape", shape, "(rows, columns) or (slices, rows, columns)")
    return (*(integer("each side of shape", side, 1, MAX_SIDE) for side in plain(shape)), step)


def sides_of(template: Template, axes: int) -> tuple[int, ...]:
    """Return the sides of a template that spans so many axes."""
    return template[:1] * axes if len(template) == 2 else template[:-1]


def scale_list(scales: object) -> list[int]:
    """Return the scales that a ``scales`` parameter names: k stands for 1 to k."""
    if scales is None:
        return [1]
    if not is_sequence(scales):
        return list(range(1, integer("scales", scales, 1, MAX_SCALE) + 1))
    named = [integer("each of scales", scale, 1, MAX_SCALE) for scale in plain(scales)]
    if not named or len(set(named)) < len(named):
        raise refuse("scales", scales, "one or more different scales")
    return named
