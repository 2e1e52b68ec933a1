"""Scores of held-out predictions, with intervals that resample whole units.

Every metric is computed for many weightings of the units at once, which is what makes a
bootstrap cheap. scikit-learn's functions take one weighting a call, and are the tests' oracle.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtrit
from scipy.stats import rankdata

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Interval = tuple[float, float]

LEVEL = 0.95
TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "mcc": "MCC",
    "kappa": "Kappa",
    "tpr": "TPR",
    "tnr": "TNR",
    "ppv": "PPV",
    "npv": "NPV",
    "roc_auc": "ROC AUC",
    "dice": "Mean Dice",
    "iou": "Mean IoU",
    "objects_found": "Objects found",
    "false_alarms": "False alarms",
    "r2": "R²",
    "mae": "Mean absolute error",
    "spearman": "Rank correlation",
}

_NO_GAIN = "Texture adds nothing that can be told from zero"
_DRAWS = 1000
_CHUNK_VALUES = 2**20
_PAPER_DRAWS, _PAPER_SHARE, _PAPER_Z = 100, 0.8, 1.96


@dataclass(frozen=True)
class HeldOut:
    """Predictions for test samples, pooled over folds. Classes are numbered from 0.

    With two classes, `positive` is the one that TPR is about and `scores` favour. With none,
    `truth` and `predicted` are the numbers themselves. `shares` has a column of scores a class.
    """

    truth: NDArray[Any]
    predicted: NDArray[Any]
    scores: Floats
    n_classes: int
    positive: int = 1
    shares: Any = None

    def confusion(self) -> NDArray[np.int64]:
        """Count the samples of each true class (rows) by predicted class (columns)."""
        cells = self.truth * self.n_classes + self.predicted
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1)


def point_metrics(held: HeldOut) -> dict[str, float]:
    """Give each metric. One that divides by zero is NaN, but MCC and kappa are then 0."""
    measure = _weighted_metrics(held, np.zeros(len(held.truth), np.intp))
    return {name: float(values[0]) for name, values in measure(np.ones((1, 1))).items()}


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The metrics of held-out predictions, and their values under a Bayesian bootstrap of units."""

    point: dict[str, float]
    draws: dict[str, Floats]
    #: The share of the draws that lies beyond each end of an interval.
    tail: float

    @classmethod
    def of(
        cls, held: HeldOut, units: Indices, seed: int, repeats: int = 1, stream: int = 0
    ) -> "Bootstrap":
        """Resample `units`. Those of one seed get the same weights, so that draws are paired.

        The prior is one right and one wrong sample, shared among the classes, so that a perfect
        score on ten images is not reported as certain; each `stream` weighs it anew. `repeats`
        is how often a sample was tested.
        """
        point = point_metrics(held)
        units = np.unique(units, return_inverse=True)[1]
        if (count := int(units.max()) + 1) < 2:
            return cls(point, dict.fromkeys(point, np.array([np.nan])), 0)
        # A constant prediction, such as the majority's, cannot be right or wrong by luck.
        padded = _with_prior(held) if held.n_classes and np.ptp(held.predicted) else held
        priors = len(padded.truth) - len(held.truth)
        measure = _weighted_metrics(padded, np.r_[units, count + np.arange(priors)])
        shared, own = np.random.default_rng(seed), np.random.default_rng([seed, stream, 1])

        def weights(draws: int) -> Floats:
            prior = repeats * own.standard_gamma(1 / max(held.n_classes, 1), (priors, draws))
            return np.vstack([shared.standard_exponential((count, draws)), prior])

        return cls(point, _draw(measure, weights, _DRAWS, len(units)), _tail(count))

    @classmethod
    def of_shares(
        cls, shares: dict[str, tuple[Any, Any]], units: Indices, seed: int
    ) -> "Bootstrap":
        """Resample `units` for shares, each a sum of parts over a sum of wholes, one a sample.

        The prior is half a unit at 0 and half at 1. A share that nothing counts towards is NaN.
        """
        point, draws, rng = {}, {}, np.random.default_rng(seed)
        for name, terms in shares.items():
            parts, wholes = (np.bincount(units, np.asarray(term, float)) for term in terms)
            parts, wholes = parts[wholes > 0], wholes[wholes > 0]
            point[name] = float(parts.sum() / wholes.sum()) if len(wholes) else np.nan
            draws[name] = np.array([np.nan])
            if len(wholes) > 1:
                weights = rng.standard_exponential((_DRAWS, len(wholes)))
                ones, zeros = rng.standard_gamma(0.5, (2, _DRAWS)) * wholes.mean()
                draws[name] = (weights @ parts + ones) / (weights @ wholes + ones + zeros)
        return cls(point, draws, _tail(max(2, len(np.unique(units)))))

    def intervals(self) -> dict[str, Interval]:
        """Give each metric's 95% interval; NaN if there is only one unit."""
        return {name: self._interval(self.point[name], self.draws[name]) for name in self.point}

    def gain(self, other: "Bootstrap", over: str, metric: str) -> "Gain":
        """Give the paired difference from another model, named `over`, on the same samples."""
        value = self.point[metric] - other.point[metric]
        interval = self._interval(value, self.draws[metric] - other.draws[metric])
        return Gain(over, metric, value, interval)

    def _interval(self, value: float, draws: Floats) -> Interval:
        low, high = np.quantile(draws, [self.tail, 1 - self.tail])
        return float(np.minimum(low, value)), float(np.maximum(high, value))


@dataclass(frozen=True)
class Gain:
    """How far a model's `metric` lies above that of the model `over`, with its 95% interval."""

    over: str
    metric: str
    value: float
    interval: Interval

    @property
    def is_clear(self) -> bool:
        """Whether it is positive beyond doubt."""
        return self.interval[0] > 0

    def __str__(self) -> str:
        low, high = self.interval
        within = f"95% interval {low:+z.3f} to {high:+z.3f}" if low == low else "no interval"
        return f"{self.value:+z.3f} ({within})"

    def comparison(self) -> str:
        """Say how the main features differ from those named `over`."""
        finding = "do better than" if self.is_clear else "cannot be told from"
        finding = "do worse than" if self.interval[1] < 0 else finding
        title = in_prose(TITLES[self.metric])
        return f"The main features {finding} {self.over}: the difference in {title} is {self}."

    def verdict(self) -> str:
        """Say what texture adds to the best baseline."""
        title = in_prose(TITLES[self.metric])
        finding = "Texture beats the baselines" if self.is_clear else _NO_GAIN
        gain = f"the gain in {title} over the best baseline, {self.over}, is {self}"
        return f"{finding}: {gain}." + " That baseline does better." * (self.interval[1] < 0)


def in_prose(title: str) -> str:
    """Give a metric's title as it stands within a sentence."""
    return title.lower() if title[1].islower() else title


def paper_intervals(held: HeldOut, seed: int) -> dict[str, Interval]:
    """Give mean +- 1.96 sd / sqrt(100) over 100 random 80% subsets of the test samples.

    This is the interval of the tile paper. It is that of the subsets' mean, and says little
    about new data.
    """
    size = len(held.truth)
    measure = _weighted_metrics(held, np.arange(size))
    rng = np.random.default_rng(seed)
    subset = (np.arange(size) < round(_PAPER_SHARE * size)).astype(np.float64)

    def weights(draws: int) -> Floats:
        return np.column_stack([rng.permutation(subset) for _ in range(draws)])

    bounds = {}
    for name, values in _draw(measure, weights, _PAPER_DRAWS, size).items():
        reach = _PAPER_Z * values.std() / np.sqrt(_PAPER_DRAWS)
        bounds[name] = float(values.mean() - reach), float(values.mean() + reach)
    return bounds


def _tail(units: int) -> float:
    """Widen the narrow percentiles of few units, as Student's t widens the normal."""
    return float(ndtr(np.sqrt((units + 1) / (units - 1)) * stdtrit(units - 1, (1 - LEVEL) / 2)))


def _draw(
    measure: Callable[[Floats], dict[str, Floats]],
    weights: Callable[[int], Floats],
    draws: int,
    samples: int,
) -> dict[str, Floats]:
    step = max(1, _CHUNK_VALUES // samples)
    parts = [measure(weights(min(step, draws - start))) for start in range(0, draws, step)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _with_prior(held: HeldOut) -> HeldOut:
    classes = np.arange(held.n_classes)
    predicted = np.r_[classes, np.roll(classes, 1)]
    return HeldOut(
        np.r_[held.truth, classes, classes],
        np.r_[held.predicted, predicted],
        np.r_[held.scores, np.where(predicted == held.positive, np.inf, -np.inf)],
        held.n_classes,
        held.positive,
    )


def _weighted_metrics(held: HeldOut, units: Indices) -> Callable[[Floats], dict[str, Floats]]:
    """Give the function from weights, (n_units, n_draws), to each metric's n_draws values."""

    def tally(bins: Indices, size: int, counted: NDArray[np.bool_] | bool = True) -> csr_array:
        ones = np.ones(len(units)) * counted
        return csr_array((ones, (bins, units)), shape=(size, units.max() + 1))

    if not held.n_classes:
        return _numeric_metrics(held, units)
    actual = tally(held.truth, held.n_classes)
    called = tally(held.predicted, held.n_classes)
    right = tally(held.truth, held.n_classes, held.truth == held.predicted)
    if held.n_classes != 2:
        return lambda weights: _from_tallies(actual @ weights, called @ weights, right @ weights)

    levels, ranks = np.unique(held.scores, return_inverse=True)
    positives = tally(ranks, len(levels), held.truth == held.positive)
    negatives = tally(ranks, len(levels), held.truth != held.positive)

    def measure(weights: Floats) -> dict[str, Floats]:
        tallies = actual @ weights, called @ weights, right @ weights
        return {
            **_from_tallies(*tallies),
            **_rates(*tallies, held.positive),
            "roc_auc": _area(positives @ weights, negatives @ weights),
        }

    return measure


def _numeric_metrics(held: HeldOut, units: Indices) -> Callable[[Floats], dict[str, Floats]]:
    # The ranks are those of the whole sample under every weighting.
    errors, truth = held.predicted - held.truth, held.truth - held.truth.mean()
    ours, theirs = (rankdata(part) - (len(part) + 1) / 2 for part in (held.predicted, held.truth))
    terms = [
        errors**2,
        abs(errors),
        truth,
        truth**2,
        ours,
        ours**2,
        theirs,
        theirs**2,
        ours * theirs,
    ]
    sums = np.array([np.bincount(units, term) for term in [np.ones(len(units)), *terms]])

    def measure(weights: Floats) -> dict[str, Floats]:
        squared, absolute, t, tt, x, xx, y, yy, xy = sums[1:] @ weights / (sums[0] @ weights)
        return {
            "r2": 1 - _ratio(squared, tt - t**2),
            "mae": absolute,
            "spearman": _ratio(xy - x * y, np.sqrt(((xx - x**2) * (yy - y**2)).clip(0))),
        }

    return measure


def _from_tallies(actual: Floats, called: Floats, right: Floats) -> dict[str, Floats]:
    total = actual.sum(axis=0)
    accuracy = right.sum(axis=0) / total
    true_shares, called_shares = actual / total, called / called.sum(axis=0)
    chance = (true_shares * called_shares).sum(axis=0)
    spread = (1 - (true_shares**2).sum(axis=0)) * (1 - (called_shares**2).sum(axis=0))
    return {
        "accuracy": accuracy,
        "balanced_accuracy": np.nanmean(_ratio(right, actual), axis=0),
        "mcc": _ratio(accuracy - chance, np.sqrt(spread.clip(0)), 0).clip(-1, 1),
        "kappa": _ratio(accuracy - chance, 1 - chance, 0),
    }


def _rates(actual: Floats, called: Floats, right: Floats, positive: int) -> dict[str, Floats]:
    recall, precision = _ratio(right, actual), _ratio(right, called)
    return {
        "tpr": recall[positive],
        "tnr": recall[1 - positive],
        "ppv": precision[positive],
        "npv": precision[1 - positive],
    }


def _area(positives: Floats, negatives: Floats) -> Floats:
    """Give the chance that a positive outscores a negative, from their weight at each score."""
    beaten = np.cumsum(negatives, axis=0) - negatives / 2
    pairs = positives.sum(axis=0) * negatives.sum(axis=0)
    return _ratio((positives * beaten).sum(axis=0), pairs)


def _ratio(above: Floats, below: Floats, undefined: float = np.nan) -> Floats:
    return np.divide(above, below, out=np.full(above.shape, float(undefined)), where=below > 0)
