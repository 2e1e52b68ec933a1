"""Features over a grid of settings, colour channels and scales."""

import inspect
import itertools
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from entrotex.errors import ParameterError
from entrotex.features.base import Column, ImageFeature
from entrotex.features.batch import Batch
from entrotex.images.colour import CHANNEL_NAMES, stack_channels
from entrotex.measures import parameters as check
from entrotex.measures.inputs import Floats, white_of

MAX_SETTINGS = 4096
MAX_COLUMNS = 100_000

Setting = dict[str, Any]


class GridFeature(ImageFeature):
    """A feature of grey images, where a list for a scalar parameter makes a grid.

    It has the parameters ``color`` and ``scales``. Columns are ordered by channel, then setting,
    then scale. A subclass implements :meth:`parts` and :meth:`measure_channel`.
    """

    #: What the names of the columns start with.
    prefix: ClassVar[str]
    #: Parameters that are sequences by nature. A list of sequences makes a grid of one.
    sequence_params: ClassVar[frozenset[str]] = frozenset({"shape"})

    def parts(self, setting: Setting) -> Sequence[str]:
        """Check one setting and name the values that it gives; one value needs no name."""
        raise NotImplementedError

    def measure_channel(
        self, planes: Batch, whites: list[float], settings: list[Setting], scales: list[int]
    ) -> Floats:
        """Return one channel's columns for grey stacks, each with its value of white."""
        raise NotImplementedError

    def columns(self) -> list[Column]:
        colors, settings, scales = self._grid()
        params = self.get_params(deep=False)
        shown = self._shown(params)
        parts = [self.parts(setting) for setting in settings]
        channels = [(color, channel) for color in colors for channel in CHANNEL_NAMES[color]]
        count = len(channels) * len(scales) * sum(map(len, parts))
        if count > MAX_COLUMNS:
            raise ParameterError(f"the grid has {count:,} columns; the limit is {MAX_COLUMNS:,}")
        named_scales: Sequence[int | None] = [None] if params["scales"] is None else scales
        columns = []
        for color, channel in channels:
            for setting, names in zip(settings, parts, strict=True):
                own = {key: setting[key] for key in setting if key in shown}
                label = [f"{key}={_text(value)}" for key, value in own.items()]
                own |= {"color": color} if "color" in shown else {}
                for scale, part in itertools.product(named_scales, names):
                    words = [self.prefix, part, *label, scale and f"scale={scale}"]
                    words.append(channel if color != "grey" else "")
                    columns.append(Column("_".join(word for word in words if word), own, scale))
        return columns

    def measure_batch(self, batch: Batch) -> Floats:
        colors, settings, scales = self._grid()
        blocks = []
        for color in colors:
            whites = [1.0 if color == "hsv" else white_of(stack) for stack in batch]
            for planes in zip(*(stack_channels(stack, color) for stack in batch), strict=True):
                blocks.append(self.measure_channel(list(planes), whites, settings, scales))
        return np.hstack(blocks)

    def _grid(self) -> tuple[list[str], list[Setting], list[int]]:
        given = self.get_params(deep=False)
        # In the order of the signature, so that names and columns read as the call does.
        params = {key: given[key] for key in self._defaults() | given}
        scales = check.scale_list(params.pop("scales"))
        params.pop("n_threads", None)
        axes = {key: self._axis(key, value) for key, value in params.items()}
        colors = [check.choice("color", color, CHANNEL_NAMES) for color in axes.pop("color")]
        count = math.prod(map(len, axes.values()))
        if count > MAX_SETTINGS:
            raise ParameterError(f"the grid has {count:,} settings; the limit is {MAX_SETTINGS:,}")
        values = itertools.product(*axes.values())
        return colors, [dict(zip(axes, each, strict=True)) for each in values], scales

    def _is_grid(self, key: str, value: Any) -> bool:
        if key in self.sequence_params and check.is_sequence(value):
            nested = len(value) > 0 and all(map(check.is_sequence, value))
            default = self._defaults().get(key, ())
            return nested and not (check.is_sequence(default) and np.ndim(default) > 1)
        return check.is_sequence(value)

    def _axis(self, key: str, value: Any) -> list[Any]:
        if not self._is_grid(key, value):
            return [check.plain(value) if isinstance(value, np.generic) else value]
        if not 0 < len(value) <= MAX_SETTINGS:
            raise check.refuse(key, value, f"a value or a list of 1 to {MAX_SETTINGS:,} values")
        values = [check.plain(each) for each in value]
        if len({_text(each) for each in values}) < len(values):
            raise check.refuse(key, value, "a list of different values")
        return values

    def _defaults(self) -> dict[str, Any]:
        return {key: p.default for key, p in inspect.signature(type(self)).parameters.items()}

    def _shown(self, params: dict[str, Any]) -> set[str]:
        defaults = self._defaults()
        return {
            key
            for key, value in params.items()
            if key not in defaults
            or self._is_grid(key, value)
            or _text(value) != _text(defaults[key])
        }


def _text(value: Any) -> str:
    """Spell a value for a column's name, the same whether it came as 2, 2.0 or a NumPy number."""
    value = check.plain(value)
    if check.is_sequence(value):
        return "x".join(map(_text, value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return getattr(value, "__name__", None) or str(value)
