"""The one rule by which lists among parameters make a grid."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from entrotex._checks import is_sequence, plain, refuse
from entrotex.errors import ParameterError


def is_grid(value: Any, default: Any) -> bool:
    """Tell a list of values from one. Where the default is a sequence, a grid is a list of them."""
    if is_sequence(value) and is_sequence(default):
        nested = len(value) > 0 and all(map(is_sequence, value))
        return nested and not any(map(is_sequence, default))
    return is_sequence(value)


def expand(
    params: Mapping[str, Any], defaults: Mapping[str, Any], limit: int = 4096
) -> list[dict[str, Any]]:
    """Give every combination of the values, with the last parameter changing fastest."""
    grids = {key: value for key, value in params.items() if is_grid(value, defaults.get(key))}
    for key, values in grids.items():
        if not 0 < len(values) <= limit:
            raise refuse(key, values, f"a value or a list of 1 to {limit:,} values")
    if (count := math.prod(map(len, grids.values()))) > limit:
        raise ParameterError(f"the grid has {count:,} settings; the limit is {limit:,}")
    single = {key: value if is_sequence(value) else plain(value) for key, value in params.items()}
    choices = itertools.product(*(map(plain, values) for values in grids.values()))
    return [single | dict(zip(grids, choice, strict=True)) for choice in choices]
