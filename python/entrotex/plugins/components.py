"""Make features, classifiers and selectors from SPECs, or take them as estimators."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from entrotex.errors import EntrotexError, ParameterError, PluginError
from entrotex.features.base import trial_table
from entrotex.plugins import registry
from entrotex.plugins.spec import Spec, parse_spec

Component = Any
"""A `Spec`, or an estimator."""


def as_component(value: Any) -> Component:
    """Parse a SPEC string; leave a `Spec` or an estimator as it is."""
    return parse_spec(value) if isinstance(value, str) else value


def as_components(values: Any) -> tuple[Component, ...]:
    """Take one SPEC or estimator, several, or None for none."""
    if values is None:
        return ()
    is_one = isinstance(values, str) or hasattr(values, "fit") or not isinstance(values, Iterable)
    return tuple(map(as_component, [values] if is_one else values))


def as_features(values: Any) -> list[Any]:
    """Give the transformers of one or several SPECs or transformers."""
    features = [
        _made(value, registry.make_feature, "feature", "transform")
        for value in as_components(values)
    ]
    if not features:
        raise ParameterError("features is empty; name at least one")
    return features


def ready_features(values: Any) -> list[Any]:
    """Give transformers for a job with no training set, refusing any that has yet to learn."""
    features = as_features(values)
    for feature in filter(learns, features):
        if error := _trial_error(feature):
            raise PluginError(
                f"{plugin_name(feature)} does not work unfitted ({error}); if it learns from "
                "images, use it in evaluate or train, or pass it fitted from Python"
            )
    return features


def as_classifier(value: Any, seed: int | None = None) -> Any:
    """Give a new, unfitted classifier, with `seed` for each random state left open."""
    return _fresh(_made(value, registry.make_classifier, "classifier", "predict"), seed)


def as_regressor(value: Any, seed: int | None = None) -> Any:
    """Give a new, unfitted regressor, with `seed` for each random state left open."""
    made = _fresh(_made(value, registry.make_regressor, "regressor", "predict"), seed)
    if is_classifier(made):
        raise ParameterError(f"a numeric target needs a regressor, and {describe(made)} is none")
    return made


def as_selector(value: Any, seed: int | None = None) -> Any:
    """Give a new, unfitted selector. A SPEC's name is a method of `AntecedentSelector`."""
    return _fresh(_made(value, _make_selector, "selector", "get_support"), seed)


def learns(feature: Any) -> bool:
    """Tell whether a feature must be fitted before it can transform."""
    # scikit-learn's tag is true unless its author cleared it, so a trial has the last word.
    is_tagged = not hasattr(feature, "__sklearn_tags__") or get_tags(feature).requires_fit
    return bool(is_tagged and _trial_error(clone(feature)))


def as_spec(component: Component) -> Spec:
    """Give its plugin's name, or failing that its class's, and the parameters that were set."""
    if isinstance(component, Spec):
        return component
    defaults = inspect.signature(type(component)).parameters
    params = {
        key: value
        for key, value in component.get_params(deep=False).items()
        if key not in defaults or repr(value) != repr(defaults[key].default)
    }
    return Spec(registry.name_of(component) or type(component).__name__, params)


def plugin_name(estimator: Any) -> str:
    """Name an estimator and its distribution, for a message."""
    name = registry.name_of(estimator) or type(estimator).__name__
    return f"{name!r} ({registry.origin_of(estimator)})"


@contextmanager
def blaming_plugin(estimator: Any) -> Iterator[None]:
    """Turn whatever an estimator's own code raises into an error that names it."""
    try:
        yield
    except (EntrotexError, MemoryError):
        raise
    except Exception as error:
        # scikit-learn's own class for a bad parameter is private.
        if type(error).__name__ == "InvalidParameterError":
            raise ParameterError(f"{plugin_name(estimator)}: {error}") from error
        cause = f"{type(error).__name__}: {error}"
        raise PluginError(f"{plugin_name(estimator)} raised {cause}") from error


def describe(component: Component) -> str:
    """Give a SPEC's text, or an estimator's representation on one line."""
    return (
        str(component) if isinstance(component, Spec | str) else " ".join(repr(component).split())
    )


def _trial_error(feature: Any) -> str | None:
    try:
        trial_table(feature)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _made(value: Any, make: Callable[..., Any], kind: str, method: str) -> Any:
    value = as_component(value)
    if isinstance(value, Spec):
        return make(value.name, **value.params)
    if isinstance(value, type) or not hasattr(value, method):
        raise ParameterError(
            f"a {kind} must be a SPEC, or an estimator object with a {method} method; got {value!r}"
        )
    return value


def _make_selector(method: Any, /, **params: Any) -> Any:
    from entrotex.classifiers.selection import AntecedentSelector

    allowed = sorted(set(AntecedentSelector().get_params()) - {"method"})
    if unknown := sorted(set(params) - set(allowed)):
        raise ParameterError(
            f"the selector {method} has no parameter {unknown[0]!r}; it has {', '.join(allowed)}"
        )
    return AntecedentSelector(method=method, **params)


def _fresh(estimator: Any, seed: int | None) -> Any:
    estimator = clone(estimator)
    open_states = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_states, seed)) if open_states else estimator
