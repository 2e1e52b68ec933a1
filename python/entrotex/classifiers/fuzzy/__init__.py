"""Fuzzy classifiers, all over one rule-base type."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from entrotex.classifiers.fuzzy.explanation import Explanation
    from entrotex.classifiers.fuzzy.fuzzy_rules import FuzzyRules
    from entrotex.classifiers.fuzzy.interpolation import interpolate
    from entrotex.classifiers.fuzzy.koczy_hirota import KoczyHirota
    from entrotex.classifiers.fuzzy.mamdani import Mamdani
    from entrotex.classifiers.fuzzy.rule_base import RuleBase
    from entrotex.classifiers.fuzzy.rules import Condition, Feature, Rule

__all__ = [
    "Condition",
    "Explanation",
    "Feature",
    "FuzzyRules",
    "KoczyHirota",
    "Mamdani",
    "Rule",
    "RuleBase",
    "interpolate",
]

_MODULES = {
    "Condition": "rules",
    "Explanation": "explanation",
    "Feature": "rules",
    "FuzzyRules": "fuzzy_rules",
    "KoczyHirota": "koczy_hirota",
    "Mamdani": "mamdani",
    "Rule": "rules",
    "RuleBase": "rule_base",
    "interpolate": "interpolation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
