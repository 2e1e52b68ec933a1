"""Tile detection as a scikit-learn estimator over images and masks."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import matthews_corrcoef
from sklearn.utils.validation import check_is_fitted

from entrotex._output import FilePath
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.extraction.samples import measure_dataset
from entrotex.workflows.train import train


class TileDetector(BaseEstimator):
    """Learn from masks which tiles of an image belong to a region, and map it in new images.

    It clones, so ``GridSearchCV`` and ``cross_val_score`` work on lists of images and masks.

    Parameters
    ----------
    tile : int, default=50
        Side of the tiles.
    step, min_mask_share, mask_label
        See `Sampling`.
    features, classifier, select, context, smooth
        See `train`.
    random_state : int, default=0

    Attributes
    ----------
    model_ : Model
        The trained model.
    """

    def __init__(
        self,
        tile: int = 50,
        *,
        step: int | None = None,
        min_mask_share: float = 0.0,
        mask_label: int | None = None,
        features: Any = None,
        classifier: Any = None,
        select: Any = None,
        context: bool | None = None,
        smooth: bool | None = None,
        random_state: int = 0,
    ) -> None:
        self.tile = tile
        self.step = step
        self.min_mask_share = min_mask_share
        self.mask_label = mask_label
        self.features = features
        self.classifier = classifier
        self.select = select
        self.context = context
        self.smooth = smooth
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to images `X` and masks `y`: arrays or paths, or a folder of each.

        `groups` names each image's patient or video, to keep them apart when the threshold is set.
        """
        found = gather_images(X, y)
        options = self.get_params(deep=False)
        options["seed"] = options.pop("random_state")
        self.model_ = train(Dataset(found.images, None, found.masks, groups), **options)
        return self

    def score_map(self, image: Any) -> NDArray[np.float32]:
        """Give a score from 0 to 1 for each pixel of one image, edges included."""
        check_is_fitted(self)
        return self.model_.score_map(image)

    def predict_proba(self, X: Any) -> list[NDArray[np.float32]]:
        """Give the score map of each image."""
        return [self.score_map(image) for image in gather_images(X).images]

    def predict(self, X: Any) -> list[NDArray[np.bool_]]:
        """Give the predicted mask of each image: where its score map is over 0.5."""
        return [scores > 0.5 for scores in self.predict_proba(X)]

    def score(self, X: Any, y: Any) -> float:
        """Give the Matthews correlation over the whole tiles of images `X` with masks `y`."""
        check_is_fitted(self)
        model, recipe = self.model_, self.model_.recipe
        dataset = gather_images(X, y)
        table = measure_dataset(dataset, recipe.sampling, model.features, context=recipe.context)
        return float(matthews_corrcoef(table.labels, model.fitted.predict(table).labels))

    def save(self, path: FilePath) -> None:
        """Write a model file for `load_model` and ``entrotex predict``."""
        check_is_fitted(self)
        self.model_.save(path)
