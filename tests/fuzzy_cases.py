"""Small data and rule bases for the tests of the fuzzy classifiers."""

import warnings

import numpy as np
import pandas as pd
from skfuzzy import control

from entrotex.classifiers.fuzzy import Condition, Rule, RuleBase

# For tests in which the fallback and ties are expected, and beside the point.
OPEN_CASES = "ignore:no rule fires|the rules cannot tell"


def blobs(classes=3, features=4, size=40, seed=0, spread=1.0):
    """Return a table of Gaussian classes, with columns f0, f1, ..., and labels c0, c1, ..."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(classes), size))
    values = 2 * rng.normal(size=(classes, features))[codes]
    values += spread * rng.normal(size=values.shape)
    table = pd.DataFrame(values, columns=[f"f{i}" for i in range(features)])
    return table, np.array([f"c{code}" for code in codes])


def surface_rules(**settings):
    """Return three rules that use every shape and leave gaps."""
    rough = Condition("roughness", "high", rises=(0.6, 0.8))
    smooth = Condition("roughness", "low", falls=(0.1, 0.3))
    middling = Condition("roughness", triangle=(0.3, 0.4, 0.5))
    bright = Condition("brightness", "bright", trapezoid=(0.2, 0.5, 0.9, 1.0))
    rules = [
        Rule([rough, bright], "gravel"),
        Rule([smooth], "brick", weight=0.5),
        Rule([middling, bright], "grass"),
    ]
    return RuleBase(rules, **settings)


def simulate(system, model, table):
    """Run scikit-fuzzy's array mode; return one column for each of the model's classes."""
    simulation = control.ControlSystemSimulation(system, cache=False)
    for antecedent in system.antecedents:
        simulation.input[antecedent.label] = table[antecedent.label].to_numpy()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="skfuzzy")
        simulation.compute()
    return np.column_stack([simulation.output[f"is {label}"] for label in model.classes_])


def inexact_weights(estimator):
    """Name the check that SVMs, forests and boosting fail in scikit-learn too."""
    if type(estimator).__name__ not in ("Auto", "Blend", "GradientBoosting", "RandomForest", "SVM"):
        return {}
    reason = "a weight acts like repetition only up to tolerance, sampling and the size of leaves"
    return {"check_sample_weight_equivalence_on_dense_data": reason}
