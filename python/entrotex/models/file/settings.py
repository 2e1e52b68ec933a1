"""An estimator's settings as JSON: what a later release needs to make it again.

A plugin is pinned by its name and all its parameters, never by where its class lives, so
classes may move and defaults may change. A scikit-learn class is pinned by the parameters that
were chosen, since the others may be gone in its next version.
"""

import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from entrotex.classifiers.compatibility import defaults_of, respelled
from entrotex.classifiers.fuzzy import RuleBase
from entrotex.classifiers.wrapper import Wrapper
from entrotex.errors import EntrotexWarning, ModelError
from entrotex.models.file.state import is_built_in, require_trust
from entrotex.plugins import registry
from entrotex.plugins.components import Component, describe
from entrotex.plugins.spec import Spec

Settings = dict[str, Any]

_PUBLIC_SCIKIT_LEARN = re.compile(r"sklearn\.[a-z][a-z_]*\.[A-Z]\w*")
_RULE_CLASSIFIERS = ("mamdani", "koczy_hirota", "fuzzy_rules")


def to_settings(component: Component, made: Any) -> Settings:
    """Describe `made`, the estimator that `component` gave."""
    name, params = registry.name_of(made), _params(made)
    if isinstance(component, Spec) and name != component.name:  # a factory made it
        name, params = component.name, component.params
    if name in _RULE_CLASSIFIERS and isinstance(params.get("rules"), str | os.PathLike):
        params = {**params, "rules": RuleBase.load(params["rules"])}
    if name is None and "memory" in params:
        del params["memory"]  # a Pipeline's cache is a folder of pickles
    encoded = {key: _encode(value, f"{key} of {describe(made)}") for key, value in params.items()}
    if name is None:
        return {"class": _class_name(type(made)), "params": encoded}
    return {"plugin": name, "params": encoded} | (
        {"kind": "regressor"} if isinstance(made, BaseEstimator) and is_regressor(made) else {}
    )


def from_settings(settings: Settings, trust: Collection[str]) -> Component:
    """Give a `Spec` for a plugin, and a new estimator for any other class."""
    params = {key: _decode(value, trust) for key, value in settings["params"].items()}
    name = settings.get("plugin") or settings["class"]
    if (name in _RULE_CLASSIFIERS or is_built_in(name)) and isinstance(params.get("rules"), str):
        raise ValueError("its rules are a path")
    if "plugin" in settings:
        if not _maker(name, settings.get("kind")):
            raise ModelError(
                f"it needs the plugin {name!r}, which is missing; install the package that "
                "provides it, or register it again before loading"
            )
        return Spec(name, params) if settings.get("kind") else _plugin(name, params)
    if params.get("memory") is not None:
        raise ValueError("it names a cache folder")
    kind = _find_class(name, trust)
    if not kind.__module__.startswith("sklearn."):
        return kind(**getattr(kind, "added_parameters", {}) | params)
    if "probability" not in defaults_of(kind) and params.pop("probability", None) is True:
        calibrated = _find_class("sklearn.calibration.CalibratedClassifierCV", ())
        return calibrated(kind(**_still_known(kind, params)), ensemble=False)
    return kind(**_still_known(kind, params))


def _params(made: Any) -> dict[str, Any]:
    defaults = defaults_of(type(made))
    if hasattr(made, "get_params"):
        params = dict(made.get_params(deep=False))
    else:  # a splitter; a repeated one keeps `n_splits` among the arguments of its inner one
        own = vars(made) | getattr(made, "cvargs", {})
        params = {name: own[name] for name in defaults}
    if not type(made).__module__.startswith("sklearn."):
        return params
    return {k: v for k, v in params.items() if k not in defaults or repr(v) != repr(defaults[k])}


def _plugin(name: str, params: dict[str, Any]) -> Spec:
    kind = type(_nested(Spec(name, params)))
    if issubclass(kind, Wrapper):
        own = {key: params.pop(key) for key in defaults_of(kind) if key in params}
        params = own | (params and _still_known(kind.library, params))
    return Spec(name, getattr(kind, "added_parameters", {}) | params)


def _still_known(kind: type, params: dict[str, Any]) -> dict[str, Any]:
    params, known = respelled(kind, params), defaults_of(kind)
    gone = [f"{k}={v!r}" for k, v in params.items() if k not in known and v not in (None, False)]
    if gone:
        message = f"scikit-learn's {kind.__name__} no longer takes {', '.join(gone)}; left out"
        warnings.warn(message, EntrotexWarning, stacklevel=2)
    return {name: value for name, value in params.items() if name in known}


def _class_name(kind: type) -> str:
    module = re.sub(r"^(sklearn\..*?)\._.*", r"\1", kind.__module__)  # its public home
    if getattr(sys.modules.get(module), kind.__name__, None) is not kind:
        raise ModelError(
            f"{kind.__name__} cannot be imported by name, so a model file cannot hold it; "
            "give it a name with register_feature or register_classifier"
        )
    return f"{module}.{kind.__name__}"


def _find_class(name: str, trust: Collection[str]) -> Any:
    require_trust(
        [] if _PUBLIC_SCIKIT_LEARN.fullmatch(name) or is_built_in(name) else [name], trust
    )
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ModelError(f"it needs {name}, which cannot be imported ({error})") from error
    require_trust([] if isinstance(kind, type) and _is_storable(kind) else [name], trust)
    return kind


def _is_storable(kind: type) -> bool:
    return issubclass(kind, BaseEstimator) or hasattr(kind, "get_n_splits")


def _encode(value: Any, what: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [_encode(item, what) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), what)}
    if isinstance(value, dict):
        return {"dict": _encode([list(item) for item in value.items()], what)}
    if isinstance(value, RuleBase):
        return {"rule_base": value.to_json()}
    if _is_storable(type(value)):
        return {"estimator": to_settings(value, value)}
    raise ModelError(
        f"a model file cannot hold the parameter {what}, a {type(value).__name__}; "
        "use numbers, strings, lists, estimators or splitters, or wrap it in a plugin"
    )


def _decode(value: Any, trust: Collection[str]) -> Any:
    match value:
        case list():
            return [_decode(item, trust) for item in value]
        case {"tuple": list(items)}:
            return tuple(_decode(items, trust))
        case {"dict": list(items)}:
            return dict(_decode(items, trust))
        case {"rule_base": str(text)}:
            return RuleBase.from_json(text)
        case {"estimator": dict(settings)}:
            return _nested(from_settings(settings, trust), settings.get("kind"))
        case dict():
            raise ValueError("a parameter is of an unknown kind")
    return value


def _nested(component: Component, kind: str | None = None) -> Any:
    if not isinstance(component, Spec):
        return component
    return _maker(component.name, kind)(component.name, **component.params)


def _maker(name: str, kind: str | None) -> Any:
    """Give the function that makes the plugin of this name, or None if there is none."""
    if kind == "regressor":
        return registry.make_regressor if name in registry.list_regressors() else None
    if name in registry.list_classifiers():
        return registry.make_classifier
    return registry.make_feature if name in registry.list_features() else None
