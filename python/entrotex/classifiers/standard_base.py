"""What the scikit-learn classifiers share: scaling, label codes and passed-on parameters."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.classifiers.compatibility import respelled
from entrotex.errors import ParameterError


class StandardClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier behind an optional scaler.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    estimator_ : estimator
        The fitted scikit-learn classifier. Its labels are indices into `classes_`.
    scaler_ : StandardScaler or None
        None where features are used as given.
    """

    library: ClassVar[type[BaseEstimator]]
    _options: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the named parameters, and those given for the scikit-learn estimator."""
        return {**super().get_params(deep=deep), **self._options}

    def set_params(self, **params: Any) -> Self:
        """Set named parameters, or those of the scikit-learn estimator."""
        named = super().get_params(deep=False)
        super().set_params(**{key: value for key, value in params.items() if key in named})
        self._options = self._options | {k: v for k, v in params.items() if k not in named}
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to a table of shape (n_samples, n_features) and its labels."""
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        params = self._library_params()
        self.scaler_ = StandardScaler() if params.pop("scale", False) else None
        if self.scaler_ is not None:
            values = self.scaler_.set_output(transform="default").fit_transform(values)
        self.estimator_ = self._fit_library(params, values, codes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label with the highest score for each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return scores of shape (n_samples, n_classes); each row sums to 1."""
        values = self._prepared(X)
        return np.asarray(self.estimator_.predict_proba(values))[:, : len(self.classes_)]

    @property
    def n_iter_(self) -> Any:
        """The iterations that the fit took, for the classifiers that iterate."""
        return self.estimator_.n_iter_

    def _prepared(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(values if self.scaler_ is None else self.scaler_.transform(values))

    def _library_params(self) -> dict[str, Any]:
        params = respelled(self.library, self.get_params(deep=False))
        if self._options:
            allowed = {*self.library().get_params(), *super().get_params(deep=False)}
            if unknown := sorted(params.keys() - allowed):
                raise ParameterError(
                    f"{type(self).__name__} has no parameter {unknown[0]!r}; "
                    f"choose from {', '.join(sorted(allowed))}"
                )
        if not isinstance(params.get("scale", False), bool | np.bool_):
            raise ParameterError(f"scale must be True or False, got {params['scale']!r}")
        if isinstance(weights := params.get("class_weight"), dict):
            params["class_weight"] = self._weights_by_code(weights)
        return params

    def _weights_by_code(self, weights: dict[Any, float]) -> dict[int, float]:
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in weights if label not in codes]:
            raise ParameterError(
                f"class_weight names {unknown[0]!r}, but the classes are {list(codes)}"
            )
        return {codes[label]: weight for label, weight in weights.items()}

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        return self.library(**params).fit(values, codes)
