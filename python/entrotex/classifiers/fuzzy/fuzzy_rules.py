"""A classifier that learns a short weighted rule base, in words."""

from dataclasses import dataclass, replace

import numpy as np

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.fuzzy.base import RuleClassifier, RuleTrace
from entrotex.classifiers.fuzzy.calibration import threshold_bias
from entrotex.classifiers.fuzzy.induction import learn_rules
from entrotex.classifiers.fuzzy.rule_base import RuleBase
from entrotex.classifiers.fuzzy.rules import Rule
from entrotex.classifiers.fuzzy.vocabulary import Vocabulary

MAX_LEARNED_RULES = 500
MAX_ANTECEDENTS = 32


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyRules(RuleClassifier):
    """A few weighted fuzzy rules in words, learned for any number of classes.

    A rule reads "IF S_str of H is high AND ... THEN polyp". Its strength is the product of its
    memberships, and a class's log-odds are its bias plus its rules' weighted strengths.

    Each word is a ramp between two percentiles of the feature in the training set: extremely low
    0.5-10, very low 3-27, low 10-50, below or above average 27-73, high 50-90, very high 73-97 and
    extremely high 90-99.5. "Not" reverses a ramp.

    A rule grows one antecedent at a time on the errors of those before it, and then all weights
    are fitted again by penalised logistic regression. Half as many rules again as `max_rules` are
    grown, and the least useful are dropped.

    Parameters
    ----------
    max_rules : int, default=32
        At most 500.
    max_antecedents : int, default=4
        The most conditions in one rule, up to 32.
    penalty : float, default=20
        The L2 penalty on the weights, for each thousand samples a class. More gives broader
        rules and milder scores.
    threshold : {"fitted", "equal"}, optional
        For two classes, whether the biases move to where the training set's Matthews
        correlation is highest. By default they do, unless `rules` is given.
    rules : RuleBase or path, optional
        Use these rules, and learn none.

    Attributes
    ----------
    rule_base_ : RuleBase
        The rules, those that do most first.
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> FuzzyRules(max_rules=6).fit(X, y).score(X, y) > 0.9
    True
    """

    _method = "fuzzy_rules"
    max_rules: int = 32
    max_antecedents: int = 4
    penalty: float = 20.0

    def _learn(self, table: Floats, codes: Codes, untrained: RuleBase) -> RuleBase:
        max_rules = check.integer("max_rules", self.max_rules, 1, MAX_LEARNED_RULES)
        max_antecedents = check.integer("max_antecedents", self.max_antecedents, 1, MAX_ANTECEDENTS)
        penalty = check.number("penalty", self.penalty, 1e-6, 1e6)
        # Classes are taken in order of appearance, so that their names cannot break a tie.
        order = np.argsort(np.unique(codes, return_index=True)[1])
        labels = [untrained.classes[code] for code in order]
        vocabulary = Vocabulary(table)
        ridge = penalty * len(table) / len(labels) / 1000
        model = learn_rules(vocabulary, np.argsort(order)[codes], max_rules, max_antecedents, ridge)
        names, rules = untrained.feature_names, []
        for rule, weight in sorted(model.distinct(), key=lambda p: -p[1] * p[0].firing.std()):
            when = tuple(vocabulary.condition(term, names[term[0]]) for term in rule.terms)
            rules.append(Rule(when, labels[rule.code], weight))
        biases = dict(zip(map(str, labels), model.biases.tolist(), strict=True))
        return replace(untrained, rules=tuple(rules), conjunction="product", bias=biases)

    def _calibrate(self, table: Floats, codes: Codes) -> tuple[float, Floats]:
        biases = self._biases()
        if len(biases) == 2 and self.rule_base_.rules:
            biases += threshold_bias(self._logits(table), codes)
        return self.rule_base_.gain, biases

    def _evidence(self, table: Floats) -> Floats:
        base = self.rule_base_
        speaks_for = base.conclusions[:, None] == np.arange(len(base.classes))
        return (base.firing(table) * base.weights) @ speaks_for

    def _trace(self, sample: Floats, winner: int, runner_up: int) -> RuleTrace:
        """Share each rule's vote equally among its antecedents."""
        base = self.rule_base_
        strengths = base.firing(sample)[0]
        votes = base.gain * base.weights * strengths
        side = 1.0 * (base.conclusions == winner) - (base.conclusions == runner_up)
        shares = side * votes / np.bincount(base.sets.rule, minlength=len(votes))
        influences = np.bincount(base.sets.column, shares[base.sets.rule], len(base.features))
        merits = np.where(votes > 0, votes, -np.inf)
        return RuleTrace(strengths, merits, influences.astype(np.float64), interpolated=False)
