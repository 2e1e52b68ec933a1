"""Context for tiles: each tile against its frame and its neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def context_names(names: Sequence[str]) -> list[str]:
    """Name every column that `add_context` returns, starting with `names` themselves."""
    return [*names, *(f"{name} vs frame" for name in names), *(f"{name} nearby" for name in names)]


def add_context(
    values: NDArray[np.float64],
    names: Sequence[str],
    frame: NDArray[Any],
    origins: NDArray[np.intp],
    tile: int,
) -> NDArray[np.float64]:
    """Return one frame's feature table with the context columns appended."""
    return np.hstack([values, values - values.mean(axis=0), smooth_scores(values, origins, tile)])


def smooth_scores(
    scores: NDArray[np.float64], origins: NDArray[np.intp], tile: int
) -> NDArray[np.float64]:
    """Average one frame's scores, of shape (n,) or (n, classes), with their neighbours'."""
    near = np.abs(origins[:, None] - origins[None]).max(axis=2) <= tile
    smoothed: NDArray[np.float64] = (near / near.sum(axis=1, keepdims=True)) @ scores
    return smoothed
