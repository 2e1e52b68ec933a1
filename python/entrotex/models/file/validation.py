"""Check the arrays that scikit-learn's compiled code indexes without bounds checks.

skops checks which types a file holds, not what is in them. A tree whose nodes point outside
itself would crash the process, or loop for ever, at the first prediction.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

_ONLY_INSIDE_THEIR_OWNERS = ("Tree", "TreePredictor", "_BinMapper")


def validate(estimator: Any) -> list[Any]:
    """List the parts of a fitted estimator, raising ValueError unless each is consistent."""
    waiting, seen = [estimator], {}
    while waiting:
        part = waiting.pop()
        if id(part) not in seen:
            seen[id(part)] = part
            waiting.extend(_checked_children(part))
    return list(seen.values())


def _checked_children(part: Any) -> Iterable[Any]:
    if isinstance(part, dict):
        return part.values()
    if isinstance(part, list | tuple | set):
        return part
    if isinstance(part, np.ndarray):
        return part.flat if part.dtype == object else ()
    if isinstance(part, type):
        _require(part.__module__.partition(".")[0] != "sklearn", "a class in place of a value")
        return ()
    if type(part).__module__.startswith("sklearn."):
        _require(type(part).__name__ not in _ONLY_INSIDE_THEIR_OWNERS, "a tree without its owner")
    checked = _check_compiled_parts(part)
    return [value for name, value in _attributes(part).items() if name not in checked]


def _attributes(part: Any) -> dict[str, Any]:
    attributes = getattr(part, "__dict__", {})
    if type(part).__module__.startswith(("sklearn.", "entrotex.")):
        hidden = [name for name in attributes if callable(getattr(type(part), name, None))]
        _require(not hidden, f"a value in place of the method {hidden}")
    return dict(attributes)


def _check_compiled_parts(part: Any) -> tuple[str, ...]:
    """Check an estimator's compiled parts, and name the attributes that hold them."""
    if isinstance(part, DecisionTreeClassifier) and hasattr(part, "tree_"):
        _check_tree(part.tree_, _width(part))
        return ("tree_",)
    if isinstance(part, HistGradientBoostingClassifier) and hasattr(part, "_predictors"):
        _check_boosting(part)
        return "_predictors", "_bin_mapper"
    if isinstance(part, SVC) and any(name.endswith("_") for name in vars(part)):
        _check_svm(part)
    return ()


def _width(estimator: Any) -> int:
    """Give the number of columns that the estimator will insist on before compiled code runs."""
    width = getattr(estimator, "n_features_in_", None)
    _require(isinstance(width, int | np.integer) and width > 0, "no number of features")
    return int(estimator.n_features_in_)


def _check_tree(tree: Any, width: int) -> None:
    _require(type(tree).__name__ == "Tree", "a tree of another type")
    _require(0 < tree.node_count <= tree.capacity, "a tree with more nodes than it stores")
    _require(tree.n_features == width and tree.n_outputs == 1, "a tree of another shape")
    splits = tree.children_left != -1
    _check_nodes(splits, tree.children_left, tree.children_right, tree.feature, width)


def _check_boosting(booster: Any) -> None:
    attributes = vars(booster)
    _require(not attributes.get("_in_fit"), "boosting that is still being fitted")
    _require(attributes.get("_preprocessor") is None, "boosting on categories")
    mapper = booster._bin_mapper
    _require(type(mapper).__name__ == "_BinMapper", "bins of another type")
    _require(not np.any(_attributes(mapper)["is_categorical_"]), "boosting on categories")
    for predictor in (each for step in booster._predictors for each in step):
        _require(type(predictor).__name__ == "TreePredictor", "a tree of another type")
        nodes = _attributes(predictor)["nodes"]
        _require(nodes.ndim == 1 and len(nodes) > 0, "an empty tree")
        _require(not nodes["is_categorical"].any(), "boosting on categories")
        splits = nodes["is_leaf"] == 0
        _check_nodes(splits, nodes["left"], nodes["right"], nodes["feature_idx"], _width(booster))


def _check_nodes(
    splits: NDArray[np.bool_],
    left: NDArray[Any],
    right: NDArray[Any],
    feature: NDArray[Any],
    width: int,
) -> None:
    places = np.flatnonzero(splits)
    for children in (left[places], right[places]):
        # Children that come after their parent cannot form a loop.
        _require(((places < children) & (children < len(splits))).all(), "a bad tree node index")
    _require(((feature[places] >= 0) & (feature[places] < width)).all(), "a bad feature index")


def _check_svm(svm: Any) -> None:
    attributes = vars(svm)
    _require(svm.kernel in ("linear", "poly", "rbf", "sigmoid"), "an SVM with another kernel")
    _require(not svm._sparse and "_impl" not in attributes, "an SVM of another kind")
    counts = svm._n_support
    classes, vectors = len(svm.classes_), int(counts.sum(dtype=np.int64))
    pairs = classes * (classes - 1) // 2
    _require(classes > 1 and vectors > 0 and (counts >= 0).all(), "bad support vector counts")
    shapes: dict[str, list[tuple[int, ...]]] = {
        "_n_support": [(classes,)],
        "support_": [(vectors,)],
        "support_vectors_": [(vectors, _width(svm))],
        "_dual_coef_": [(classes - 1, vectors)],
        "_intercept_": [(pairs,)],
        "_probA": [(pairs,), (0,)],
        "_probB": [np.shape(attributes["_probA"])],
    }
    for name, allowed in shapes.items():
        _require(attributes[name].shape in allowed, f"an SVM whose {name} has the wrong shape")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(f"it holds {problem}")
