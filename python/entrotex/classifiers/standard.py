"""scikit-learn's classifiers, with scaling built in and defaults that suit feature tables.

Each class names the parameters whose defaults are ours. Any other keyword goes to the
scikit-learn estimator underneath, so ``SVM(kernel="linear")`` works as ``SVC`` would.
"""

from __future__ import annotations

import warnings
from multiprocessing.pool import ThreadPool
from typing import Any, ClassVar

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
from sklearn.utils import gen_batches
from sklearn.utils.class_weight import compute_sample_weight

from entrotex.classifiers.landmark_svm import LandmarkSVM
from entrotex.classifiers.standard_base import StandardClassifier
from entrotex.errors import ParameterError
from entrotex.measures import parameters as check

EXACT_ROWS = 10_000
_MOMENTARY_ROWS = 2000
_MLP_BATCH = 200  # scikit-learn's batch_size="auto"


class NaiveBayes(StandardClassifier):
    """Gaussian naive Bayes.

    Parameters
    ----------
    scale : bool
        Standardise each feature, so that `var_smoothing` does not drown the small ones.
    **options
        For :class:`sklearn.naive_bayes.GaussianNB`.
    """

    library = GaussianNB

    def __init__(self, *, scale: bool = True, **options: Any) -> None:
        self.scale = scale
        self._options = options

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        fitted = super()._fit_library(params, values, codes)
        if not fitted.var_.any():  # Every feature is constant: 0/0 would make the scores NaN.
            fitted.var_[:] = 1.0
        return fitted


class DecisionTree(StandardClassifier):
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

    def __init__(
        self, *, max_depth: int | None = None, random_state: int | None = None, **options: Any
    ) -> None:
        self.max_depth = max_depth
        self.random_state = random_state
        self._options = options


class SVM(StandardClassifier):
    """Support vector machine, with a Gaussian kernel unless another is named.

    One machine is fitted for each pair of classes. A class's score grows with its
    smallest margin against any other, and is not a calibrated probability.

    Parameters
    ----------
    C : float
        The cost of a training error. scikit-learn's 1 underfits correlated features.
    exact_rows : int or None
        Above this many rows, only up to 2,000 of them can be support vectors, and the time grows
        in proportion to the rows. None always fits the exact machine.
    scale : bool
        Standardise each feature.
    **options
        For :class:`sklearn.svm.SVC`.
    """

    library = SVC
    added_parameters: ClassVar = {"exact_rows": None}

    def __init__(
        self,
        *,
        C: float = 30.0,
        exact_rows: int | None = EXACT_ROWS,
        scale: bool = True,
        **options: Any,
    ) -> None:
        self.C = C
        self.exact_rows = exact_rows
        self.scale = scale
        self._options = options

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each class's smallest margin; for two classes, the second one's alone."""
        margins = self._smallest_margins(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the softmax of the smallest margins: 0.5 on the boundary, 0.88 on the margin."""
        return np.asarray(softmax(self._smallest_margins(X), axis=1))

    def _library_params(self) -> dict[str, Any]:
        return super()._library_params() | {"decision_function_shape": "ovo"}

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        limit = params.pop("exact_rows")
        limit = np.inf if limit is None else check.integer("exact_rows", limit, 0, 10**12)
        machine = SVC(**params)
        # With many small classes, the machines for each pair are the quicker.
        if len(self.classes_) > 1 and len(values) > limit * max(1, len(self.classes_) / 50):
            return _on_landmarks(machine, values, codes)
        if len(values) < _MOMENTARY_ROWS:
            return machine.fit(values, codes)
        with ThreadPool(1) as pool:  # libsvm ignores Ctrl-C, but waiting for it does not
            fitting = pool.apply_async(machine.fit, (values, codes))
            while not fitting.ready():
                fitting.wait(0.1)  # an endless wait can sleep through the signal
            return fitting.get()

    def _smallest_margins(self, X: ArrayLike) -> NDArray[np.float64]:
        values = self._prepared(X)
        on_landmarks = isinstance(self.estimator_, LandmarkSVM)
        margins = self.estimator_.margins if on_landmarks else self._worst_duels
        blocks = gen_batches(len(values), int(np.clip(2**23 // len(self.classes_) ** 2, 1, 1024)))
        return np.vstack([margins(values[rows]) for rows in blocks])

    def _worst_duels(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        duels = self.estimator_.decision_function(values)
        if duels.ndim == 1:
            return np.column_stack([-duels, duels])
        margins = np.full((len(values), len(self.classes_)), np.inf)
        ends = np.cumsum(np.arange(len(self.classes_) - 1, 1, -1))
        for first, own in enumerate(np.split(duels, ends, axis=1)):
            margins[:, first] = np.minimum(margins[:, first], own.min(axis=1))
            margins[:, first + 1 :] = np.minimum(margins[:, first + 1 :], -own)
        return margins


def _on_landmarks(machine: SVC, values: NDArray[np.float64], codes: NDArray[np.intp]) -> Any:
    if machine.kernel not in ("linear", "poly", "rbf"):
        raise ParameterError(
            f"{len(values):,} rows are too many for kernel={machine.kernel!r}; choose rbf, poly "
            "or linear, or give exact_rows=None and wait"
        )
    rules = {"scale": 1 / (values.shape[1] * (values.var() or 1)), "auto": 1 / values.shape[1]}
    gamma = rules.get(machine.gamma, machine.gamma)
    kernel = {
        "metric": machine.kernel,
        "gamma": gamma,
        "degree": machine.degree,
        "coef0": machine.coef0,
    }
    costs = check.positive("C", machine.C) * compute_sample_weight(machine.class_weight, codes)
    return LandmarkSVM(kernel).fit(values, codes, costs)


class MLP(StandardClassifier):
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

    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = (100,),
        solver: str = "lbfgs",
        alpha: float = 0.3,
        max_iter: int = 200,
        scale: bool = True,
        random_state: int | None = None,
        **options: Any,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.solver = solver
        self.alpha = alpha
        self.max_iter = max_iter
        self.scale = scale
        self.random_state = random_state
        self._options = options

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        if len(values) <= _MLP_BATCH and "batch_size" not in params:
            # Order within a single batch changes nothing, and shuffling takes half the time.
            params.setdefault("shuffle", False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            # scikit-learn swallows Ctrl-C here and would hand back a half-trained network.
            warnings.filterwarnings("error", "Training interrupted by user")
            try:
                return super()._fit_library(params, values, codes)
            except UserWarning as warning:
                if isinstance(warning.__context__, KeyboardInterrupt):
                    raise KeyboardInterrupt from None
                raise


class KNN(StandardClassifier):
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

    def __init__(
        self, *, n_neighbors: int = 5, weights: str = "distance", scale: bool = True, **options: Any
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.scale = scale
        self._options = options

    def neighbours(self, X: ArrayLike, k: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Return the distances and indices of each row's `k` nearest training rows."""
        values = self._prepared(X)
        distances, rows = self.estimator_.kneighbors(values, k)
        return distances, rows

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        fitted = super()._fit_library(params, values, codes)
        fitted.n_neighbors = min(fitted.n_neighbors, len(values))
        return fitted


class Logistic(StandardClassifier):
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

    def __init__(
        self,
        *,
        C: float = 3.0,
        max_iter: int = 5000,
        scale: bool = True,
        random_state: int | None = None,
        **options: Any,
    ) -> None:
        self.C = C
        self.max_iter = max_iter
        self.scale = scale
        self.random_state = random_state
        self._options = options


class RandomForest(StandardClassifier):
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

    def __init__(
        self, *, n_estimators: int = 200, random_state: int | None = None, **options: Any
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self._options = options


class GradientBoosting(StandardClassifier):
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

    def __init__(
        self,
        *,
        max_iter: int = 100,
        min_samples_leaf: int | None = None,
        early_stopping: bool | str = False,
        random_state: int | None = None,
        **options: Any,
    ) -> None:
        self.max_iter = max_iter
        self.min_samples_leaf = min_samples_leaf
        self.early_stopping = early_stopping
        self.random_state = random_state
        self._options = options

    def _fit_library(
        self, params: dict[str, Any], values: NDArray[np.float64], codes: NDArray[np.intp]
    ) -> Any:
        if params["min_samples_leaf"] is None:
            params["min_samples_leaf"] = int(np.clip(np.bincount(codes).min() // 3, 1, 20))
        return super()._fit_library(params, values, codes)
