"""Names to features, classifiers and regressors.

Every plugin, built-in or not, is an entry point in the group ``entrotex.features``,
``entrotex.classifiers`` or ``entrotex.regressors``, or is registered at run time. None is imported
until it is asked for.
"""

import difflib
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

from entrotex.errors import EntrotexError, EntrotexWarning, ParameterError, PluginError

_OWN_DISTRIBUTION = "entrotex"


class PluginInfo(NamedTuple):
    """What ``entrotex plugins`` shows of one plugin."""

    kind: str
    name: str
    origin: str
    #: Each parameter's default; ``inspect.Parameter.empty`` if it has none.
    parameters: dict[str, Any]
    summary: str
    #: Why the plugin cannot be used, or None.
    error: str | None


@dataclass
class _Plugin:
    kind: str
    name: str
    origin: str
    #: Where it is defined, as ``module:attribute``.
    address: str
    load: Callable[[], Any]
    built_in: bool = False

    @classmethod
    def installed(cls, kind: str, entry: EntryPoint) -> "_Plugin":
        name, version = (entry.dist.name, entry.dist.version) if entry.dist else ("unknown", "")
        origin = f"{name} {version}".strip()
        return cls(kind, entry.name, origin, entry.value, entry.load, name == _OWN_DISTRIBUTION)

    @cached_property
    def factory(self) -> Callable[..., Any]:
        """What makes the estimator from its parameters."""
        try:
            target = self.load()
        except (Exception, SystemExit) as error:
            raise self.error(f"failed to import: {type(error).__name__}: {error}") from error
        if not callable(target):
            raise self.error(f"must be a class or a function, not {type(target).__name__}")
        if self.kind == "feature" and not isinstance(target, type):
            from entrotex.plugins.function import feature_class

            return feature_class(target, self.name, self.origin)
        return target

    @property
    def parameters(self) -> dict[str, Any]:
        given = inspect.signature(self.factory).parameters.values()
        return {p.name: p.default for p in given if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}

    def make(self, params: dict[str, Any]) -> Any:
        try:
            inspect.signature(self.factory).bind(**params)
        except TypeError as error:
            unknown = [key for key in params if key not in self.parameters]
            problem = f"has no parameter {unknown[0]!r}" if unknown else f"is {error}"
            raise ParameterError(
                f"{self.name} {problem}; its parameters are {', '.join(self.parameters) or 'none'}"
            ) from None
        try:
            made = self.factory(**params)
        except EntrotexError:
            raise
        except Exception as error:
            raise self.error(f"could not be made: {type(error).__name__}: {error}") from error
        for method in ("fit", "get_params", "transform" if self.kind == "feature" else "predict"):
            if not hasattr(made, method):
                raise self.error(f"is not a scikit-learn estimator: it has no {method} method")
        return made

    def error(self, what: str) -> PluginError:
        return PluginError(f"the {self.kind} {self.name!r} ({self.origin}) {what}")


class _Registry:
    def __init__(self, kind: str) -> None:
        self.kind = kind

    @cached_property
    def claims(self) -> dict[str, list[_Plugin]]:
        """The plugins under each name, a built-in first. More than one is a clash."""
        found = [
            _Plugin.installed(self.kind, e) for e in entry_points(group=f"entrotex.{self.kind}s")
        ]
        claims: dict[str, list[_Plugin]] = {}
        for plugin in sorted(found, key=lambda p: (p.name, not p.built_in, p.origin)):
            claims.setdefault(plugin.name, []).append(plugin)
        return claims

    def clash(self, plugin: _Plugin) -> PluginError | None:
        """A built-in keeps its name. Two other plugins of one name are both refused."""
        rivals = [rival.origin for rival in self.claims[plugin.name] if rival is not plugin]
        if plugin.built_in or not rivals:
            return None
        return plugin.error(f"has the same name as one from {' and '.join(rivals)}; uninstall one")

    def find(self, name: str) -> _Plugin:
        if not isinstance(name, str) or name not in self.claims:
            close = difflib.get_close_matches(str(name)[:100], self.claims, n=1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            choices = ", ".join(sorted(self.claims))
            raise ParameterError(
                f"there is no {self.kind} {name!r}{hint}; the choices are {choices}"
            )
        plugin, *rivals = self.claims[name]
        if error := self.clash(plugin):
            raise error
        for rival in rivals:
            warnings.warn(f"{self.clash(rival)}; using the built-in", EntrotexWarning, stacklevel=3)
        return plugin

    def register(self, name: str, target: Callable[..., Any], replace: bool) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise ParameterError(f"a plugin's name must be a Python identifier, not {name!r}")
        origin = f"registered from {getattr(target, '__module__', None) or 'Python'}"
        plugin = _Plugin(self.kind, name, origin, _address(target), lambda: target)
        for holder in self.claims.get(name, []):
            # Running a notebook's cell again defines the same function again.
            redefined = holder.address == plugin.address and "<lambda>" not in plugin.address
            if holder.built_in or not (replace or redefined):
                advice = "" if holder.built_in else ", or pass replace=True"
                raise plugin.error(
                    f"clashes with one ({holder.origin}); choose another name{advice}"
                )
        _ = plugin.factory
        self.claims[name] = [plugin]

    def describe(self, plugin: _Plugin) -> PluginInfo:
        parameters, summary, problem = {}, "", self.clash(plugin)
        try:
            parameters = plugin.parameters
            summary = (plugin.factory.__doc__ or "").strip().partition("\n")[0]
        except PluginError as error:
            problem = problem or error
        error_text = None if problem is None else str(problem)
        return PluginInfo(self.kind, plugin.name, plugin.origin, parameters, summary, error_text)


_FEATURES = _Registry("feature")
_CLASSIFIERS = _Registry("classifier")
_REGRESSORS = _Registry("regressor")


def list_features() -> list[str]:
    """Return the names of all features, without importing any."""
    return sorted(_FEATURES.claims)


def list_classifiers() -> list[str]:
    """Return the names of all classifiers, without importing any."""
    return sorted(_CLASSIFIERS.claims)


def list_regressors() -> list[str]:
    """Return the names of all regressors, without importing any."""
    return sorted(_REGRESSORS.claims)


def make_feature(name: str, /, **params: Any) -> Any:
    """Return the transformer of a feature. A list for a scalar parameter makes a grid.

    Examples
    --------
    >>> grid = make_feature("fuzzy_entropy", m=[1, 2], r=[0.12, 0.24], scales=10)
    >>> len(grid.get_feature_names_out())
    40
    """
    return _FEATURES.find(name).make(params)


def make_classifier(name: str, /, **params: Any) -> Any:
    """Return a new, unfitted scikit-learn classifier."""
    return _CLASSIFIERS.find(name).make(params)


def make_regressor(name: str, /, **params: Any) -> Any:
    """Return a new, unfitted scikit-learn regressor."""
    return _REGRESSORS.find(name).make(params)


def register_feature(name: str, plugin: Callable[..., Any], *, replace: bool = False) -> None:
    """Add a feature for the life of this process.

    Parameters
    ----------
    name : str
    plugin : function or class
        A transformer class, or a function ``f(image, **params)`` that returns a number, a vector
        or a dict of numbers.
    replace : bool
        Take the name from another plugin. A built-in keeps its name.
    """
    _FEATURES.register(name, plugin, replace)


def register_classifier(name: str, plugin: Callable[..., Any], *, replace: bool = False) -> None:
    """Add a classifier class, or a function that returns one; see :func:`register_feature`."""
    _CLASSIFIERS.register(name, plugin, replace)


def register_regressor(name: str, plugin: Callable[..., Any], *, replace: bool = False) -> None:
    """Add a regressor class, or a function that returns one, for the life of this process."""
    _REGRESSORS.register(name, plugin, replace)


def describe_plugins() -> list[PluginInfo]:
    """Import every plugin and describe it. A broken one is listed with its error."""
    return [
        registry.describe(plugin)
        for registry in (_FEATURES, _CLASSIFIERS, _REGRESSORS)
        for _, plugins in sorted(registry.claims.items())
        for plugin in plugins
    ]


def name_of(estimator: Any) -> str | None:
    """Return the name that rebuilds `estimator` from its parameters, or None if there is none."""
    plugin = _plugin_of(estimator)
    return None if plugin is None else plugin.name


def origin_of(estimator: Any) -> str:
    """Say where an estimator came from, for a message: its distribution, or else its module."""
    plugin = _plugin_of(estimator)
    return type(estimator).__module__ if plugin is None else plugin.origin


def _plugin_of(estimator: Any) -> _Plugin | None:
    from entrotex.plugins.function import FunctionFeature

    if isinstance(estimator, FunctionFeature):
        return next(iter(_FEATURES.claims.get(estimator.prefix, [])), None)
    kind = type(estimator)
    for registry in (_FEATURES, _CLASSIFIERS, _REGRESSORS):
        for plugin, *_ in registry.claims.values():
            # Only a plugin whose package is loaded already can have made it.
            module, _, attribute = plugin.address.partition(":")
            is_near = kind.__module__.startswith(module) and attribute == kind.__name__
            if (is_near or "factory" in vars(plugin)) and plugin.factory is kind:
                return plugin
    return None


def _address(target: Any) -> str:
    return f"{getattr(target, '__module__', '')}:{getattr(target, '__qualname__', '<lambda>')}"
