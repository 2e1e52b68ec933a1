"""The grids and classifiers that a study uses when none are named."""

from dataclasses import dataclass

import numpy as np

from entrotex.measures.inputs import Array
from entrotex.plugins.spec import Spec

_FUZZY_GRID = "m=[1, 2], r=[0.12, 0.24, 0.36, 0.48], n=[2, 3, 4, 5], scales=10"
_DISPERSION_GRID = "m=[2, 3], c=[3, 4, 5, 6], scales=10"


@dataclass(frozen=True)
class StudyPreset:
    """SPECs of features and classifiers, whether those may standardise, the split and score."""

    features: tuple[str, ...]
    classifiers: tuple[str, ...]
    scale: bool = True
    split: str = "holdout"
    metric: str = "balanced_accuracy"


PRESETS = {
    "default": StudyPreset(
        (f"fuzzy_entropy({_FUZZY_GRID})", f"dispersion_entropy({_DISPERSION_GRID})"),
        ("decision_tree", "naive_bayes", "svm", "mlp", "knn"),
    ),
    # scikit-learn's own defaults, where ours differ.
    "paper": StudyPreset(
        (
            f"fuzzy_entropy({_FUZZY_GRID}, normalize='unit')",
            f"dispersion_entropy({_DISPERSION_GRID}, renormalize=True)",
        ),
        (
            "decision_tree(random_state=0)",
            "naive_bayes",
            "svm(C=1.0)",
            "mlp(solver='adam', alpha=0.0001, max_iter=10000, random_state=1)",
            "knn(n_neighbors=[1, 2, 3, 4, 5, 6, 7, 8, 9], weights='uniform')",
        ),
        scale=False,
        split="ordered",  # docs/paper-a.md gives the evidence
        metric="accuracy",
    ),
}


def in_volumes(grid: Spec, samples: Array, crop: int | None) -> Spec:
    """Fit a preset's grid to volumes, which are short along each axis and have many voxels."""
    shapes = np.minimum(samples["shape"], crop or np.inf)
    sides = shapes[:, 1:] if grid.params.get("planar") else shapes
    # Templates of three blocks must fit in every whole image, and mostly in the usual region.
    scales = min(
        sides.min() // 4, np.cbrt(np.median(samples["pixels"])) // 4, grid.params["scales"]
    )
    estimated = {"precision": 1e-3} if grid.name == "fuzzy_entropy" else {}
    return Spec(grid.name, grid.params | estimated | {"scales": max(int(scales), 1)})
