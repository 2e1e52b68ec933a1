"""Tile detection as a scikit-learn estimator over images and masks."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import matthews_corrcoef
from sklearn.utils.validation import check_is_fitted

from entrotex._output import FilePath
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.extraction.regions import arrange_regions
from entrotex.workflows.train import train


@dataclass(repr=False, eq=False)
class TileDetector(BaseEstimator):
    """Learn from masks which tiles of an image belong to a region, and map it in new images.

    It clones, so ``GridSearchCV`` and ``cross_val_score`` work on lists of images and masks.

    Parameters
    ----------
    tile : int, default=50
        Side of the tiles.
    step : int, optional
        Distance between tiles. By default they touch.
    resize : int, optional
        First scale each image so that its shorter side has this many pixels.
    min_mask_share : float, default=0
        Share of a tile that its mask must cover for the label 1. At 0, any pixel does.
    mask_label : int, optional
        The value that is inside, in masks of several labels.
    features, classifier, select : SPEC or estimator, optional
        By default the tile descriptor, ``blend``, and every column.
    context, smooth : bool, optional
        Set each tile against its frame, and average its score with its neighbours'. By default,
        both if no feature is named.
    random_state : int, default=0

    Attributes
    ----------
    model_ : Model
        The trained model.
    """

    tile: int = 50
    _: KW_ONLY
    step: int | None = None
    resize: int | None = None
    min_mask_share: float = 0.0
    mask_label: int | None = None
    features: Any = None
    classifier: Any = None
    select: Any = None
    context: bool | None = None
    smooth: bool | None = None
    random_state: int = 0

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
        """Give the predicted mask of each image, whose outline follows the picture."""
        check_is_fitted(self)
        return [self.model_.mask(image) for image in gather_images(X).images]

    def score(self, X: Any, y: Any) -> float:
        """Give the Matthews correlation over the whole tiles of images `X` with masks `y`."""
        check_is_fitted(self)
        model, recipe = self.model_, self.model_.recipe
        dataset = arrange_regions(gather_images(X, y), recipe.sampling)
        table = model.extractor().table(dataset)
        return float(matthews_corrcoef(table.target, model.fitted.predict(table).target))

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write a model file for `load_model` and ``entrotex predict``."""
        check_is_fitted(self)
        self.model_.save(path, force=force)
