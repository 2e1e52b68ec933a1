"""scikit-learn's classifiers, with scaling built in and defaults that suit feature tables.

Each class names the parameters whose defaults are ours. Any other keyword goes to the
scikit-learn estimator underneath, so ``SVM(kernel="linear")`` works as ``SVC`` would.
Once fitted, `scaler_` is the scaler or None, and `estimator_` predicts indices into `classes_`.
"""

from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from entrotex._warnings import filtered
from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.boosted_trees import as_arrays
from entrotex.classifiers.svm_fitting import EXACT_ROWS, fit_svm
from entrotex.classifiers.wrapper import Wrapper

_MLP_BATCH = 200  # scikit-learn's batch_size="auto"


class NaiveBayes(Wrapper):
    """Gaussian naive Bayes.

    Parameters
    ----------
    scale : bool
        Standardise each feature, so that `var_smoothing` does not drown the small ones.
    **options
        For :class:`sklearn.naive_bayes.GaussianNB`.
    """

    library = GaussianNB
    scale: bool = True

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        fitted = super()._fit_library(params, X, y, **weighted)
        if not fitted.var_.any():  # Every feature is constant: 0/0 would make the scores NaN.
            fitted.var_[:] = 1.0
        return fitted


class DecisionTree(Wrapper):
    """One decision tree.

    Parameters
    ----------
    max_depth : int or None
        None grows the tree until its leaves are pure.
    random_state : int or None
        Breaks ties between equally good splits.
    **options
        For :class:`sklearn.tree.DecisionTreeClassifier`.
    """

    library = DecisionTreeClassifier
    max_depth: int | None = None
    random_state: int | None = None


class SVM(Wrapper):
    """Support vector machine, with a Gaussian kernel unless another is named.

    One machine is fitted for each pair of classes. A class's score is the softmax of its smallest
    margin against any other: 0.5 on the boundary, 0.88 on the margin, and not a probability.

    Parameters
    ----------
    C : float
        The cost of a training error. scikit-learn's 1 underfits correlated features.
    exact_rows : int or None
        Above this many rows, each pair of classes is fitted on the rows near its boundary, or, if
        those are over 6,000, on landmarks. The time then grows about as the rows do. None always
        gives libsvm the whole table.
    scale : bool
        Standardise each feature.
    **options
        For :class:`sklearn.svm.SVC`.
    """

    library = SVC
    added_parameters = MappingProxyType({"exact_rows": None})
    C: float = 30.0
    exact_rows: int | None = EXACT_ROWS
    scale: bool = True

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each class's smallest margin; for two classes, the second one's alone."""
        values = self._checked(X)
        margins = self.estimator_.margins(self._scaled(values))
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def _scores(self, values: Floats) -> Floats:
        return softmax(self.estimator_.margins(self._scaled(values)), axis=1)

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        exact_rows = params.pop("exact_rows")
        return fit_svm(SVC(**params), X, y, exact_rows, **weighted)


class MLP(Wrapper):
    """Multi-layer perceptron.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int
        The width of each hidden layer.
    solver : {"lbfgs", "adam", "sgd"}
        L-BFGS needs far fewer passes than Adam on a few thousand rows.
    alpha : float
        The L2 penalty on the weights.
    max_iter : int
        A budget of passes. Using all of it is normal, and gives no warning.
    scale : bool
        Standardise each feature.
    random_state : int or None
        Seeds the first weights.
    **options
        For :class:`sklearn.neural_network.MLPClassifier`.
    """

    library = MLPClassifier
    hidden_layer_sizes: tuple[int, ...] = (100,)
    solver: str = "lbfgs"
    alpha: float = 0.3
    max_iter: int = 200
    scale: bool = True
    random_state: int | None = None

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        if len(X) <= _MLP_BATCH and "batch_size" not in params:
            # Order within a single batch changes nothing, and shuffling takes half the time.
            params.setdefault("shuffle", False)
        with (
            filtered("ignore", ConvergenceWarning),
            # scikit-learn swallows Ctrl-C here and would hand back a half-trained network.
            filtered("error", message="Training interrupted by user"),
        ):
            try:
                return super()._fit_library(params, X, y, **weighted)
            except UserWarning as warning:
                if isinstance(warning.__context__, KeyboardInterrupt):
                    raise KeyboardInterrupt from None
                raise


class KNN(Wrapper):
    """Vote of the k nearest neighbours.

    Parameters
    ----------
    n_neighbors : int
        k. With fewer training rows than that, all of them vote.
    weights : {"distance", "uniform"}
        Whether nearer neighbours count for more.
    scale : bool
        Standardise each feature.
    **options
        For :class:`sklearn.neighbors.KNeighborsClassifier`.
    """

    library = KNeighborsClassifier
    n_neighbors: int = 5
    weights: str = "distance"
    scale: bool = True

    def neighbours(self, X: ArrayLike, k: int) -> tuple[Floats, NDArray[np.intp]]:
        """Return the distances and indices of each row's `k` nearest training rows."""
        values = self._scaled(self._checked(X))
        return self.estimator_.kneighbors(values, k)

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        fitted = super()._fit_library(params, X, y)
        return fitted.set_params(n_neighbors=min(fitted.n_neighbors, len(X)))


class Logistic(Wrapper):
    """Multinomial logistic regression.

    Parameters
    ----------
    C : float
        The inverse of the L2 penalty.
    max_iter : int
        The solver's limit.
    scale : bool
        Standardise each feature.
    random_state : int or None
        Used by the stochastic solvers only.
    **options
        For :class:`sklearn.linear_model.LogisticRegression`.
    """

    library = LogisticRegression
    C: float = 3.0
    max_iter: int = 5000
    scale: bool = True
    random_state: int | None = None


class RandomForest(Wrapper):
    """Random forest.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    random_state : int or None
        Seeds the rows and features that each tree sees.
    **options
        For :class:`sklearn.ensemble.RandomForestClassifier`.
    """

    library = RandomForestClassifier
    n_estimators: int = 200
    random_state: int | None = None


class GradientBoosting(Wrapper):
    """Histogram gradient boosting.

    Parameters
    ----------
    max_iter : int
        The number of rounds.
    min_samples_leaf : int or None
        None is 20, or less where classes are so small that no tree could split them off.
    early_stopping : bool or "auto"
        Off, because its random hold-out would split frames and groups.
    random_state : int or None
        Seeds binning and feature subsampling.
    **options
        For :class:`sklearn.ensemble.HistGradientBoostingClassifier`.
    """

    library = HistGradientBoostingClassifier
    max_iter: int = 100
    min_samples_leaf: int | None = None
    early_stopping: bool | str = False
    random_state: int | None = None

    def _fit_library(self, params: dict[str, Any], X: Floats, y: Codes, **weighted: Any) -> Any:
        if params["min_samples_leaf"] is None:
            params["min_samples_leaf"] = int(np.clip(np.bincount(y).min() // 3, 1, 20))
        return as_arrays(super()._fit_library(params, X, y, **weighted), X)
