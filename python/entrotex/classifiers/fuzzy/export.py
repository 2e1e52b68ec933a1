"""Export of a rule base to `skfuzzy.control`."""

from itertools import product
from typing import Any

import numpy as np

from entrotex.classifiers.fuzzy.rule_base import RuleBase
from entrotex.measures.inputs import Floats

_WORDS = "no", "yes"
OUTPUT_UNIVERSE = np.linspace(-0.5, 1.5, 5)

# scikit-fuzzy joins the points of a universe by straight lines. A triangle needs only its
# corners; a curve needs points at many distances from its core, here in feet.
_STRAIGHT_STEPS = np.array([0.0, 1.0])
_CURVED_STEPS = np.r_[np.linspace(0, 4, 1001), np.geomspace(4, 1e4, 500)]


def output_sets() -> dict[str, Floats]:
    """Return the memberships of "no" and "yes" along `OUTPUT_UNIVERSE`."""
    from skfuzzy import trimf

    return {word: trimf(OUTPUT_UNIVERSE, [c - 0.5, c, c + 0.5]) for c, word in enumerate(_WORDS)}


def cut_heights(base: RuleBase) -> Floats:
    """Return the rules' weights scaled to at most 1, since no cut can be higher."""
    return base.weights / max(1.0, base.weights.max())


def control_system(base: RuleBase) -> Any:
    """Return the rules as a control system, with a no/yes output for each class."""
    from skfuzzy import control

    outputs = [control.Consequent(OUTPUT_UNIVERSE, f"is {label}") for label in base.classes]
    for output, (word, curve) in product(outputs, output_sets().items()):
        output[word] = curve
    terms, rules = _terms(base), []
    conjunction = np.fmin if base.conjunction == "min" else np.multiply
    for rule, height in enumerate(cut_heights(base).tolist()):
        when = _all_of([terms[c] for c in np.flatnonzero(base.sets.rule == rule)])
        words = (_WORDS[int(code == base.conclusions[rule])] for code in range(len(outputs)))
        then = [output[word] % height for output, word in zip(outputs, words, strict=True)]
        rules.append(control.Rule(when, then, label=f"rule {rule + 1}", and_func=conjunction))
    return control.ControlSystem(rules)


def _terms(base: RuleBase) -> list[Any]:
    """Return scikit-fuzzy's term for each condition, on universes that hold every corner."""
    from skfuzzy import control

    sets = base.sets
    steps = _CURVED_STEPS if base.support in ("gaussian", "cauchy") else _STRAIGHT_STEPS
    inputs = {
        column: control.Antecedent(sets.knots(column, steps), base.features[column].name)
        for column in set(sets.column.tolist())
    }
    terms = []
    for condition, (rule, column) in enumerate(zip(sets.rule, sets.column, strict=True)):
        variable, name = inputs[int(column)], f"rule {rule + 1}"
        variable[name] = sets.membership(condition, variable.universe)
        terms.append(variable[name])
    return terms


def _all_of(terms: list[Any]) -> Any:
    """Join terms as a balanced tree: scikit-fuzzy recurses, and a long chain is too deep."""
    half = len(terms) // 2
    return _all_of(terms[:half]) & _all_of(terms[half:]) if half else terms[0]
