"""Read and set up estimators in ways that hold under every version of scikit-learn."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from entrotex import _checks as check

_L1_RATIOS = {"l2": 0.0, "l1": 1.0, None: 0.0}


def defaults_of(kind: type) -> dict[str, Any]:
    """Give the default of each named parameter of a class."""
    given = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in given if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def respelled(kind: type, params: Mapping[str, Any]) -> dict[str, Any]:
    """Give the same settings for the installed version of a scikit-learn class."""
    defaults = defaults_of(kind)
    # A parameter on its way out has "deprecated" or "warn" for a default. Before, it was off.
    kept = {
        name: value
        for name, value in params.items()
        if not _is_placeholder(value)
        and not (value is False and _is_placeholder(defaults.get(name)))
    }
    return _logistic(kept, defaults) if kind.__name__ == "LogisticRegression" else kept


def _is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value in ("deprecated", "warn")


def _logistic(params: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """`l1_ratio` replaces `penalty` in scikit-learn 1.8, and `alpha` replaces `C` in 1.10."""
    ratio: Any = params.pop("l1_ratio", None) or 0.0
    penalty = params.pop("penalty", {0: "l2", 1: "l1"}.get(ratio, "elasticnet"))
    check.choice("penalty", penalty, (*_L1_RATIOS, "elasticnet"))
    if defaults.get("penalty") == "l2":
        return params | {"penalty": penalty, "l1_ratio": ratio if penalty == "elasticnet" else None}
    params["l1_ratio"] = _L1_RATIOS.get(penalty, ratio)
    if penalty is None:
        params["C"] = np.inf
    if "alpha" in defaults and "C" in params:
        params.setdefault("alpha", 1 / check.number("C", params.pop("C"), 1e-300, np.inf))
    return params


def parts_of(whole: Any) -> Iterator[Any]:
    """Yield an object and all that it holds, in order, each once."""
    waiting, seen = [whole], {}
    while waiting:
        if id(part := waiting.pop()) not in seen:
            seen[id(part)] = part
            yield part
            if isinstance(part, np.ndarray):
                waiting.extend(part.flat[::-1] if part.dtype == object else ())
            else:
                named = part if isinstance(part, dict) else getattr(part, "__dict__", {})
                held = part if isinstance(part, list | tuple | set) else named.values()
                waiting.extend(() if isinstance(part, type) else [*held][::-1])
