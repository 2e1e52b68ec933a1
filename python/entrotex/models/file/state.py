"""Fitted estimators as skops bytes, limited to a fixed list of types."""

import io
import json
import shlex
import sys
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

from entrotex.classifiers.compatibility import defaults_of
from entrotex.errors import ModelError
from entrotex.models.file.archive import read_member
from entrotex.models.file.validation import validate

_PLAIN_DATA = {
    *(
        f"builtins.{name}"
        for name in ("bool", "dict", "float", "int", "list", "set", "str", "tuple")
    ),
    *(f"numpy.{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *(f"numpy.{name}" for name in ("bool", "dtype", "float32", "float64", "ndarray", "str_")),
    "numpy.random.mtrand.RandomState",
    "numpy.random._generator.Generator",
}
_ENTROTEX = {
    "blend": ["Blend"],
    "default": ["Auto"],
    "landmark_svm": ["LandmarkSVM"],
    "fuzzy.fuzzy_rules": ["FuzzyRules"],
    "fuzzy.koczy_hirota": ["KoczyHirota"],
    "fuzzy.mamdani": ["Mamdani"],
    "fuzzy.rule_base": ["RuleBase"],
    "standard": [
        *(
            "DecisionTree",
            "GradientBoosting",
            "Logistic",
            "MLP",
            "NaiveBayes",
            "RandomForest",
            "SVM",
        )
    ],
}
# Each of these either predicts in plain NumPy, or has its arrays checked by `validate`.
_SCIKIT_LEARN = {
    "_loss.link": ["Interval", "LogitLink", "MultinomialLogit"],
    "_loss.loss": ["HalfBinomialLoss", "HalfMultinomialLoss"],
    "_loss._loss": ["CyHalfBinomialLoss", "CyHalfMultinomialLoss"],
    "discriminant_analysis": ["LinearDiscriminantAnalysis"],
    "ensemble._forest": ["ExtraTreesClassifier", "RandomForestClassifier"],
    "ensemble._hist_gradient_boosting.binning": ["_BinMapper"],
    "ensemble._hist_gradient_boosting.gradient_boosting": ["HistGradientBoostingClassifier"],
    "ensemble._hist_gradient_boosting.predictor": ["TreePredictor"],
    "linear_model._logistic": ["LogisticRegression"],
    "naive_bayes": ["GaussianNB"],
    "neural_network._multilayer_perceptron": ["MLPClassifier"],
    "pipeline": ["Pipeline"],
    "preprocessing._data": ["StandardScaler"],
    "preprocessing._label": ["LabelBinarizer", "LabelEncoder"],
    "svm._classes": ["SVC"],
    "tree._classes": ["DecisionTreeClassifier", "ExtraTreeClassifier"],
    "tree._tree": ["Tree"],
}
TRUSTED_TYPES = frozenset(
    _PLAIN_DATA
    # Where scikit-learn 1.6 says that its compiled losses live.
    | {f"_loss.{name}" for name in _SCIKIT_LEARN["_loss._loss"]}
    | {f"entrotex.classifiers.{home}.{name}" for home, names in _ENTROTEX.items() for name in names}
    | {f"sklearn.{home}.{name}" for home, names in _SCIKIT_LEARN.items() for name in names}
)

# The other loaders of skops call what the file names, with arguments from the file.
_PASSIVE_LOADERS = {
    f"{kind}Node"
    for kind in (
        *("Dict", "DType", "Json", "List", "Loss", "NdArray", "Object", "RandomGenerator"),
        *("RandomState", "Set", "Tree", "Tuple", "Type"),
    )
}
_LIBRARIES = ("__main__", "entrotex", "numpy", "scipy", "sklearn")


def dump_state(estimator: Any) -> bytes:
    """Store a fitted estimator."""
    import skops.io

    return bytes(skops.io.dumps(estimator))


def dump_classifier(estimator: Any) -> bytes | None:
    """Store a fitted classifier, or give None if it is safer or surer to fit it again on loading.

    That is so if it has parts whose arrays cannot be checked, such as a k-d tree, or a class
    that another process could not import.
    """
    try:
        validate(estimator)
        state = dump_state(estimator)
    except Exception:  # whatever skops cannot store
        return None
    return state if all(map(_is_plugin_type, _foreign_types(state))) else None


def load_states(states: Mapping[str, bytes], trust: Collection[str]) -> dict[str, Any]:
    """Load fitted estimators, having checked the types of all first and their arrays after."""
    if untrusted := set().union(*map(_foreign_types, states.values())) - set(trust):
        raise untrusted_error(untrusted)
    return {name: _load(state, trust) for name, state in states.items()}


def _load(state: bytes, trust: Collection[str]) -> Any:
    import skops.io

    try:
        # `load_model` tries out what another version stored, and says so itself.
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            estimator = skops.io.loads(state, trusted=[*TRUSTED_TYPES, *trust])
    except ImportError as error:
        raise ModelError(f"it needs a package that cannot be imported ({error})") from error
    for part in validate(estimator):
        if isinstance(part, BaseEstimator):
            for name, value in (defaults_of(type(part)) | added_parameters(type(part))).items():
                vars(part).setdefault(name, value)
    return estimator


def added_parameters(kind: type) -> dict[str, Any]:
    """Give the values under which a class behaves as it did before it had those parameters."""
    return dict(getattr(kind, "added_parameters", {}))


def _foreign_types(state: bytes) -> set[str]:
    """Name the types in a stored estimator that the user would have to trust."""
    with zipfile.ZipFile(io.BytesIO(state)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(state):
            raise ValueError("a fitted estimator is compressed twice")
        schema = json.loads(read_member(archive, "schema.json"))
    return {
        name
        for loader, name in _nodes(schema)
        if name not in TRUSTED_TYPES or loader not in _PASSIVE_LOADERS
    }


def untrusted_error(names: Iterable[str]) -> ModelError:
    """Give the error that says how to trust these types."""
    names = sorted(names)
    options = " ".join(f"--trust {shlex.quote(name)}" for name in names)
    return ModelError(
        f"it holds types that are not trusted by default, and loading them runs their code. "
        f"If you trust them and the file's source, add {options} (in Python, trust={names})"
    )


def _nodes(schema: Any) -> Iterator[tuple[str, str]]:
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            if "__loader__" in node:
                yield str(node["__loader__"]), f"{node.get('__module__')}.{node.get('__class__')}"
            waiting.extend(node.values())
        elif isinstance(node, list):
            waiting.extend(node)


def _is_plugin_type(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    is_foreign = module.partition(".")[0] not in (*_LIBRARIES, *sys.stdlib_module_names)
    return is_foreign and hasattr(sys.modules.get(module), attribute)
