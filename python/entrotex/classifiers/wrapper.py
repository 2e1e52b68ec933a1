"""A scikit-learn classifier behind a scaler, with some defaults of ours."""

from inspect import Parameter, Signature, get_annotations, signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import has_fit_parameter

from entrotex.classifiers.base import Codes, Floats, TableClassifier, fit_scaler
from entrotex.classifiers.compatibility import defaults_of, respelled
from entrotex.errors import ParameterError


class Wrapper(TableClassifier):
    """A subclass names its `library` class, and annotates the parameters whose defaults are ours.

    Every other parameter of the library class is an attribute too, and `get_params` lists it once
    it is set. So a model never records a default that the next scikit-learn may remove.
    """

    library: ClassVar[type]
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        if "library" in vars(cls):
            cls._take_parameters()
        super().__init_subclass__(**options)

    @classmethod
    def _take_parameters(cls) -> None:
        cls._defaults = {name: getattr(cls, name) for name in get_annotations(cls)}
        for name, default in (defaults_of(cls.library) | cls._defaults).items():
            setattr(cls, name, default)

        def __init__(self: Wrapper, **params: Any) -> None:
            Wrapper.__init__(self, **params)

        # scikit-learn and `entrotex plugins` read the defaults from the signature.
        first, rest = signature(__init__).parameters.values()
        own = [Parameter(n, Parameter.KEYWORD_ONLY, default=d) for n, d in cls._defaults.items()]
        __init__.__signature__ = Signature([first, *own, rest])  # type: ignore[attr-defined]
        cls.__init__ = __init__  # type: ignore[method-assign]
        if not has_fit_parameter(cls.library(), "sample_weight"):
            cls.fit = cls._fit_unweighted  # type: ignore[assignment, method-assign]

    def __init__(self, **params: Any) -> None:
        self.set_params(**self._defaults | params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return our own parameters, and those that were set for the scikit-learn class."""
        return {k: v for k, v in sorted(vars(self).items()) if "_" not in (k[0], k[-1])}

    def set_params(self, **params: Any) -> Self:
        """Set our own parameters, or those of the scikit-learn class."""
        self.__dict__.update(params)
        return self

    @property
    def n_iter_(self) -> Any:
        """The iterations that the fit took, for the classifiers that iterate."""
        return self.estimator_.n_iter_

    def _fit_unweighted(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to a table of shape (samples, features) and its labels."""
        return super().fit(X, y)

    def _fit(self, values: Floats, codes: Codes, weights: Floats | None) -> None:
        params = respelled(self.library, self.get_params())
        allowed = {*defaults_of(self.library), *self._defaults}
        if unknown := sorted(params.keys() - allowed):
            raise ParameterError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; "
                f"choose from {', '.join(sorted(allowed))}"
            )
        if not isinstance(scale := params.pop("scale", False), bool | np.bool_):
            raise ParameterError(f"scale must be True or False, got {scale!r}")
        if isinstance(params.get("class_weight"), dict):
            params["class_weight"] = self._by_code(params["class_weight"])
        self.scaler_ = fit_scaler(values, weights) if scale else None
        weighted = {} if weights is None else {"sample_weight": weights}
        self.estimator_ = self._fit_library(params, self._scaled(values), codes, **weighted)

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        return self.library(**params).fit(X, y, **weighted)

    def _scores(self, values: Floats) -> Floats:
        return self.estimator_.predict_proba(self._scaled(values))[:, : len(self.classes_)]

    def _scaled(self, values: Floats) -> Floats:
        return values if self.scaler_ is None else self.scaler_.transform(values)

    def _by_code(self, class_weight: dict[Any, float]) -> dict[int, float]:
        labels = self.classes_.tolist()
        if unknown := [label for label in class_weight if label not in labels]:
            raise ParameterError(f"class_weight names {unknown[0]!r}, but the classes are {labels}")
        return {labels.index(label): weight for label, weight in class_weight.items()}
