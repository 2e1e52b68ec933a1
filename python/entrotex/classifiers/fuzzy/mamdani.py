"""Mamdani inference, for many samples at once."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.fuzzy.base import RuleTrace, best_rule, by_class
from entrotex.classifiers.fuzzy.calibration import fit_gain_and_bias
from entrotex.classifiers.fuzzy.export import (
    OUTPUT_UNIVERSE,
    control_system,
    cut_heights,
    output_sets,
)
from entrotex.classifiers.fuzzy.koczy_hirota import interpolated_evidence, interpolated_trace
from entrotex.classifiers.fuzzy.rule_base import Conjunction, RuleBase
from entrotex.classifiers.fuzzy.sets import Support
from entrotex.classifiers.fuzzy.triangles import TriangleClassifier
from entrotex.errors import CountWarning


@dataclass(kw_only=True, repr=False, eq=False)
class Mamdani(TriangleClassifier):
    """Mamdani inference over fuzzy rules, one rule a class.

    Each class has a no/yes output. A rule says yes to its own class and no to the others, each
    output is defuzzified by its centroid, and the highest wins. Where no rule fires, or the best
    fire equally, Kóczy-Hirota interpolation decides and a warning says how often.

    Parameters
    ----------
    preset : {"best", "paper"}, default="best"
        What the settings left at None mean. ``"paper"`` is paper B's literal method:
        histogram, triangle, min, equal threshold.
    fitting : {"mean", "median", "histogram"}, optional
        A triangle's core is the class's mean (the default) or median, with feet at its extremes;
        or the peak of 100 bins, with feet at the outermost bins above 0.01 of the peak.
    support : {"triangle", "gaussian", "cauchy", "wide"}, optional
        The plain triangle; a Gaussian (the default) or Cauchy curve that is 1/2 half-way to a foot;
        or a triangle whose feet lie a tenth of the feature's range past its ends.
    conjunction : {"min", "product"}, optional
        What AND means. By default ``"product"``.
    threshold : {"fitted", "equal"}, optional
        Whether each class gets a bias fitted on the training set. By default it does.
    rules : RuleBase or path, optional
        Use these rules, and learn none. Settings left at None are then the rule base's own.

    Attributes
    ----------
    rule_base_ : RuleBase
    classes_ : ndarray
    fallback_share_ : float
        The share of the training samples that interpolation decided.

    Examples
    --------
    >>> model = Mamdani().fit([[0.0], [0.2], [0.8], [1.0]], ["a", "a", "b", "b"])
    >>> print(model.rule_base_.rules[0])
    IF   x0 is about 0.1 (from 0 to 0.2)
    THEN a
    """

    _method = "mamdani"
    support: Support | None = None
    conjunction: Conjunction | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn one rule a class; or, if `rules` is given, check them against the data."""
        super().fit(X, y)
        self.fallback_share_ = float(self.falls_back(X).mean())
        return self

    def _learn(self, table: Floats, codes: Codes, untrained: RuleBase) -> RuleBase:
        return replace(
            super()._learn(table, codes, untrained),
            support=self.support or self._default("gaussian", paper="triangle"),
            conjunction=self.conjunction or self._default("product", paper="min"),
        )

    def _adopt(self, base: RuleBase) -> RuleBase:
        base = super()._adopt(base)
        support, conjunction = self.support or base.support, self.conjunction or base.conjunction
        if (support, conjunction) == (base.support, base.conjunction):
            return base
        return replace(base, support=support, conjunction=conjunction, gain=1.0, bias={})

    def _log_activations(self, table: Floats) -> Floats:
        """Return ln of the height at which each rule cuts its consequents."""
        base = self.rule_base_
        return base.sets.log_firing(table, base.conjunction) + np.log(cut_heights(base))

    def _evidence(self, table: Floats) -> Floats:
        """Return ln of the area of each class's "yes": a triangle cut at h keeps h(2 - h)."""
        heights = by_class(self._log_activations(table), self.rule_base_, np.maximum)
        return heights + np.log(2 - np.exp(heights))

    def _calibrate(self, table: Floats, codes: Codes) -> tuple[float, Floats]:
        evidence = self._evidence(table)
        decided = ~_undecided(evidence)
        if len(np.unique(codes[decided])) < evidence.shape[1]:
            return 1.0, np.zeros(evidence.shape[1])
        return fit_gain_and_bias(evidence[decided], codes[decided])

    def _logits(self, table: Floats) -> Floats:
        logits = super()._logits(table)
        open_cases = _undecided(logits)
        if open_cases.any():
            warnings.warn(
                f"no rule fires, or the best fire equally, for {open_cases.sum()} of {len(table)} "
                "samples; interpolation between the rules decided those",
                CountWarning,
                stacklevel=3,
            )
            # Interpolate among the classes that share the lead, which is all if none fires.
            leading = (logits == logits.max(axis=1, keepdims=True))[open_cases]
            observed = table[open_cases, :, None]
            evidence = interpolated_evidence(self.rule_base_, observed, "core", table.shape[1])
            logits[open_cases] = np.where(leading, np.maximum(evidence, -1e300), -np.inf)
        return logits

    def falls_back(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Return which samples the rules leave open, so that interpolation decides them."""
        return _undecided(super()._logits(self._table(X)))

    def outputs(self, X: ArrayLike) -> Floats:
        """Return each class's defuzzified output, from 0 (no) to 1 (yes), before any bias.

        It is NaN where no rule fires. These are the outputs of `to_control_system`.
        """
        from skfuzzy import defuzz

        yes = self._evidence(self._table(X))
        ranked = np.sort(np.c_[np.full(len(yes), -np.inf), yes], axis=1)
        best, second = ranked[:, -1:], ranked[:, -2:-1]
        no = np.where(yes == best, second, best)
        with np.errstate(invalid="ignore"):
            share = np.exp(yes - np.logaddexp(yes, no))
        # The two sets are symmetric and apart, so cutting moves neither centroid, and that of their
        # union is the mean of the two by area. That spares scikit-fuzzy a call for each sample.
        low, high = (defuzz(OUTPUT_UNIVERSE, curve, "centroid") for curve in output_sets().values())
        return (low + share * (high - low))[:, self._class_order()]

    def to_control_system(self) -> Any:
        """Return a `skfuzzy.control.ControlSystem`: one input a feature, one output a class.

        The outputs are named ``"is <class>"`` and equal `outputs`: to 1e-9 for triangles, and to
        1e-4 for curves, which scikit-fuzzy samples on a grid. It loses accuracy where no rule is
        stronger than about 1e-9, as is common for a product of many antecedents. Simulate with
        ``cache=False``, or it can return the previous sample's output when no rule fires.
        """
        check_is_fitted(self)
        return control_system(self.rule_base_)

    def _trace(self, sample: Floats, winner: int, runner_up: int) -> RuleTrace:
        base = self.rule_base_
        if _undecided(super()._logits(sample))[0]:
            trace = interpolated_trace(base, sample, winner, runner_up, "core", sample.size)
            return trace._replace(biased=False)
        merits = self._log_activations(sample)[0]
        won = _log_fit(base, sample, best_rule(merits, base, winner))
        influences = base.gain * (won - _log_fit(base, sample, best_rule(merits, base, runner_up)))
        return RuleTrace(base.firing(sample)[0], merits, influences, interpolated=False)


def _undecided(logits: Floats) -> NDArray[np.bool_]:
    best = logits.max(axis=1, keepdims=True)
    return ((logits == best).sum(axis=1) > 1) | np.isinf(best[:, 0])


def _log_fit(base: RuleBase, sample: Floats, rule: int | None) -> Floats:
    """Return what each feature adds to ln of a rule's strength; under min only the weakest does."""
    own = base.sets.rule == rule
    memberships = base.sets.memberships(sample[0])[own]
    if base.conjunction == "min":
        memberships[memberships > memberships.min(initial=1)] = 1
    terms = np.zeros(sample.shape[1])
    terms[base.sets.column[own]] = np.log(np.maximum(memberships, np.finfo(np.float64).tiny))
    return terms
