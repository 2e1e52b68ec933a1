"""Name an estimator by the SPEC that would rebuild it, for tables and commands."""

import inspect

from entrotex.plugins import registry
from entrotex.plugins.components import Component
from entrotex.plugins.spec import Spec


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
