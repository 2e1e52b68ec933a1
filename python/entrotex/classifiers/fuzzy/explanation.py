"""Why a fuzzy classifier gave one sample its class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from entrotex.classifiers.fuzzy.rules import Rule

_SHOWN = 5


class Influence(NamedTuple):
    """What one feature's antecedents did for the winning class against the runner-up."""

    feature: str
    value: float
    influence: float
    """Positive for the winner, negative for the runner-up."""


@dataclass(frozen=True)
class Explanation:
    """One prediction, explained. ``print`` gives a summary.

    Attributes
    ----------
    label, runner_up
        The predicted class and the next best.
    score : float
        The predicted class's score, as `predict_proba` gives it.
    rule : Rule or None
        The rule that did most for the predicted class; None if its bias alone won.
    rule_number : int or None
        That rule's number in the printed rule base, from 1.
    strength : float
        How far the sample meets that rule, or the rule's share of the weight if interpolated.
    antecedents : tuple of Influence
        The features that had a say, the most decisive first.
    bias : float
        What the biases added to the log-odds of the predicted class against the runner-up.
    interpolated : bool
        Whether interpolation between the rules decided, and not their firing.
    """

    label: Any
    runner_up: Any
    score: float
    rule: Rule | None
    rule_number: int | None
    strength: float
    antecedents: tuple[Influence, ...]
    bias: float
    interpolated: bool

    def __str__(self) -> str:
        lines = [f"{self.label} (score {self.score:.3g}), ahead of {self.runner_up}"]
        if self.rule is None:
            lines.append("No rule for this class fires: its bias decided.")
        elif self.interpolated:
            lines.append(f"Interpolated; rule {self.rule_number} has weight {self.strength:.3g}.")
        else:
            lines.append(f"Rule {self.rule_number} won, at strength {self.strength:.3g}.")
        if self.rule is not None and len(self.rule.when) <= _SHOWN:
            lines.append(str(self.rule))
        lines.append(f"For {self.label} (+) or {self.runner_up} (-):")
        lines += [
            f"  {influence:+8.3g}  {feature} = {value:.4g}"
            for feature, value, influence in self.antecedents[:_SHOWN]
        ]
        if self.bias:
            lines.append(f"  {self.bias:+8.3g}  bias")
        return "\n".join(lines)
