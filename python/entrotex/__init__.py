"""Image texture by entropy: fast exact measures, scikit-learn parts and fuzzy classifiers.

Importing the package loads NumPy and the kernels. Everything else loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from entrotex._kernels import __version__
from entrotex.errors import EntrotexError, EntrotexWarning
from entrotex.measures.coarse import coarse_grain
from entrotex.measures.pairwise import (
    distribution_entropy,
    espinosa_entropy,
    fuzzy_entropy,
    sample_entropy,
)
from entrotex.measures.patterns import (
    dispersion_entropy,
    permutation_entropy,
    reverse_dispersion_entropy,
    statistical_complexity,
)
from entrotex.measures.renyi import log_filling_factor, renyi_entropy, structural_entropy

if TYPE_CHECKING:
    from entrotex.classifiers.fuzzy import RuleBase
    from entrotex.datasets.dataset import Dataset, load_dataset
    from entrotex.io.masks import read_mask
    from entrotex.io.reader import read_image
    from entrotex.models.file import load_model
    from entrotex.models.model import Model
    from entrotex.plugins.registry import (
        list_classifiers,
        list_features,
        make_classifier,
        make_feature,
        register_classifier,
        register_feature,
    )
    from entrotex.workflows.detector import TileDetector
    from entrotex.workflows.evaluate import evaluate
    from entrotex.workflows.extract import extract
    from entrotex.workflows.maps import entropy_map
    from entrotex.workflows.study import study
    from entrotex.workflows.train import train

_LAZY = {
    "Dataset": "datasets.dataset",
    "Model": "models.model",
    "RuleBase": "classifiers.fuzzy",
    "TileDetector": "workflows.detector",
    "entropy_map": "workflows.maps",
    "evaluate": "workflows.evaluate",
    "extract": "workflows.extract",
    "list_classifiers": "plugins.registry",
    "list_features": "plugins.registry",
    "load_dataset": "datasets.dataset",
    "load_model": "models.file",
    "make_classifier": "plugins.registry",
    "make_feature": "plugins.registry",
    "read_image": "io.reader",
    "read_mask": "io.masks",
    "register_classifier": "plugins.registry",
    "register_feature": "plugins.registry",
    "study": "workflows.study",
    "train": "workflows.train",
}

__all__ = [
    "Dataset",
    "EntrotexError",
    "EntrotexWarning",
    "Model",
    "RuleBase",
    "TileDetector",
    "__version__",
    "coarse_grain",
    "dispersion_entropy",
    "distribution_entropy",
    "entropy_map",
    "espinosa_entropy",
    "evaluate",
    "extract",
    "fuzzy_entropy",
    "list_classifiers",
    "list_features",
    "load_dataset",
    "load_model",
    "log_filling_factor",
    "make_classifier",
    "make_feature",
    "permutation_entropy",
    "read_image",
    "read_mask",
    "register_classifier",
    "register_feature",
    "renyi_entropy",
    "reverse_dispersion_entropy",
    "sample_entropy",
    "statistical_complexity",
    "structural_entropy",
    "study",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'entrotex' has no attribute {name!r}")
    return getattr(import_module(f"entrotex.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
