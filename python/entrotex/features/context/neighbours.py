"""Context for tiles: each tile against its frame and its neighbours, and smoothing of scores.

Only tiles on the regular grid serve as another's context. Prediction adds tiles along the right
and bottom edges, and the others must not then differ from what a model was trained on.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from entrotex.errors import ParameterError
from entrotex.features.base import CONTEXT_EDITION
from entrotex.features.context.surroundings import measure_surroundings, surroundings_names
from entrotex.images.image import Image
from entrotex.measures.inputs import Floats

Origins = NDArray[np.intp]

# Gaussian widths and their reach, in tiles.
_NEARBY_SIGMA = 1.0
_SMOOTHING_SIGMA = 0.5
_REACH = 1.5
_BORDER_WEIGHT = 1e-3


def context_names(names: Sequence[str], edition: int = CONTEXT_EDITION) -> list[str]:
    """Name every column that `add_context` returns, starting with `names` themselves."""
    derived = [f"{name} {kind}" for kind in ("vs frame", "nearby") for name in names]
    return [*names, *derived, *surroundings_names(edition)]


def add_context(
    values: Floats,
    names: Sequence[str],
    frame: Image,
    origins: Origins,
    tile: int,
    step: int,
    edition: int = CONTEXT_EDITION,
) -> Floats:
    """Return one frame's feature table with the context columns appended.

    These are each column less its mean over the frame, its mean over the tile's neighbourhood, and
    the frame's own `measure_surroundings`. A black border and undefined values are in no mean.

    Parameters
    ----------
    values : ndarray of shape (tiles, len(names))
    names : sequence of str
    frame : Image
        A grey or colour picture, which is read whole whatever its region.
    origins : ndarray of shape (tiles, 2)
        Each tile's top-left pixel. Tiles may overlap.
    tile, step : int
        Their side, and the spacing of the regular grid.
    edition : int
        Of the surroundings. Models of the first release were trained with 1.
    """
    if values.shape != (len(origins), len(names)):
        raise ParameterError(
            f"values must have a row for each of {len(origins)} tiles and a column for each of "
            f"{len(names)} names, got shape {values.shape}"
        )
    surroundings = measure_surroundings(frame, origins, tile, edition)
    defined = np.isfinite(values)
    known = np.where(defined, values, 0.0)
    weights = defined * (surroundings[:, :1] + _BORDER_WEIGHT)
    on_grid = weights * _on_grid(origins, step)[:, None]
    with np.errstate(invalid="ignore"):  # a mean of no defined value is undefined
        relative = values - (known * on_grid).sum(axis=0) / on_grid.sum(axis=0)
        nearby = _local_mean(known, weights, origins, tile, step, _NEARBY_SIGMA)
    return np.hstack([values, relative, nearby, surroundings])


def smooth_scores(scores: Floats, origins: Origins, tile: int, step: int) -> Floats:
    """Average one frame's scores, of shape (tiles,) or (tiles, classes), with their neighbours'.

    The weights are a Gaussian half a tile wide.
    """
    table = scores.reshape(len(origins), -1)
    smoothed = _local_mean(table, np.ones_like(table), origins, tile, step, _SMOOTHING_SIGMA)
    return smoothed.reshape(scores.shape)


def _on_grid(origins: Origins, step: int) -> NDArray[np.bool_]:
    """Tell the regular tiles from those of a last row or column that is aligned to the edge."""
    return (origins % step == 0).all(axis=1)


def _local_mean(
    values: Floats, weights: Floats, origins: Origins, tile: int, step: int, sigma: float
) -> Floats:
    """Return each tile's weighted mean over itself and the regular tiles around it."""
    on_grid = _on_grid(origins, step)[:, None]
    (rows, row_of), (columns, column_of) = (np.unique(o, return_inverse=True) for o in origins.T)
    down, across = _gaussian(rows / tile, sigma), _gaussian(columns / tile, sigma)

    def local_sum(terms: Floats) -> Floats:
        grid = np.zeros((len(rows), len(columns), terms.shape[1]))
        grid[row_of, column_of] = terms * on_grid
        grid = (down @ grid.reshape(len(rows), -1)).reshape(grid.shape).swapaxes(0, 1)
        grid = (across @ grid.reshape(len(columns), -1)).reshape(grid.shape)
        return grid[column_of, row_of] + terms * ~on_grid

    return local_sum(values * weights) / local_sum(weights)


def _gaussian(places: Floats, sigma: float) -> sparse.csr_array:
    """Return the weights between sorted places, as a banded matrix."""
    first = np.searchsorted(places, places - _REACH - 1e-9)
    counts = np.searchsorted(places, places + _REACH + 1e-9) - first
    starts = np.r_[0, np.cumsum(counts)]
    others = np.arange(starts[-1]) + np.repeat(first - starts[:-1], counts)
    weights = np.exp(-0.5 * ((places[others] - np.repeat(places, counts)) / sigma) ** 2)
    return sparse.csr_array((weights, others, starts), shape=(len(places), len(places)))
