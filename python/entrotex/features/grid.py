"""Features over a grid of settings, colour channels and scales."""

import inspect
import itertools
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from entrotex import _checks as check
from entrotex.errors import EntrotexWarning, ParameterError
from entrotex.features._grids import expand, is_grid
from entrotex.features.base import Column, ImageFeature
from entrotex.images.colour import CHANNEL_NAMES, split_channels
from entrotex.images.image import Batch
from entrotex.measures.inputs import Floats

MAX_COLUMNS = 100_000

Setting = dict[str, Any]


class GridFeature(ImageFeature):
    """A feature of grey images, where a list for a scalar parameter makes a grid.

    It has the parameters ``color`` and ``scales``. Columns are ordered by channel, then setting,
    then scale. A subclass implements :meth:`parts` and :meth:`measure_channel`.
    """

    #: What the names of the columns start with.
    prefix: ClassVar[str]
    #: Parameters that are sequences by nature, though their defaults are not.
    sequence_params: ClassVar[tuple[str, ...]] = ()
    #: The choices of ``color``, each with the names of its channels.
    colors: ClassVar[dict[str, tuple[str, ...]]] = CHANNEL_NAMES

    def parts(self, setting: Setting) -> Sequence[str]:
        """Check one setting and name the values that it gives; one value needs no name."""
        raise NotImplementedError

    def measure_channel(
        self, batches: list[Batch], settings: list[Setting], scales: list[int]
    ) -> Floats:
        """Return one channel's columns for grey batches."""
        raise NotImplementedError

    def warn_of_misfit(self, scale: int) -> None:
        """Say that some columns are NaN because a region is too small for their scale."""
        message = f"{self.prefix} is NaN where a region is too small for scale {scale}"
        warnings.warn(message, EntrotexWarning, stacklevel=6)

    def columns(self) -> list[Column]:
        colors, settings, scales = self._grid()
        params = self.get_params(deep=False)
        shown = self._shown(params)
        parts = [self.parts(setting) for setting in settings]
        channels = [(color, channel) for color in colors for channel in self.colors[color]]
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

    def measure(self, batches: list[Batch]) -> Floats:
        colors, settings, scales = self._grid()
        blocks = []
        for color in colors:
            split = (
                [batch] if color == "joint" else split_channels(batch, color) for batch in batches
            )
            for channel in zip(*split, strict=True):
                blocks.append(self.measure_channel(list(channel), settings, scales))
        return np.hstack(blocks)

    def _grid(self) -> tuple[list[str], list[Setting], list[int]]:
        given = self.get_params(deep=False)
        # In the order of the signature, so that names and columns read as the call does.
        params = {key: given[key] for key in self._defaults() | given}
        scales = check.scale_list(params.pop("scales"))
        params.pop("n_threads", None)
        colors = [
            check.choice("color", each["color"], self.colors)
            for each in self._expand({"color": params.pop("color")})
        ]
        return colors, self._expand(params), scales

    def _expand(self, params: dict[str, Any]) -> list[Setting]:
        kinds = self._kinds()
        settings = expand(params, kinds)
        for key, value in params.items():
            if is_grid(value, kinds.get(key)) and len(set(map(_text, value))) < len(value):
                raise check.refuse(key, value, "a list of different values")
        return settings

    def _kinds(self) -> dict[str, Any]:
        return self._defaults() | dict.fromkeys(self.sequence_params, ())

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}

    def _shown(self, params: dict[str, Any]) -> set[str]:
        defaults, kinds = self._defaults(), self._kinds()
        return {
            key
            for key, value in params.items()
            if key not in defaults
            or is_grid(value, kinds[key])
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
