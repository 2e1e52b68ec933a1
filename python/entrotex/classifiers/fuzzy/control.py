"""Export of a rule base to `skfuzzy.control`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex.classifiers.fuzzy.rule_base import RuleBase
from entrotex.classifiers.fuzzy.sets import Floats

if TYPE_CHECKING:
    from skfuzzy.control import ControlSystem

OUTPUT_SETS = {"no": (-0.5, 0.0, 0.5), "yes": (0.5, 1.0, 1.5)}
OUTPUT_UNIVERSE = np.linspace(-0.5, 1.5, 5)

# scikit-fuzzy joins the points of a universe by straight lines. A triangle needs only its
# corners; a curve needs points at many distances from its core, here in feet.
_STRAIGHT_STEPS = np.array([0.0, 1.0])
_CURVED_STEPS = np.r_[np.linspace(0, 4, 1001), np.geomspace(4, 1e4, 500)]


def control_system(base: RuleBase, weights: Floats) -> ControlSystem:
    """Return the rules as a control system, with a no/yes output for each class."""
    from skfuzzy import control, trimf

    outputs = [control.Consequent(OUTPUT_UNIVERSE, f"is {label}") for label in base.classes]
    for output in outputs:
        for word, corners in OUTPUT_SETS.items():
            output[word] = trimf(OUTPUT_UNIVERSE, corners)
    terms = _terms(base)
    rules = []
    for rule, (conclusion, weight) in enumerate(zip(base.conclusions, weights, strict=True)):
        rules.append(
            control.Rule(
                _all_of([terms[c] for c in np.flatnonzero(base.sets.rule == rule)]),
                [
                    output["yes" if code == conclusion else "no"] % float(weight)
                    for code, output in enumerate(outputs)
                ],
                label=f"rule {rule + 1}",
                and_func=np.fmin if base.conjunction == "min" else np.multiply,
            )
        )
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
        variable, name = inputs[column], f"rule {rule + 1}"
        variable[name] = sets.membership(condition, variable.universe)
        terms.append(variable[name])
    return terms


def _all_of(terms: list[Any]) -> Any:
    """Join terms as a balanced tree: scikit-fuzzy recurses, and a long chain is too deep."""
    half = len(terms) // 2
    return _all_of(terms[:half]) & _all_of(terms[half:]) if half else terms[0]
