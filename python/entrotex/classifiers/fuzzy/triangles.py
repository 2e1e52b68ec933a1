"""Paper B's three ways of fitting one triangle to each class and feature."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.fuzzy.base import RuleClassifier
from entrotex.classifiers.fuzzy.rule_base import RuleBase
from entrotex.classifiers.fuzzy.rules import Condition, Rule

TriangleFit = Literal["mean", "median", "histogram"]

_BINS = 100
_FOOT_LEVEL = 0.01  # of the histogram's peak


def fit_triangles(table: Floats, codes: Codes, fitting: TriangleFit) -> Floats:
    """Return (left foot, core, right foot) of shape (classes, features, 3).

    `codes` numbers the samples' classes from 0.
    """
    check.choice("fitting", fitting, get_args(TriangleFit))
    low, high = table.min(axis=0), table.max(axis=0)
    triangles = []
    for code in range(codes.max() + 1):
        values = table[codes == code]
        if fitting == "histogram":
            triangles.append(_histogram_triangles(values, low, high))
        else:
            left, right = values.min(axis=0), values.max(axis=0)
            core = values.mean(axis=0) if fitting == "mean" else np.median(values, axis=0)
            triangles.append(np.stack([left, np.clip(core, left, right), right], axis=1))
    return np.array(triangles)


def _histogram_triangles(values: Floats, low: Floats, high: Floats) -> Floats:
    span = high - low
    shares = (values - low) / np.where(span > 0, span, 1.0)
    bins = np.minimum(shares * _BINS, _BINS - 1).astype(np.intp)
    cells = bins + _BINS * np.arange(len(span))
    counts = np.bincount(cells.ravel(), minlength=_BINS * len(span)).reshape(-1, _BINS)
    peak = counts.max(axis=1, keepdims=True)
    above = counts > _FOOT_LEVEL * peak
    # A small class has many bins at the peak: the first would drag the core to the left.
    at_peak = np.cumsum(counts == peak, axis=1)
    middle = np.argmax(2 * at_peak >= at_peak[:, -1:], axis=1)
    edges = [above.argmax(axis=1), middle + 0.5, _BINS - above[:, ::-1].argmax(axis=1)]
    return low[:, None] + span[:, None] * (np.stack(edges, axis=1) / _BINS)


@dataclass(kw_only=True, repr=False, eq=False)
class TriangleClassifier(RuleClassifier):
    """A classifier that learns one rule a class, with a triangle for each feature."""

    preset: Literal["best", "paper"] = "best"
    fitting: TriangleFit | None = None

    def _default(self, best: Any, paper: Any) -> Any:
        """Return the preset's value for a setting that was left open."""
        return best if check.choice("preset", self.preset, ("best", "paper")) == "best" else paper

    def _fits_threshold(self) -> bool:
        return super()._fits_threshold() and self._default(True, paper=bool(self.threshold))

    def _learn(self, table: Floats, codes: Codes, untrained: RuleBase) -> RuleBase:
        triangles = fit_triangles(table, codes, self.fitting or self._default("mean", "histogram"))
        features = untrained.features
        # Constant features say nothing, and are left out if any varies.
        used = [column for column, f in enumerate(features) if f.high > f.low] or [0]
        rules = tuple(
            Rule(tuple(Condition(features[c].name, triangle=tuple(sets[c])) for c in used), label)
            for label, sets in zip(untrained.classes, triangles.tolist(), strict=True)
        )
        return replace(untrained, rules=rules, bias={})
