"""From the scores of a frame's tiles to a mask whose outline follows the picture."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.utils import gen_batches

from entrotex._checks import number
from entrotex.classifiers.compatibility import respelled
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.loading import Frame, load_frame
from entrotex.extraction.table import Indices, SampleTable
from entrotex.features.context.frame_view import Map, shrink
from entrotex.features.context.spreading import EdgeMap
from entrotex.images.image import Mask
from entrotex.images.sampling import Sampling
from entrotex.measures.inputs import Array, Floats

# What training chooses among. The last of the `_candidates` carries least well, so it has to
# lead by some Dice.
_HANDICAPS = (0.0, 0.0, 0.02)
_STIFFNESSES = (30.0, 300.0, 3000.0)
_LEVELS = 40
_AS_GOOD = 0.02  # of what the best Dice falls short of 1

_C, _SURROUNDINGS_SHARE = 0.03, 0.8
_REACH = 3.0  # in standard deviations; past it, one odd column would outvote the rest
#: So many frames, or pixels, settle the few numbers that are chosen.
_MOST_FRAMES, _MOST_PIXELS, _FEWEST_FRAMES = 320, 2**25, 6


@dataclass(frozen=True)
class Outliner:
    """The mask step of a tile model. As it is made, it serves a model that was saved without one.

    Attributes
    ----------
    weights : tuple of float
        Of a logistic model of the share of a tile that is covered: its intercept, the weight of
        the score's log-odds, and those of the table's columns. With none, the share is the score.
    centres, spreads : tuple of float
        What the log-odds and the columns are standardised by.
    stiffness : float
        How far those shares are spread between the picture's edges.
    cut : float
        The mask is where the result is above this share of its peak in the frame.
    floor : float
        A frame whose peak is no higher has an empty mask.
    """

    weights: tuple[float, ...] = ()
    centres: tuple[float, ...] = ()
    spreads: tuple[float, ...] = ()
    stiffness: float = 300.0
    cut: float = 0.6
    floor: float = 0.0

    @classmethod
    def from_dict(cls, stored: dict[str, Any], columns: int) -> "Outliner":
        """Take the fields from the settings of a model file, whose table has so many columns."""
        weights, centres, spreads = (
            tuple(map(float, stored[name])) for name in ("weights", "centres", "spreads")
        )
        fits = len(weights) - 2 == len(centres) - 1 == len(spreads) - 1 == columns
        if weights and not (fits and np.isfinite(weights + centres).all() and min(spreads) > 0):
            raise ValueError("its mask step is not valid")
        stiffness = number("stiffness", stored["stiffness"], 0, 1e5)
        cut, floor = number("cut", stored["cut"], 1e-3, 1), number("floor", stored["floor"], 0, 1)
        return cls(weights, centres, spreads, stiffness, cut, floor)

    def with_cover(self, table: SampleTable, scores: Floats) -> Array:
        """Give the samples of a table of features, with the ``cover`` that `mask` needs."""
        if not self.weights:
            return table.samples
        samples = table.samples.copy()
        for rows in gen_batches(len(table), 2**12):
            terms = _terms(scores[rows, 1], table.values[rows])
            samples["cover"][rows] = expit(
                _standard(terms, self.centres, self.spreads) @ self.weights
            )
        return samples

    def mask(self, frame: Frame, tiles: SampleTable, sampling: Sampling) -> Mask:
        """Give a frame's mask at its own size. It is empty unless some tile was labelled 1."""
        if (tiles.target == 1).any():
            edges = EdgeMap.of(frame.image, sampling.tile or 1)
            cover = tiles.samples["cover"] if self.weights else tiles.values[:, 1]
            cells = edges.between_tiles(cover[:, None], tiles.samples["origin"][:, 1:])
            field = edges.spread(cells, self.stiffness)[..., 0]
            if (peak := field.max()) > self.floor:
                mask = edges.above(field, float(self.cut * peak), frame.stored.shape)
                return mask if frame.stored.region is None else mask & frame.stored.region
        return np.zeros(frame.stored.shape, bool)


def has_outlines(table: SampleTable, sampling: Sampling) -> bool:
    """Tell whether a table is of a detector's tiles in pictures, which are read whole."""
    samples = table.samples
    return sampling.is_detector and not (samples["is_volume"].any() or samples["part"].any())


def fit_outliner(
    table: SampleTable,
    scores: Floats,
    folds: Indices,
    surroundings: int,
    sampling: Sampling,
    dataset: Dataset,
) -> Outliner:
    """Choose the mask step with the highest mean Dice on training frames that were held out.

    Parameters
    ----------
    table : SampleTable
        The training tiles, whose last `surroundings` columns are the context's own.
    scores, folds : ndarray of shape (tiles,)
        Each tile's score by a classifier that had not seen its fold, and that fold's number.
    """
    frames, origins = _some_frames(table), table.samples["origin"][:, 1:]

    def digest(rows: Indices) -> tuple[EdgeMap, Map, Array]:
        frame = load_frame(dataset, table.image[rows[0]], sampling)
        edges, truth = EdgeMap.of(frame.image, sampling.tile or 1), frame.mask()
        return edges, shrink(truth, edges.cell), sampling.counts(truth, origins[rows])

    edge_maps, truths, counts = zip(*map(digest, frames), strict=True)
    rows, cover = np.concatenate(frames), np.concatenate(counts) / edge_maps[0].tile ** 2
    if np.ptp(cover) == 0:
        return Outliner()
    defined = np.ma.masked_invalid(terms := _terms(scores[rows], table.values[rows]))
    centres, spreads = defined.mean(axis=0).filled(0), defined.std(axis=0).filled(0)
    spreads[spreads <= 1e-6 * np.abs(centres)] = 1
    terms = _standard(terms, centres, spreads)
    # Dice is a mean over frames, in which a small object counts as much as a large one.
    sizes = np.repeat([truth.mean() for truth in truths], list(map(len, frames)))
    worth = np.sqrt(cover.mean() / (sizes + cover.mean() / 20))
    weights = _candidates(terms, cover, worth, surroundings)
    held_out = np.zeros((len(table), weights.shape[1]))
    for fold in np.unique(folds[rows]):
        can_learn = (rest := folds[rows] != fold).any() and np.ptp(cover[rest])
        own = (
            _candidates(terms[rest], cover[rest], worth[rest], surroundings)
            if can_learn
            else weights
        )
        held_out[rows[~rest]] = expit(terms[~rest] @ own)

    def trial(rows: Indices, edges: EdgeMap, truth: Map) -> tuple[Array, Array, bool]:
        maps = edges.between_tiles(held_out[rows], origins[rows])
        return _trial(np.dstack([edges.spread(maps, each) for each in _STIFFNESSES]), truth)

    trials = zip(*map(trial, frames, edge_maps, truths), strict=True)
    field, cut, floor = _best(*map(np.array, trials))
    stiffness, chosen = list(itertools.product(_STIFFNESSES, weights.T.tolist()))[field]
    return Outliner(
        tuple(chosen), tuple(centres.tolist()), tuple(spreads.tolist()), stiffness, cut, floor
    )


def _terms(scores: Floats, values: Floats) -> Floats:
    return np.column_stack([logit(scores.clip(1e-3, 1 - 1e-3)), values])


def _standard(terms: Floats, centres: ArrayLike, spreads: ArrayLike) -> Array:
    """Give a column of ones, and the terms in standard deviations; 0 where they are undefined."""
    standard = np.nan_to_num((terms - np.asarray(centres)) / np.asarray(spreads)).clip(
        -_REACH, _REACH
    )
    return np.column_stack([np.ones(len(terms)), standard]).astype(np.float32)


def _some_frames(table: SampleTable) -> list[Indices]:
    """Give the rows of frames spread evenly through those with objects and those without."""
    frames = sorted(table.frames(), key=lambda rows: not table.target[rows].any())
    affordable = _MOST_PIXELS // table.samples["shape"].prod(axis=1).mean()
    count = min(len(frames), int(np.clip(affordable, _FEWEST_FRAMES, _MOST_FRAMES)))
    return [frames[place] for place in np.linspace(0, len(frames) - 1, count).astype(int)]


def _candidates(terms: Array, cover: Array, worth: Array, surroundings: int) -> Floats:
    """Give three columns of weights: for the score alone, with the surroundings, and with all.

    Score and surroundings are fitted apart. Together the score would take most of the weight, and
    it carries less well to other cameras, as it also rests on fine texture and absolute colour.
    """
    from sklearn.linear_model import LogisticRegression

    # A tile that is partly covered counts as a yes and as a no.
    counts = np.column_stack([1 - cover, cover * worth])
    rows, labels = np.nonzero(counts)

    def fit(columns: slice, inverse_penalty: float) -> Floats:
        settings = {"C": inverse_penalty, "tol": 1e-3, "max_iter": 1000}
        model = LogisticRegression(**respelled(LogisticRegression, settings))
        model.fit(terms[rows, columns], labels, counts[rows, labels])
        weights = np.zeros(terms.shape[1])
        weights[0], weights[columns] = model.intercept_[0], model.coef_[0]
        return weights

    alone = fit(slice(1, 2), 1.0)
    around = fit(slice(-surroundings, None), _C) if surroundings else alone
    mixed = alone + _SURROUNDINGS_SHARE * (around - alone)
    return np.column_stack([alone, mixed, fit(slice(1, None), _C)])


def _trial(fields: Array, truth: Array) -> tuple[Array, Array, bool]:
    """Give each field's peak, its Dice at each cut, and whether the frame has an object."""
    flat = fields.reshape(truth.size, -1).T
    peaks = flat.max(axis=1)
    levels = (flat * (_LEVELS / (peaks[:, None] + 1e-30))).astype(np.intp).clip(0, _LEVELS - 1)
    tallies = [[np.bincount(own, w, _LEVELS) for w in (None, truth.ravel())] for own in levels]
    sizes, hits = np.cumsum(np.array(tallies)[..., ::-1], axis=2)[..., ::-1].swapaxes(0, 1)
    return peaks, 2 * hits / (sizes + truth.sum() + 1e-9), bool(truth.any())


def _best(peaks: Array, dice: Array, has_object: Array) -> tuple[int, float, float]:
    """Give the number of the best field, its cut and its floor.

    An empty mask in a frame without objects has a Dice of 1. Such frames together count for no
    more than the others, or in a video that is mostly clear the best mask would be none.
    """
    means = dice[has_object].mean(axis=0)
    field = (means.max(axis=1) - np.tile(_HANDICAPS, len(_STIFFNESSES))).argmax()
    top = means[field].max()
    # An unfamiliar object is scored less evenly, so of cuts that are as good the lowest is safest.
    level = max(1, int(np.argmax(means[field] >= top - _AS_GOOD * abs(1 - top))))
    worth = min(1, has_object.sum() / max((~has_object).sum(), 1))
    floors = np.arange(_LEVELS) / _LEVELS
    totals = (peaks[:, field] > floors[:, None]) @ np.where(
        has_object, dice[:, field, level], -worth
    )
    best = floors[totals >= totals.max() - 1e-9]
    return int(field), float(level / _LEVELS), float(np.median(best))
