"""What the fuzzy classifiers share: a rule base in, scores and explanations out."""

import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.fuzzy.calibration import fit_gain_and_bias
from entrotex.classifiers.fuzzy.explanation import Explanation, Influence
from entrotex.classifiers.fuzzy.rule_base import Method, RuleBase
from entrotex.classifiers.fuzzy.rules import Feature, plain_label
from entrotex.errors import CountWarning, ModelError, ParameterError

RuleSource = RuleBase | str | os.PathLike[str]


class RuleTrace(NamedTuple):
    """How a classifier's rules and features bore on one sample."""

    strengths: Floats  # for each rule, the figure to report
    merits: Floats  # for each rule, what ranks it within its class; -inf if it did nothing
    influences: Floats  # for each feature, what it did for the winner against the runner-up
    interpolated: bool
    biased: bool = True  # whether the classes' biases took part


@dataclass(kw_only=True, repr=False, eq=False)
class RuleClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose whole fitted state is a `RuleBase`, kept as `rule_base_`."""

    _method: ClassVar[Method]
    threshold: Literal["fitted", "equal"] | None = None
    rules: RuleSource | None = None

    @abstractmethod
    def _learn(self, table: Floats, codes: Codes, untrained: RuleBase) -> RuleBase:
        """Return `untrained`, which has the features and the classes, with rules."""

    @abstractmethod
    def _evidence(self, table: Floats) -> Floats:
        """Return the log-odds of each class of the rule base, before gain and bias."""

    @abstractmethod
    def _trace(self, sample: Floats, winner: int, runner_up: int) -> RuleTrace:
        """Trace one sample, of shape (1, features); the classes are the rule base's indices."""

    def _adopt(self, base: RuleBase) -> RuleBase:
        """Return given rules as this classifier runs them."""
        if base.method not in (None, self._method):
            base = replace(base, method=self._method, gain=1.0, bias={})
        if not base.rules and self._method != "fuzzy_rules":
            raise ParameterError(f"{self._method} needs at least one rule")
        return base

    def _calibrate(self, table: Floats, codes: Codes) -> tuple[float, Floats]:
        return fit_gain_and_bias(self._evidence(table), codes)

    def _fits_threshold(self) -> bool:
        return self.rules is None if self.threshold is None else self.threshold == "fitted"

    @classmethod
    def from_rules(cls, rules: RuleSource, **params: Any) -> Self:
        """Return a classifier that is ready to predict, from a rule base or a rule file."""
        model = cls(rules=rules, **params)
        model.rule_base_ = model._adopt(_as_rule_base(rules))
        model.classes_ = np.unique(np.array(model.rule_base_.classes))
        model.n_features_in_ = len(model.rule_base_.features)
        return model

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the rules; or, if `rules` is given, check them against the columns and classes.

        The columns of a DataFrame name the rules' features.
        """
        check.choice("threshold", self.threshold, (None, "fitted", "equal"))
        table, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, first, codes = np.unique(labels, return_index=True, return_inverse=True)
        if len(first) < 2:
            raise ParameterError(f"y holds only one class, {self.classes_[0]}; two are needed")
        if self.rules is None:
            self.rule_base_ = self._learn(table, codes, self._untrained(table))
        else:
            self.rule_base_ = self._adopt(_with_classes(_as_rule_base(self.rules), self.classes_))
        table = self._table(X)
        if self._fits_threshold():
            gain, bias = self._calibrate(table, codes)
            biases = dict(zip(map(str, self.rule_base_.classes), bias.tolist(), strict=True))
            self.rule_base_ = replace(self.rule_base_, method=self._method, gain=gain, bias=biases)
        else:
            self._evidence(table[:1])  # a bad setting fails here, and not at the first prediction
        return self

    def _untrained(self, table: Floats) -> RuleBase:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(table.shape[1])])
        ranges = zip(names, table.min(axis=0).tolist(), table.max(axis=0).tolist(), strict=True)
        labels = tuple(map(plain_label, self.classes_))
        features, bias = tuple(starmap(Feature, ranges)), dict.fromkeys(map(str, labels), 0.0)
        return RuleBase((), features, labels, method=self._method, bias=bias)

    def _table(self, X: ArrayLike) -> Floats:
        """Validate samples and return the rule base's columns."""
        check_is_fitted(self)
        if self.rules is not None and hasattr(X, "columns"):
            return self.rule_base_.table(X)
        return self.rule_base_.table(validate_data(self, X, reset=False, ensure_all_finite=False))

    def _biases(self) -> Floats:
        base = self.rule_base_
        return np.array([base.bias.get(str(label), 0.0) for label in base.classes])

    def _weighed(self, evidence: Floats) -> Floats:
        return self.rule_base_.gain * evidence + self._biases()

    def _logits(self, table: Floats) -> Floats:
        return self._weighed(self._evidence(table))

    def _class_order(self) -> Codes:
        """Return the place of each of `classes_` among the rule base's classes."""
        places = {str(label): place for place, label in enumerate(self.rule_base_.classes)}
        return np.array([places[str(plain_label(label))] for label in self.classes_])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's score, of shape (samples, classes). A row sums to 1."""
        return softmax(self._logits(self._table(X)), axis=1)[:, self._class_order()]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the highest score."""
        scores = self.predict_proba(X)
        tied = np.count_nonzero((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        if tied:
            warnings.warn(
                f"the rules cannot tell the best classes apart for {tied} of {len(scores)} "
                "samples; each is given the first of them",
                CountWarning,
                stacklevel=2,
            )
        return self.classes_[scores.argmax(axis=1)]

    def explain(self, sample: Any) -> Explanation:
        """Say which rule won for one sample, and which antecedents decided it.

        A feature's influence is, in `fuzzy_rules`, its equal share of the vote of each rule that
        mentions it. In `mamdani` it is the gain times the log of its membership in the winning rule
        over that in the rival; under ``min`` only each rule's weakest antecedent counts. In
        `koczy_hirota` it is its share of the difference between the squared distances to the two.

        Parameters
        ----------
        sample : sequence of shape (features,), pandas Series, or table of one row
        """
        table = self._one_row(sample)
        base, order = self.rule_base_, self._class_order()
        logits = self._logits(table)[0]
        ranking = order[np.argsort(-logits[order], kind="stable")]
        winner, runner_up = int(ranking[0]), int(ranking[:2][-1])
        trace = self._trace(table, winner, runner_up)
        merits = np.where(base.conclusions == winner, trace.merits, -np.inf)
        best = int(merits.argmax()) if np.isfinite(merits).any() else None
        biases = self._biases() * trace.biased
        influences = map(
            Influence, base.feature_names, table[0].tolist(), trace.influences.tolist()
        )
        had_a_say = (each for each in influences if each.influence)
        return Explanation(
            label=base.classes[winner],
            runner_up=base.classes[runner_up],
            score=float(softmax(logits)[winner]),
            rule=None if best is None else base.rules[best],
            rule_number=None if best is None else best + 1,
            strength=0.0 if best is None else float(trace.strengths[best]),
            antecedents=tuple(sorted(had_a_say, key=lambda each: -abs(each.influence))),
            bias=float(biases[winner] - biases[runner_up]),
            interpolated=trace.interpolated,
        )

    def _one_row(self, sample: Any) -> Floats:
        check_is_fitted(self)
        row = sample.to_frame().T if hasattr(sample, "to_frame") else sample
        row = row if hasattr(row, "columns") else np.atleast_2d(row)
        if len(row) != 1:
            raise ParameterError(f"explain takes one sample, got {len(row)}")
        names = list(getattr(self, "feature_names_in_", ()))
        if not hasattr(row, "columns") and row.shape[1] == len(names):
            row = row[:, [names.index(name) for name in self.rule_base_.feature_names]]
        return self.rule_base_.table(row)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Refuse stored state whose parts do not belong together."""
        super().__setstate__(state)
        if "rule_base_" not in state:
            return
        base, classes = state["rule_base_"], state.get("classes_", ())
        labels = sorted(str(plain_label(c)) for c in classes) if np.ndim(classes) == 1 else None
        if not (isinstance(base, RuleBase) and labels == sorted(map(str, base.classes))):
            raise ModelError(f"the stored {type(self).__name__} does not match its rule base")


def _as_rule_base(rules: RuleSource) -> RuleBase:
    if isinstance(rules, RuleBase):
        return rules
    if not isinstance(rules, str | os.PathLike):
        raise ParameterError(f"rules must be a RuleBase or the path of a rule file, got {rules!r}")
    return RuleBase.load(rules)


def _with_classes(base: RuleBase, classes: NDArray[Any]) -> RuleBase:
    """Give rules the data's own labels, in their order: a file's "1" is the data's 1."""
    labels = [plain_label(label) for label in classes]
    spellings: dict[Any, Any] = {key: label for label in labels for key in (label, str(label))}
    matched: Any = {str(own): spellings.get(own, spellings.get(str(own))) for own in base.classes}
    if sorted(map(repr, matched.values())) != sorted(map(repr, labels)):
        raise ParameterError(
            f"the rules are for the classes {list(base.classes)} and the data has {labels}"
        )
    return replace(
        base,
        rules=tuple(replace(rule, then=matched[str(rule.then)]) for rule in base.rules),
        classes=tuple(labels),
        bias={str(matched[label]): bias for label, bias in base.bias.items()},
    )


def by_class(values: Floats, base: RuleBase, combine: np.ufunc) -> Floats:
    """Combine log-scale columns, one a rule, into one a class; -inf for a class with no rule."""
    result = np.full((len(values), len(base.classes)), -np.inf)
    for code in np.unique(base.conclusions):
        result[:, code] = combine.reduce(values[:, base.conclusions == code], axis=1)
    return result


def best_rule(merits: Floats, base: RuleBase, code: int) -> int | None:
    """Return the rule of a class with the highest merit, or None if it has no rule."""
    own = np.flatnonzero(base.conclusions == code)
    return int(own[merits[own].argmax()]) if len(own) else None
