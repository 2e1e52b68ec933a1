"""The one rule-base type that every fuzzy classifier fits, prints, plots and saves."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex import _checks as check
from entrotex._output import write_text
from entrotex._overwriting import check_file
from entrotex.classifiers.fuzzy import rule_file
from entrotex.classifiers.fuzzy.rules import (
    Feature,
    JsonRecord,
    Label,
    Rule,
    check_distinct,
    check_numbers,
    plain_label,
)
from entrotex.classifiers.fuzzy.sets import FuzzySets, Support
from entrotex.errors import ModelError, ParameterError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Method = Literal["mamdani", "koczy_hirota", "fuzzy_rules"]
Conjunction = Literal["min", "product"]

MAX_RULES = 10_000
MAX_CELLS = 10_000_000  # rules x features
_PLOTTED_BY_DEFAULT = 12
_SETTINGS = "classes", "conjunction", "support", "method", "gain", "bias"


@dataclass(frozen=True, repr=False)
class RuleBase(JsonRecord):
    """Fuzzy IF-THEN rules over named features, for any number of classes.

    ``print`` gives the rules as text. A rule base is immutable: change it with
    `dataclasses.replace`, or save it, edit the file and load it again.

    Parameters
    ----------
    rules : sequence of Rule
    features : sequence of Feature, optional
        The inputs, in column order. By default those that the rules mention, in order of
        appearance, each ranging over its sets.
    classes : sequence, optional
        By default those that the rules conclude.
    conjunction : {"min", "product"}, default="min"
        What AND means.
    support : {"triangle", "gaussian", "cauchy", "wide"}, default="triangle"
        How membership falls outside a set's core: to 0 at the feet; as a Gaussian or Cauchy
        curve that is 1/2 half-way to the feet; or straight to feet past the feature's range.
    method : {"mamdani", "koczy_hirota", "fuzzy_rules"}, optional
        The classifier that `gain` and `bias` were fitted for. The others leave them out.
    gain : float, default=1
    bias : dict, optional
        A class's log-odds are ``gain * evidence + bias[str(label)]``; a missing bias is 0.

    Examples
    --------
    >>> from entrotex.classifiers.fuzzy import Condition, Rule, RuleBase
    >>> rules = RuleBase([
    ...     Rule([Condition("roughness", "high", rises=(0.4, 0.6))], then="gravel"),
    ...     Rule([Condition("roughness", "low", falls=(0.4, 0.6))], then="brick"),
    ... ])
    >>> rules.firing([[0.55]]).round(2)
    array([[0.75, 0.25]])
    """

    rules: tuple[Rule, ...]
    features: tuple[Feature, ...] = ()
    classes: tuple[Label, ...] = ()
    conjunction: Conjunction = "min"
    support: Support = "triangle"
    method: Method | None = None
    gain: float = 1.0
    bias: dict[str, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        rules = tuple(self.rules)
        concluded = {str(rule.then): rule.then for rule in rules}.values()
        vars(self).update(
            rules=rules,
            features=tuple(self.features) or _mentioned_features(rules),
            classes=tuple(map(plain_label, self.classes)) or tuple(concluded),
            bias={str(label): float(bias) for label, bias in self.bias.items()},
        )
        check.choice("conjunction", self.conjunction, get_args(Conjunction))
        check.choice("support", self.support, get_args(Support))
        check.choice("method", self.method, (*get_args(Method), None))
        check_numbers("bias", *self.bias.values())
        if not 1e-100 <= self.gain <= 1e100:
            raise ParameterError(f"gain must be positive (1e-100 to 1e100), got {self.gain}")
        if not (self.features and self.classes) or not (self.rules or self.bias):
            raise ParameterError("a rule base needs at least one rule")
        cells = len(rules) * len(self.features)
        if max(len(rules), len(self.classes)) > MAX_RULES or cells > MAX_CELLS:
            raise ParameterError(
                f"a rule base holds at most {MAX_RULES:,} rules or classes and {MAX_CELLS:,} rules "
                f"x features, got {self!r}"
            )
        self._check_names()

    def _check_names(self) -> None:
        labels = [str(label) for label in self.classes]
        check_distinct("classes", labels)
        check_distinct("features", self.feature_names)
        if len({isinstance(label, str) for label in self.classes}) > 1:
            raise ParameterError(f"classes must be all text or all numbers, got {self.classes}")
        if len(set(self.classes)) < len(labels):
            raise ParameterError(f"two of the classes {self.classes} are equal")
        known_features, known_labels = set(self.feature_names), set(labels)
        for number, rule in enumerate(self.rules, start=1):
            _check_known(f"rule {number}", "classes", [str(rule.then)], known_labels)
            mentioned = [condition.feature for condition in rule.when]
            _check_known(f"rule {number}", "features", mentioned, known_features)
        _check_known("bias", "classes", list(self.bias), known_labels)

    @property
    def feature_names(self) -> list[str]:
        """The features' names, in column order."""
        return [feature.name for feature in self.features]

    @cached_property
    def sets(self) -> FuzzySets:
        """The rules' conditions as arrays."""
        return FuzzySets(self.rules, self.features, self.support)

    @cached_property
    def conclusions(self) -> NDArray[np.intp]:
        """Each rule's class, as an index into `classes`."""
        index = {str(label): place for place, label in enumerate(self.classes)}
        return np.array([index[str(rule.then)] for rule in self.rules], dtype=np.intp)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each rule's weight."""
        return np.array([rule.weight for rule in self.rules], dtype=np.float64)

    def table(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the features' columns: by name from a DataFrame, by position from an array."""
        columns = list(getattr(X, "columns", ()))
        if columns and all(isinstance(column, str) for column in columns):
            _check_known("the rule base", "table's columns", self.feature_names, set(columns))
            X = X[self.feature_names]  # type: ignore[index, call-overload]
        values = np.asarray(X, dtype=np.float64)
        if values.ndim != 2 or values.shape[1] != len(self.features):
            raise ParameterError(
                f"X must have one row a sample and the rule base's {len(self.features)} features "
                f"as columns, got shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ParameterError("X holds NaN or infinity")
        return values

    def firing(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return how far each sample meets each rule, 0 to 1, of shape (samples, rules)."""
        return np.exp(self.sets.log_firing(self.table(X), self.conjunction))

    def to_json(self) -> str:
        """Return the text of a rule file, with one condition a line."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return rule_file.dumps(settings, self.rules, self.features)

    @classmethod
    def from_json(cls, text: str | bytes) -> RuleBase:
        """Read the text of a rule file, or raise a `ModelError` that says what is wrong where."""
        return rule_file.loads(text, cls)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a rule file whole or not at all and, unless `force`, only over another.

        One with comments or a layout of its own is the user's work, and is not replaced.
        """
        check_file(path, (), is_rule_file, force)
        try:
            write_text(path, self.to_json())
        except OSError as error:
            raise ModelError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> RuleBase:
        """Read a rule file, or raise a `ModelError` that names it and the cause."""
        try:
            with Path(path).open("rb") as file:
                return cls.from_json(file.read(rule_file.MAX_BYTES + 1))
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    def plot(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        *,
        features: str | Sequence[str] | None = None,
        ax: Axes | Sequence[Axes] | None = None,
    ) -> Figure:
        """Draw the membership functions, over each class's histogram if samples are given.

        Parameters
        ----------
        X, y : array-like, optional
            Samples and their classes.
        features : str or sequence of str, optional
            One panel each. By default the first twelve that the rules mention.
        ax : Axes or sequence of Axes, optional
            Where to draw, one for each feature.
        """
        from entrotex.plots.rules import Panel, plot_memberships

        if (X is None) != (y is None):
            raise ParameterError("X and y must be given together")
        if features is None:
            features = [f.name for f in _mentioned_features(self.rules)][:_PLOTTED_BY_DEFAULT]
        names = [features] if isinstance(features, str) else list(features)
        _check_known("features", "rule base's features", names, set(self.feature_names))
        table = None if X is None else self.table(X)
        panels = []
        for column in map(self.feature_names.index, names):
            grid, curves = self.sets.curves(column)
            drawn = [(int(self.conclusions[rule]), curve) for rule, curve in curves.items()]
            values = None if table is None else table[:, column]
            panels.append(Panel(self.features[column].name, grid, drawn, values))
        labels = None if y is None else np.asarray(y).astype(str)
        return plot_memberships(panels, [str(label) for label in self.classes], labels, ax=ax)

    def __str__(self) -> str:
        settings = f"AND is {self.conjunction}; support is {self.support}"
        if self.bias or self.gain != 1:
            biases = ", ".join(f"{label} {bias:+.3g}" for label, bias in self.bias.items())
            settings += f"; gain {self.gain:.3g}; bias: {biases or 'none'}"
        rules = (f"Rule {number}\n{rule}" for number, rule in enumerate(self.rules, start=1))
        return "\n\n".join([*rules, settings])

    def __repr__(self) -> str:
        sizes = (f"{len(getattr(self, part))} {part}" for part in ("rules", "features", "classes"))
        return f"<RuleBase: {', '.join(sizes)}>"

    # Pickles and model files hold the versioned text, so whatever they restore has been checked.
    def __getstate__(self) -> dict[str, str]:
        return {"json": self.to_json()}

    def __setstate__(self, state: Any) -> None:
        if not (isinstance(state, dict) and isinstance(state.get("json"), str)):
            raise ModelError("a stored rule base must hold the text of a rule file")
        self.__dict__.update(vars(self.from_json(state["json"])))


def _mentioned_features(rules: Sequence[Rule]) -> tuple[Feature, ...]:
    points: dict[str, list[float]] = {}
    for rule in rules:
        for condition in rule.when:
            points.setdefault(condition.feature, []).extend(condition.points)
    return tuple(Feature(name, min(values), max(values)) for name, values in points.items())


def _check_known(who: str, where: str, names: Sequence[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            closest = get_close_matches(name[:100], sorted(known)[:2000], cutoff=0)
            raise ParameterError(
                f"{who} names {name!r}, which is not among the {where} "
                f"(closest: {', '.join(map(repr, closest))})"
            )


def is_rule_file(path: Path) -> bool:
    """Tell whether a file holds a rule base and nothing else, as `RuleBase.save` writes it."""
    with suppress(ModelError, OSError):
        saved = RuleBase.load(path).to_json()
        return saved.encode().splitlines() == path.read_bytes().splitlines()
    return False
