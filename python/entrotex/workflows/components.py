"""Make features, classifiers and selectors from SPECs, or take them as estimators."""

from collections.abc import Callable, Iterable
from typing import Any

from entrotex import registry
from entrotex.errors import ParameterError
from entrotex.workflows.spec import Spec, parse_spec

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
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    features = as_features(values)
    for feature in filter(learns, features):
        try:
            check_is_fitted(feature)
        except NotFittedError:
            raise ParameterError(
                f"{describe(feature)} learns from training images; use it in evaluate or train, "
                "or fit it first and pass it from Python"
            ) from None
    return features


def as_classifier(value: Any, seed: int | None = None) -> Any:
    """Give a new, unfitted classifier, with `seed` for each random state left open."""
    return _fresh(_made(value, registry.make_classifier, "classifier", "predict"), seed)


def as_selector(value: Any, seed: int | None = None) -> Any:
    """Give a new, unfitted selector. A SPEC's name is a method of `AntecedentSelector`."""
    return _fresh(_made(value, _make_selector, "selector", "get_support"), seed)


def learns(feature: Any) -> bool:
    """Tell whether a feature must be fitted before it can transform."""
    from sklearn.utils import get_tags

    return not hasattr(feature, "__sklearn_tags__") or bool(get_tags(feature).requires_fit)


def describe(component: Component) -> str:
    """Give a SPEC's text, or an estimator's representation on one line."""
    return (
        str(component) if isinstance(component, Spec | str) else " ".join(repr(component).split())
    )


def _made(value: Any, make: Callable[..., Any], kind: str, method: str) -> Any:
    value = as_component(value)
    if isinstance(value, Spec):
        return make(value.name, **value.params)
    if isinstance(value, type) or not hasattr(value, method):
        raise ParameterError(
            f"a {kind} must be a SPEC, or an estimator object with a {method} method; got {value!r}"
        )
    return value


def _make_selector(method: str, /, **params: Any) -> Any:
    from entrotex.classifiers.selection import AntecedentSelector

    allowed = sorted(set(AntecedentSelector().get_params()) - {"method"})
    if unknown := sorted(set(params) - set(allowed)):
        raise ParameterError(
            f"the selector {method} has no parameter {unknown[0]!r}; it has {', '.join(allowed)}"
        )
    return AntecedentSelector(method=method, **params)


def _fresh(estimator: Any, seed: int | None) -> Any:
    from sklearn.base import clone

    estimator = clone(estimator)
    open_states = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_states, seed)) if open_states else estimator
