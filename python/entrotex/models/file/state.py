"""Fitted estimators as skops bytes, limited to types that a file cannot turn against its reader."""

import copy
import io
import json
import pkgutil
import re
import shlex
import sys
import zipfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.tree import BaseDecisionTree

from entrotex._warnings import filtered
from entrotex.classifiers.compatibility import defaults_of, parts_of
from entrotex.errors import ModelError
from entrotex.models.file.archive import read_member
from entrotex.plugins.function import FunctionFeature
from entrotex.plugins.registry import make_feature

_OURS = ("entrotex.classifiers.", "entrotex.features.")
#: The key of the dictionary that stands for a function plugin, whose code is never stored.
_FUNCTION = "entrotex-function"
_LIBRARIES = sys.stdlib_module_names | {"__main__", "entrotex", "numpy", "scipy", "sklearn"}
# scikit-learn's classes here work in plain NumPy, but for trees, whose arrays are public.
_SAFE_TYPES = re.compile(
    r"builtins\.(bool|dict|float|int|list|set|str|tuple)"
    r"|numpy\.(u?int\d+|bool|dtype|float32|float64|ndarray|str_)"
    r"|numpy\.random\.(mtrand\.RandomState|_generator\.Generator)"
    r"|sklearn\.(decomposition|discriminant_analysis|ensemble|linear_model|naive_bayes"
    r"|neural_network|pipeline|preprocessing|tree)(\._[a-z]\w*)?\."
    r"((ExtraTrees?|RandomForest|DecisionTree|MLP)Classifier|Tree|GaussianNB|LogisticRegression"
    r"|LinearDiscriminantAnalysis|Label(Binarizer|Encoder)|(MinMax|Standard)Scaler|PCA|Pipeline)"
)
# The other loaders of skops call what the file names, with arguments from the file.
_PASSIVE = "Dict DType Json List NdArray Object RandomGenerator RandomState Set Tree Tuple Type"
_PASSIVE_LOADERS = {f"{kind}Node" for kind in _PASSIVE.split()}


def dump_state(estimator: Any) -> bytes:
    """Store a fitted estimator."""
    import skops.io

    functions = (part for part in parts_of(estimator) if isinstance(part, FunctionFeature))
    named = {id(part): {_FUNCTION: part.prefix, "params": part.get_params()} for part in functions}
    state = bytes(skops.io.dumps(_with_parts(estimator, named)))
    for name in _types(state)[1]:
        pkgutil.resolve_name(name)  # a class that cannot be found by name could never be loaded
    return state


def dump_classifier(estimator: Any) -> bytes | None:
    """Store a fitted classifier, or give None if it must be fitted again on loading."""
    with suppress(Exception):  # whatever skops cannot store
        if is_usable(state := dump_state(estimator)):
            return state
    return None


def is_usable(state: bytes) -> bool:
    """Tell whether a stored classifier is free of parts that cannot be checked, such as an SVC."""
    return not any(name.partition(".")[0] in _LIBRARIES for name in _types(state)[1])


def load_states(states: Mapping[str, bytes], trust: Collection[str]) -> dict[str, Any]:
    """Load fitted estimators, having checked the types of all first."""
    types = [_types(state) for state in states.values()]
    require_trust((name for _, foreign in types for name in foreign), trust)
    trusted = [name for every, _ in types for name in every]
    return {name: _load(state, trusted) for name, state in states.items()}


def require_trust(names: Iterable[str], trust: Collection[str]) -> None:
    """Refuse types that the user has not trusted, saying how to."""
    if untrusted := sorted(set(names) - set(trust)):
        options = " ".join(f"--trust {shlex.quote(name)}" for name in untrusted)
        raise ModelError(
            f"it holds types that are not trusted by default, and loading them runs their code. "
            f"If you trust them and the file's source, add {options} (in Python, trust={untrusted})"
        )


def is_built_in(name: str) -> bool:
    """Tell whether a full name is that of a built-in classifier or feature, or of its parts."""
    with suppress(ImportError, AttributeError, ValueError):
        kind = name.startswith(_OURS) and "__" not in name and pkgutil.resolve_name(name)
        return isinstance(kind, type) and kind.__module__.startswith(_OURS)
    return False


def _types(state: bytes) -> tuple[set[str], set[str]]:
    """Name all the types in a stored estimator, and those that the user would have to trust."""
    with zipfile.ZipFile(io.BytesIO(state)) as archive:
        _require(sum(m.file_size for m in archive.infolist()) <= len(state), "a nested archive")
        schema = json.loads(read_member(archive, "schema.json"))
    nodes = {
        (f"{node.get('__module__')}.{node.get('__class__')}", str(node["__loader__"]))
        for node in parts_of(schema)
        if isinstance(node, dict) and "__loader__" in node
    }
    return {name for name, _ in nodes}, {name for name, how in nodes if not _is_safe(name, how)}


def _is_safe(name: str, loader: str) -> bool:
    return loader in _PASSIVE_LOADERS and bool(_SAFE_TYPES.fullmatch(name) or is_built_in(name))


def _load(state: bytes, trusted: list[str]) -> Any:
    import skops.io

    try:
        # `load_model` tries out what another version stored, and says so itself.
        with filtered("ignore", InconsistentVersionWarning):
            estimator = skops.io.loads(state, trusted=trusted)
    except ImportError as error:
        raise ModelError(f"it needs a package that cannot be imported ({error})") from error
    for part in (parts := list(parts_of(estimator))):
        if isinstance(part, BaseEstimator):
            own = vars(part)
            if is_built_in(f"{type(part).__module__}.{type(part).__name__}"):
                own |= own.pop("_options", {})  # where 0.1.0 kept scikit-learn's parameters
            own |= defaults_of(type(part)) | getattr(part, "added_parameters", {}) | own
        _check(part)
    # A tree is checked against its owner's width, which the owner then insists on.
    owned = {id(vars(part).get("tree_")) for part in parts if isinstance(part, BaseDecisionTree)}
    _require(all(id(p) in owned for p in parts if type(p).__name__ == "Tree"), "a stray tree")
    named = (part for part in parts if isinstance(part, dict) and _FUNCTION in part)
    functions = {id(part): make_feature(part[_FUNCTION], **part["params"]) for part in named}
    return _with_parts(estimator, functions)


def _with_parts(estimator: Any, replacements: dict[int, Any]) -> Any:
    """Copy an estimator, with other objects in place of the parts that have these ids."""
    return copy.deepcopy(estimator, replacements) if replacements else estimator


def _check(part: Any) -> None:
    """Refuse what would crash compiled code, or loop for ever: skops checks only the types."""
    if isinstance(part, type):
        _require(not part.__module__.startswith(("sklearn", "entrotex")), "a class as a value")
    elif type(part).__module__.startswith(("sklearn.", "entrotex.")):
        for name, value in getattr(part, "__dict__", {}).items():
            _require(not callable(getattr(type(part), name, None)), f"a value as the method {name}")
            if name == "tree_":
                _check_tree(value, getattr(part, "n_features_in_", None))


def _check_tree(tree: Any, width: Any) -> None:
    _require(type(tree).__name__ == "Tree" and tree.n_outputs == 1, "a tree of another kind")
    _require(isinstance(width, int) and tree.n_features == width, "a wrong number of features")
    _require(0 < tree.node_count <= tree.capacity, "a tree with more nodes than it stores")
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.array([tree.children_left, tree.children_right])[:, splits]
    columns = tree.feature[splits]
    # Children that come after their parent cannot form a loop.
    _require(((splits < children) & (children < tree.node_count)).all(), "a bad tree node index")
    _require(((columns >= 0) & (columns < width)).all(), "a bad feature index")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(f"it holds {problem}")
