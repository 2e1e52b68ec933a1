"""Mamdani inference, for many samples at once."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from entrotex.classifiers.fuzzy.base import (
    Account,
    Codes,
    RuleClassifier,
    RuleSource,
    best_rule,
    by_class,
)
from entrotex.classifiers.fuzzy.calibration import fit_gain_and_bias
from entrotex.classifiers.fuzzy.control import OUTPUT_SETS, OUTPUT_UNIVERSE, control_system
from entrotex.classifiers.fuzzy.fitting import Fitting, class_rules, fit_triangles
from entrotex.classifiers.fuzzy.koczy_hirota import (
    Preset,
    interpolated_account,
    interpolated_evidence,
    is_paper,
)
from entrotex.classifiers.fuzzy.rule_base import Conjunction, RuleBase
from entrotex.classifiers.fuzzy.sets import Floats, Support
from entrotex.errors import EntrotexWarning

if TYPE_CHECKING:
    from skfuzzy.control import ControlSystem


class Mamdani(RuleClassifier):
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
        Where a triangle's core and feet lie. By default ``"mean"``.
    support : {"triangle", "gaussian", "cauchy", "wide"}, optional
        The plain triangle, or one of three extended supports. By default ``"gaussian"``.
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

    def __init__(
        self,
        *,
        preset: Preset = "best",
        fitting: Fitting | None = None,
        support: Support | None = None,
        conjunction: Conjunction | None = None,
        threshold: Literal["fitted", "equal"] | None = None,
        rules: RuleSource | None = None,
    ) -> None:
        self.preset = preset
        self.fitting = fitting
        self.support = support
        self.conjunction = conjunction
        self.threshold = threshold
        self.rules = rules

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn one rule a class; or, if `rules` is given, check them against the data."""
        super().fit(X, y)
        self.fallback_share_ = float(self.falls_back(X).mean())
        return self

    def _learn(self, table: Floats, codes: Codes, untrained: RuleBase) -> RuleBase:
        paper = is_paper(self.preset)
        triangles = fit_triangles(table, codes, self.fitting or ("histogram" if paper else "mean"))
        return replace(
            untrained,
            rules=class_rules(triangles, untrained.features, untrained.classes),
            support=self.support or ("triangle" if paper else "gaussian"),
            conjunction=self.conjunction or ("min" if paper else "product"),
            bias={},
        )

    def _adopt(self, base: RuleBase) -> RuleBase:
        base = super()._adopt(base)
        support, conjunction = self.support or base.support, self.conjunction or base.conjunction
        if (support, conjunction) == (base.support, base.conjunction):
            return base
        return replace(base, support=support, conjunction=conjunction, gain=1.0, bias={})

    def _fits_threshold(self) -> bool:
        return super()._fits_threshold() and not (is_paper(self.preset) and not self.threshold)

    def _log_activations(self, table: Floats) -> Floats:
        """Return ln of the height at which each rule cuts its consequents."""
        base = self.rule_base_
        return base.sets.log_firing(table, base.conjunction) + np.log(_relative_weights(base))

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
        base = self.rule_base_
        logits = base.gain * self._evidence(table) + self._biases()
        open_cases = _undecided(logits)
        if open_cases.any():
            warnings.warn(
                f"no rule fires, or the best fire equally, for {open_cases.sum()} of {len(table)} "
                "samples; interpolation between the rules decided those",
                EntrotexWarning,
                stacklevel=3,
            )
            logits[open_cases] = self._fallback(table[open_cases], logits[open_cases])
        return logits

    def _fallback(self, table: Floats, logits: Floats) -> Floats:
        """Interpolate among the classes that share the lead, which is all if none fires."""
        base = self.rule_base_
        evidence = interpolated_evidence(base, table[..., None], "core", len(base.features))
        leading = logits == logits.max(axis=1, keepdims=True)
        return np.where(leading, np.maximum(evidence, -1e300), -np.inf)

    def falls_back(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Return which samples the rules leave open, so that interpolation decides them."""
        return self._open_cases(self._table(X))

    def _open_cases(self, table: Floats) -> NDArray[np.bool_]:
        return _undecided(self.rule_base_.gain * self._evidence(table) + self._biases())

    def outputs(self, X: ArrayLike) -> Floats:
        """Return each class's defuzzified output, from 0 (no) to 1 (yes), before any bias.

        It is NaN where no rule fires. These are the outputs of `to_control_system`.
        """
        yes = self._evidence(self._table(X))
        ranked = np.sort(np.c_[np.full(len(yes), -np.inf), yes], axis=1)
        best, second = ranked[:, -1:], ranked[:, -2:-1]
        no = np.where(yes == best, second, best)
        with np.errstate(invalid="ignore"):
            share = np.exp(yes - np.logaddexp(yes, no))
        centre = _output_centres()
        outputs: Floats = centre["no"] + share * (centre["yes"] - centre["no"])
        return outputs[:, self._class_order()]

    def to_control_system(self) -> ControlSystem:
        """Export the rules to scikit-fuzzy: one input a feature, one output a class.

        The outputs are named ``"is <class>"`` and equal `outputs`.
        """
        check_is_fitted(self)
        return control_system(self.rule_base_, _relative_weights(self.rule_base_))

    def _account(self, sample: Floats, winner: int, runner_up: int) -> Account:
        base = self.rule_base_
        if self._open_cases(sample)[0]:
            account = interpolated_account(base, sample, winner, runner_up, "core", sample.size)
            return account._replace(biased=False)
        merits = self._log_activations(sample)[0]
        influences = base.gain * (
            _log_fit(base, sample, best_rule(merits, base, winner))
            - _log_fit(base, sample, best_rule(merits, base, runner_up))
        )
        return Account(base.firing(sample)[0], merits, influences, interpolated=False)


def _relative_weights(base: RuleBase) -> Floats:
    """Return weights of at most 1, since no cut can be higher."""
    weights: Floats = base.weights / max(1.0, base.weights.max())
    return weights


def _undecided(logits: Floats) -> NDArray[np.bool_]:
    best = logits.max(axis=1, keepdims=True)
    undecided: NDArray[np.bool_] = ((logits == best).sum(axis=1) > 1) | np.isinf(best[:, 0])
    return undecided


def _log_fit(base: RuleBase, sample: Floats, rule: int | None) -> Floats:
    """Return what each feature adds to ln of a rule's strength; under min only the weakest does."""
    own = base.sets.rule == rule
    memberships = base.sets.memberships(sample[0])[own]
    if base.conjunction == "min":
        memberships[memberships > memberships.min(initial=1)] = 1
    terms = np.zeros(sample.shape[1])
    terms[base.sets.column[own]] = np.log(np.maximum(memberships, np.finfo(np.float64).tiny))
    return terms


@cache
def _output_centres() -> dict[str, float]:
    """Defuzzify "no" and "yes".

    They are symmetric and do not overlap, so cutting them moves neither centroid, and that of
    their union is the mean of the two weighted by area: no sample needs a grid of its own.
    """
    from skfuzzy import defuzz, trimf

    return {
        word: float(defuzz(OUTPUT_UNIVERSE, trimf(OUTPUT_UNIVERSE, corners), "centroid"))
        for word, corners in OUTPUT_SETS.items()
    }
