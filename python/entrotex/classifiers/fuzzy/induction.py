"""Learning a short weighted rule base: grow a rule on the errors, refit all weights, repeat."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.fuzzy.vocabulary import Term, Vocabulary

_SPARE_SHARE = 0.5  # grow this many more rules than are wanted, then drop the least useful
_WORTH_A_WORD = 1.05  # another antecedent must raise a rule's gain by this factor
_LEAST_GAIN = 0.1  # in twice the log-likelihood
_NEWTON_STEPS = 25
_SEARCHED_ROWS = 4000


@dataclass
class GrownRule:
    """Terms joined by AND, the class that they speak for, and their strength on each sample."""

    terms: list[Term]
    code: int
    firing: Floats
    gain: float


class WeightedRules:
    """A softmax model: a class's log-odds are its bias plus its rules' weighted strengths."""

    def __init__(self, codes: Codes, penalty: float) -> None:
        self.truth = np.eye(codes.max() + 1)[:, codes]
        self.penalty = penalty
        self.rules: list[GrownRule] = []
        self.biases: Floats = np.log(self.truth.mean(axis=1))
        self.weights: Floats = np.zeros(0)
        self.shares = np.exp(self.biases)[:, None] * np.ones(len(codes))
        self._hessian = np.eye(len(self.truth))

    def add(self, rule: GrownRule) -> None:
        """Take in a rule, and drop any that it turns against their class."""
        self.rules.append(rule)
        self.weights = np.r_[self.weights, 0.0]
        self.refit(tolerance=0.5)

    def distinct(self) -> list[tuple[GrownRule, float]]:
        """Return each rule once, with its whole weight. The penalty can split one into copies."""
        merged: dict[tuple[frozenset[Term], int], tuple[GrownRule, float]] = {}
        for rule, weight in zip(self.rules, self.weights.tolist(), strict=True):
            key = frozenset(rule.terms), rule.code
            merged[key] = rule, weight + merged.get(key, (rule, 0.0))[1]
        return list(merged.values())

    def drop_weakest(self) -> None:
        """Drop the rule that the others can best make up for."""
        variances = np.diag(np.linalg.inv(self._hessian))[len(self.biases) :]
        self._drop(int(np.argmin(self.weights**2 / variances)))
        self.refit(tolerance=0.5)

    def _drop(self, index: int) -> None:
        del self.rules[index]
        self.weights = np.delete(self.weights, index)

    def refit(self, tolerance: float) -> None:
        """Maximise the penalised likelihood, over positive weights."""
        self._newton(tolerance)
        while self.rules and self.weights.min() <= 1e-6:
            self._drop(int(self.weights.argmin()))
            self._newton(tolerance)

    def _newton(self, tolerance: float) -> None:
        classes, samples = self.truth.shape
        # A bias is a rule that always fires, and is all but free of the penalty.
        firing = np.vstack([np.ones((classes, samples)), *(rule.firing for rule in self.rules)])
        codes = np.array([*range(classes), *(rule.code for rule in self.rules)])
        speaks_for = np.eye(classes)[:, codes]
        ridge = np.r_[np.full(classes, 1e-3), np.full(len(self.rules), self.penalty)]

        def loss(weights: Floats) -> tuple[float, Floats]:
            log_shares = log_softmax((speaks_for * weights) @ firing, axis=0)
            return ridge @ weights**2 / 2 - np.vdot(self.truth, log_shares), np.exp(log_shares)

        weights = np.r_[self.biases, self.weights]
        value, shares = loss(weights)
        for _ in range(_NEWTON_STEPS):
            slope = (speaks_for * ((shares - self.truth) @ firing.T)).sum(axis=0) + ridge * weights
            scaled = firing * shares[codes]
            same_class = codes[:, None] == codes
            self._hessian = same_class * (scaled @ firing.T) - scaled @ scaled.T + np.diag(ridge)
            step = np.linalg.solve(self._hessian, slope)
            promised = slope @ step
            while (trial := loss(weights - step))[0] > value and np.abs(step).max() > 1e-12:
                step /= 2
            weights, (value, shares) = weights - step, trial
            if promised < tolerance:
                break
        self.biases, self.weights, self.shares = weights[:classes], weights[classes:], shares


def learn_rules(
    vocabulary: Vocabulary, codes: Codes, max_rules: int, max_antecedents: int, penalty: float
) -> WeightedRules:
    """Return at most `max_rules` weighted rules that tell the classes apart."""
    model = WeightedRules(codes, penalty)
    # The products are small: BLAS threads gain nothing, and on busy cores cost many times over.
    with threadpool_limits(1, "blas"):
        for turn in range(math.ceil((1 + _SPARE_SHARE) * max_rules)):
            rule = _new_rule(vocabulary, model, max_antecedents, turn)
            if rule is None:
                break
            model.add(rule)
        while len(model.rules) > max_rules:
            model.drop_weakest()
        model.refit(tolerance=1e-6)
    return model


def _new_rule(
    vocabulary: Vocabulary, model: WeightedRules, max_antecedents: int, turn: int
) -> GrownRule | None:
    """Grow a rule for one of the two classes that are served worst, which take turns."""
    errors = model.truth - model.shares
    curvatures = model.shares * (1 - model.shares)
    # Two classes have equal errors but for rounding.
    worst = np.argsort(-np.round(np.square(errors).sum(axis=1), 6), kind="stable")[:2]
    for code in np.roll(worst, turn).tolist():
        rule = GrownRule([], code, np.ones(errors.shape[1]), 0.0)
        while len(rule.terms) < max_antecedents:
            longer = _extend(rule, vocabulary, errors[code], curvatures[code], model)
            if longer is None or longer.gain <= _WORTH_A_WORD * rule.gain:
                break
            rule = longer
        if rule.gain > _LEAST_GAIN:
            return rule
    return None


def _extend(
    rule: GrownRule,
    vocabulary: Vocabulary,
    errors: Floats,
    curvatures: Floats,
    model: WeightedRules,
) -> GrownRule | None:
    """Return the rule with the one more term that promises the largest drop in loss."""
    rows, counts = _telling_rows(rule.firing * (np.abs(errors) + curvatures))
    firing, curvature = rule.firing[rows], curvatures[rows] * counts
    weights = np.stack([errors[rows] * counts, curvature, curvature * firing], axis=1)
    sums, squares = vocabulary.sums(rows, weights * firing[:, None])

    def gain(error: Any, overlap: Any, square: Any) -> Any:
        # What a rule has in common with the bias is worth nothing.
        spread = np.maximum(square - overlap**2 / (curvatures.sum() + 1e-12), 0)
        return np.maximum(error, 0) ** 2 / (spread + model.penalty)

    gains = gain(sums[:, 0], sums[:, 1], squares[:, 2])
    gains[[column for column, _ in rule.terms]] = 0
    column, word = np.unravel_index(gains.argmax(), gains.shape)
    if gains[column, word] == 0:
        return None
    term = (int(column), int(word))
    narrowed = rule.firing * vocabulary.membership(term)
    exact = gain(errors @ narrowed, curvatures @ narrowed, curvatures @ narrowed**2)
    return GrownRule([*rule.terms, term], rule.code, narrowed, float(exact))


def _telling_rows(importance: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return a bounded number of rows, and how many rows each stands for.

    Rows are taken at even steps through their summed importance, so no seed is needed.
    """
    rows = np.flatnonzero(importance)
    if len(rows) <= _SEARCHED_ROWS:
        return rows, np.ones(len(rows))
    chances = np.minimum(importance * (_SEARCHED_ROWS / importance.sum()), 1)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
    return rows, 1 / chances[rows]
