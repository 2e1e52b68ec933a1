"""The parts of a rule base: features, conditions on them, and rules."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from entrotex.errors import ParameterError

Label = bool | int | float | str
Corners = tuple[float, float, float, float]

# Differences of two such numbers cannot overflow.
LARGEST_NUMBER = 1e300

_SHAPES = {"triangle": 3, "trapezoid": 4, "rises": 2, "falls": 2}
_JSON_KEYS = {"when": "if", "word": "is", "conjunction": "and"}


def json_key(field: str) -> str:
    """Return a field's key in a rule file, which may be a word that Python reserves."""
    return _JSON_KEYS.get(field, field)


class JsonRecord:
    """A dataclass that pydantic reads from a rule file, refusing keys that it does not know."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "alias_generator": json_key,
        "allow_inf_nan": False,
    }


def check_numbers(what: str, *numbers: float) -> None:
    """Refuse NaN and numbers too large to compute with."""
    if not all(abs(number) <= LARGEST_NUMBER for number in numbers):
        raise ParameterError(f"{what} must lie within ±{LARGEST_NUMBER:g}, got {list(numbers)}")


@dataclass(frozen=True)
class Feature(JsonRecord):
    """An input of a rule base.

    Parameters
    ----------
    name : str
        The column's name.
    low, high : float
        Its range. Distances between rules are measured in shares of it.
    """

    name: str
    low: float
    high: float

    def __post_init__(self) -> None:
        check_numbers(f"the range of {self.name!r}", self.low, self.high)
        if self.low > self.high:
            raise ParameterError(
                f"the range of {self.name!r} needs low <= high, got {self.low} and {self.high}"
            )

    @property
    def span(self) -> float:
        """The width of the range, or 1 for a constant feature."""
        return (self.high - self.low) or 1.0


@dataclass(frozen=True)
class Condition(JsonRecord):
    """An antecedent: a feature lies in a fuzzy set, given by exactly one of four shapes.

    Parameters
    ----------
    feature : str
        The feature's name.
    word : str, optional
        What to call the set, such as ``"high"``.
    triangle : (left foot, core, right foot), optional
    trapezoid : (left foot, start of the core, end of the core, right foot), optional
    rises : (foot, core), optional
        0 up to the foot, 1 from the core on.
    falls : (core, foot), optional
        1 up to the core, 0 from the foot on.
    """

    feature: str
    word: str = ""
    triangle: tuple[float, ...] | None = None
    trapezoid: tuple[float, ...] | None = None
    rises: tuple[float, ...] | None = None
    falls: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if sum(getattr(self, shape) is not None for shape in _SHAPES) != 1:
            raise ParameterError(
                f"the condition on {self.feature!r} needs exactly one of {', '.join(_SHAPES)}"
            )
        points = tuple(map(float, self.points))
        object.__setattr__(self, self.shape, points)
        what = f"{self.shape!r} of {self.feature!r}"
        check_numbers(what, *points)
        if len(points) != _SHAPES[self.shape] or any(a > b for a, b in pairwise(points)):
            raise ParameterError(
                f"{what} needs {_SHAPES[self.shape]} numbers in ascending order, got {list(points)}"
            )

    @property
    def shape(self) -> str:
        """Which of the four shapes the set has."""
        return next(shape for shape in _SHAPES if getattr(self, shape) is not None)

    @property
    def points(self) -> tuple[float, ...]:
        """The numbers that define the shape."""
        return tuple(getattr(self, self.shape))

    @property
    def corners(self) -> Corners:
        """The set as a trapezoid; the corners of an open side are infinite."""
        points = self.points
        if self.rises:
            return points[0], points[1], math.inf, math.inf
        if self.falls:
            return -math.inf, -math.inf, points[0], points[1]
        return points[0], points[1], points[-2], points[-1]

    def __str__(self) -> str:
        left, start, end, right = (f"{corner:.4g}" for corner in self.corners)
        if self.rises:
            word, detail = "high", f"no at {left}, fully from {start}"
        elif self.falls:
            word, detail = "low", f"fully up to {end}, no at {right}"
        else:
            word = f"about {start}" if self.triangle else f"between {start} and {end}"
            detail = f"from {left} to {right}"
        return f"{self.feature} is {self.word or word} ({detail})"


@dataclass(frozen=True)
class Rule(JsonRecord):
    """IF all the conditions hold THEN the sample is of a class.

    Parameters
    ----------
    when : sequence of Condition
        Joined by AND, at most one for each feature.
    then : str, int, float or bool
        The class.
    weight : float, default=1
        How much the rule counts beside the others; positive.
    """

    when: tuple[Condition, ...]
    then: Label
    weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "when", tuple(self.when))
        object.__setattr__(self, "then", plain_label(self.then))
        if not self.when:
            raise ParameterError(f"a rule for {self.then!r} needs at least one condition")
        check_distinct(f"conditions of a rule for {self.then!r}", [c.feature for c in self.when])
        if not 1e-100 <= self.weight <= 1e100:
            raise ParameterError(
                f"weight must be positive (1e-100 to 1e100), got {self.weight}; "
                "to switch a rule off, delete it"
            )

    def __str__(self) -> str:
        weight = "" if self.weight == 1 else f" (weight {self.weight:.3g})"
        return "IF   " + "\nAND  ".join(map(str, self.when)) + f"\nTHEN {self.then}{weight}"


def plain_label(label: Any) -> Label:
    """Return a class label as the Python value that JSON can hold."""
    label = label.item() if hasattr(label, "item") else label
    return label if isinstance(label, Label) else str(label)


def check_distinct(what: str, names: list[str]) -> None:
    """Refuse a name that comes twice."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ParameterError(f"{repeated[0]!r} comes twice in the {what}")
