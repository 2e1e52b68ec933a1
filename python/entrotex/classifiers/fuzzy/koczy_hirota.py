"""Classification by interpolation between rules."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from entrotex import _checks as check
from entrotex.classifiers.base import Floats
from entrotex.classifiers.fuzzy.base import RuleTrace, best_rule, by_class
from entrotex.classifiers.fuzzy.interpolation import check_exponent, log_weights, scaled_squares
from entrotex.classifiers.fuzzy.rule_base import RuleBase
from entrotex.classifiers.fuzzy.triangles import TriangleClassifier
from entrotex.errors import ParameterError

Defuzzify = Literal["core", "centroid"]

# How much each corner of a conclusion counts: the middle of its core, or a triangle's centroid.
_CORNER_SHARES = {
    "core": {1: 1 / 2, 2: 1 / 2},
    "centroid": {0: 1 / 3, 1: 1 / 6, 2: 1 / 6, 3: 1 / 3},
}


@dataclass(kw_only=True, repr=False, eq=False)
class KoczyHirota(TriangleClassifier):
    """Stabilised Kóczy-Hirota interpolation between fuzzy rules, one rule a class.

    Each class has a no/yes output, interpolated by `interpolate`'s equations; the highest wins.

    Parameters
    ----------
    preset : {"best", "paper"}, default="best"
        What the settings left at None mean. ``"paper"`` is paper B's literal method:
        histogram, centroid, equal threshold.
    fitting : {"mean", "median", "histogram"}, optional
        A triangle's core is the class's mean (the default) or median, with feet at its extremes;
        or the peak of 100 bins, with feet at the outermost bins above 0.01 of the peak.
    defuzzify : {"core", "centroid"}, optional
        What of the conclusion is compared. By default its core.
    exponent : float, optional
        Weights fall with this power of the distance. By default the number of features.
    threshold : {"fitted", "equal"}, optional
        Whether each class gets a bias fitted on the training set. By default it does, unless
        `rules` is given.
    rules : RuleBase or path, optional
        Use these rules, and learn none.

    Attributes
    ----------
    rule_base_ : RuleBase
    classes_ : ndarray

    Examples
    --------
    >>> model = KoczyHirota().fit([[0.0], [0.2], [0.8], [1.0]], ["a", "a", "b", "b"])
    >>> model.predict([[0.35]]).tolist()
    ['a']
    """

    _method = "koczy_hirota"
    defuzzify: Defuzzify | None = None
    exponent: float | None = None

    def _settings(self) -> tuple[Defuzzify, float]:
        defuzzify = self.defuzzify or self._default("core", paper="centroid")
        check.choice("defuzzify", defuzzify, get_args(Defuzzify))
        return defuzzify, check_exponent(self.exponent, len(self.rule_base_.features))

    def _evidence(self, table: Floats) -> Floats:
        return interpolated_evidence(self.rule_base_, table[..., None], *self._settings())

    def _trace(self, sample: Floats, winner: int, runner_up: int) -> RuleTrace:
        return interpolated_trace(self.rule_base_, sample, winner, runner_up, *self._settings())

    def outputs(self, X: ArrayLike) -> Floats:
        """Return each class's defuzzified output, from 0 (no) to 1 (yes), before any bias.

        Parameters
        ----------
        X : array-like of shape (samples, features), or (samples, features, 3 or 4)
            Crisp observations, or fuzzy ones as triangles or trapezoids.
        """
        return np.exp(self._observed_evidence(X))[:, self._class_order()]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's score, for crisp or fuzzy observations as `outputs` takes them."""
        evidence = self._observed_evidence(X)
        return softmax(self._weighed(evidence), axis=1)[:, self._class_order()]

    def _observed_evidence(self, X: ArrayLike) -> Floats:
        if hasattr(X, "columns") or np.asarray(X).ndim != 3:
            return self._evidence(self._table(X))
        sets = np.asarray(X, dtype=np.float64)
        if sets.shape[2] not in (3, 4) or (np.diff(sets) < 0).any():
            raise ParameterError("a fuzzy observation needs 3 or 4 ascending corners a feature")
        corners = [self._table(sets[..., corner]) for corner in (0, 1, -2, -1)]
        return interpolated_evidence(self.rule_base_, np.stack(corners, 2), *self._settings())


def interpolated_evidence(
    base: RuleBase, observed: Floats, defuzzify: Defuzzify, exponent: float
) -> Floats:
    """Return ln of each class's output, for observations of shape (samples, features, 1 or 4)."""
    return by_class(_log_shares(base, observed, defuzzify, exponent), base, np.logaddexp)


def _log_shares(base: RuleBase, observed: Floats, defuzzify: Defuzzify, exponent: float) -> Floats:
    """Return ln of each rule's share of the defuzzified conclusion.

    "Yes" is "no" moved up by 1, so a corner of a class's conclusion lies above that of "no" by
    the share of the weight that the class's rules have. Their mean needs no ordering.
    """
    rules = base.sets.closed_corners()
    shares = dict(_CORNER_SHARES[defuzzify])
    if observed.shape[2] == 1 and np.array_equal(rules[..., 1], rules[..., 2]):
        shares[1] += shares.pop(2)  # triangles have one core: measure it once
    total = np.full((len(observed), len(rules)), -np.inf)
    for corner, share in shares.items():
        points = observed[..., corner % observed.shape[2]]
        weights = log_weights(rules[..., corner], points, base.sets.span, exponent)
        weights = log_softmax(weights + np.log(base.weights), axis=1)
        total = np.logaddexp(total, weights + np.log(share))
    return total


def interpolated_trace(
    base: RuleBase,
    sample: Floats,
    winner: int,
    runner_up: int,
    defuzzify: Defuzzify,
    exponent: float,
) -> RuleTrace:
    """Credit each feature with how much nearer it lies to the winner's rule than the rival's."""
    merits = _log_shares(base, sample[..., None], defuzzify, exponent)[0]
    corners = base.sets.closed_corners()

    def squares(code: int) -> Floats:
        rule = best_rule(merits, base, code)
        if rule is None:
            return np.zeros(sample.shape[1])
        each = scaled_squares(sample - corners[rule].T, base.sets.span)
        shares = _CORNER_SHARES[defuzzify]
        return np.array(list(shares.values())) @ each[list(shares)]

    near, far = squares(winner), squares(runner_up)
    # Scaled so that, for cores, the influences add up to the log-odds that the distances give.
    gap = far.sum() - near.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = base.gain * exponent / 2 * (np.log(far.sum()) - np.log(near.sum())) / gap
    influences = (far - near) * (scale if np.isfinite(scale) else 1)
    return RuleTrace(np.exp(merits), merits, influences, interpolated=True)
