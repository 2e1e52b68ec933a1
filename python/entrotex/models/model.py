"""A trained model: sampling, features and classifier, applied to new images."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrotex._output import FilePath
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.errors import EntrotexWarning, ImageError, ModelError, ParameterError
from entrotex.extraction.measuring import Extractor, Failure, Measured, Outcome, Values
from entrotex.extraction.samples import SampleTable, table_of
from entrotex.images.brightness import BrightnessRange
from entrotex.images.sampling import Origins, paint_tiles
from entrotex.models.fitting import FittedClassifier
from entrotex.models.recipe import Recipe
from entrotex.plugins.components import describe

if TYPE_CHECKING:
    import pandas as pd


class Scored(NamedTuple):
    """One image's labels and class scores: one row, or one a tile."""

    place: int
    shape: tuple[int, int]
    origins: Origins
    labels: NDArray[Any]
    scores: Values


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` gives and `load_model` reads.

    Every method takes files, folders or arrays, and samples them as in training.

    Attributes
    ----------
    recipe : Recipe
        The settings, defaults filled in.
    features : list of transformers
    fitted : FittedClassifier
    table : SampleTable
        The training features, from which the classifier can be fitted again.
    needs_masks : bool
        Whether it was trained on regions, and so must be given them.
    brightness : BrightnessRange, optional
        The training images' range, if a feature depends on it.
    in_colour : bool
        Whether it learned from colours, which a grey image lacks.
    files : tuple of str
        The training files, which `save` will not overwrite. They are not stored.
    """

    recipe: Recipe
    features: list[Any]
    fitted: FittedClassifier
    table: SampleTable
    needs_masks: bool = False
    brightness: BrightnessRange | None = None
    in_colour: bool = False
    files: Sequence[str] = ()

    def __repr__(self) -> str:
        features = " + ".join(map(describe, self.recipe.features))
        classifier = describe(self.recipe.classifier)
        return f"<Model: {features} -> {classifier}, classes {self.classes_.tolist()}>"

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.fitted.classes

    @property
    def classifier(self) -> Any:
        """The fitted scikit-learn classifier."""
        return self.fitted.estimator

    def predict(self, images: Any, masks: Any = None) -> NDArray[Any]:
        """Give the label of each image, or of each tile in the order of `predict_table`."""
        return np.concatenate([each.labels for each in self._all(self.gather(images, masks))])

    def predict_proba(self, images: Any, masks: Any = None) -> Values:
        """Give scores of shape (samples, classes), each row summing to 1."""
        return np.concatenate([each.scores for each in self._all(self.gather(images, masks))])

    def predict_table(self, images: Any, masks: Any = None) -> "pd.DataFrame":
        """Give ``path``, ``label`` and ``score``, and for tiles ``row`` and ``col``.

        The score is that of the predicted label; for tiles, that of the label 1.
        """
        import pandas as pd

        dataset = self.gather(images, masks)
        rows = [row for each in self._all(dataset) for row in self.rows(each, dataset)]
        return pd.DataFrame(rows, columns=self.header)

    def score_map(self, image: Any) -> NDArray[np.float32]:
        """Give each pixel of one image the mean score of the tiles that cover it."""
        if not self.recipe.sampling.tile:
            raise ModelError("only a model trained on tiles has score maps")
        dataset = self.gather(image)
        if len(dataset) > 1:
            raise ImageError(f"score_map takes one image; got {len(dataset)}")
        return self.paint(next(self._all(dataset)))

    def save(self, path: FilePath) -> None:
        """Write the model file, whole or not at all."""
        from entrotex.models.file import save_model

        save_model(self, path)

    @property
    def header(self) -> list[str]:
        """The columns of `rows`."""
        return ["path", "label", "score", *(["row", "col"] if self.recipe.sampling.tile else [])]

    def rows(self, scored: Scored, dataset: Dataset) -> list[tuple[Any, ...]]:
        """Give one image's rows of the table of predictions."""
        name, labels = dataset.name(scored.place), scored.labels.tolist()
        if not self.recipe.sampling.tile:
            return [(name, labels[0], scored.scores[0, self.classes_ == labels[0]].item())]
        cells = zip(labels, scored.scores[:, 1].tolist(), scored.origins.tolist(), strict=True)
        return [(name, label, score, *origin) for label, score, origin in cells]

    def paint(self, scored: Scored) -> NDArray[np.float32]:
        """Give one image's score map from its tiles' scores."""
        side = self.recipe.sampling.size(scored.shape)[0]
        return paint_tiles(scored.scores[:, 1], scored.origins, side, scored.shape)

    def gather(self, images: Any, masks: Any = None, *, skip: FilePath | None = None) -> Dataset:
        """Collect images to `stream`, with masks if and only if they are regions."""
        dataset = gather_images(images, masks, skip=skip, own_masks=self.needs_masks)
        if self.recipe.sampling.tile:
            if masks is not None:
                raise ParameterError("masks are regions of whole images; a tile model takes none")
            return Dataset(dataset.images, source=dataset.source)
        if self.needs_masks and not has_regions(dataset):
            raise ModelError(
                "this model was trained on regions, so whole images would mislead it; "
                "give their masks with --masks DIR (masks= in Python)"
            )
        return dataset

    def stream(self, dataset: Dataset) -> Iterator[Scored | Failure]:
        """Score each image in turn, holding only a few at a time."""
        recipe = self.recipe
        extractor = Extractor(recipe.sampling, self.features, recipe.context, cover_edges=True)
        for batch in extractor.batches(dataset):
            outcomes = [self._in_range(outcome, dataset) for outcome in batch]
            measured = [outcome for outcome in outcomes if isinstance(outcome, Measured)]
            if self.in_colour and any(
                each.level.top and not each.level.colour for each in measured
            ):
                message = "the model was trained in colour, and some of these images are grey"
                warnings.warn(message, EntrotexWarning, stacklevel=2)
            scored = self._score(measured, dataset)
            yield from (next(scored) if isinstance(each, Measured) else each for each in outcomes)

    def _all(self, dataset: Dataset) -> Iterator[Scored]:
        for outcome in self.stream(dataset):
            if isinstance(outcome, Failure):
                raise outcome.error
            yield outcome

    def _in_range(self, outcome: Outcome, dataset: Dataset) -> Outcome:
        if self.brightness and isinstance(outcome, Measured):
            try:
                self.brightness.check(outcome.level)
            except ImageError as error:
                return Failure(outcome.index, ImageError(f"{dataset.name(outcome.index)}: {error}"))
        return outcome

    def _score(self, measured: list[Measured], dataset: Dataset) -> Iterator[Scored]:
        labels, scores = self.fitted.predict(table_of(measured, self.table.columns, dataset))
        start = 0
        for each in measured:
            rows = slice(start, start := start + len(each.values))
            yield Scored(each.index, each.shape, each.origins, labels[rows], scores[rows])


def has_regions(dataset: Dataset) -> bool:
    """Tell whether every image comes with a mask, beside it or as a masked array."""
    return dataset.masks is not None or all(map(np.ma.isMaskedArray, dataset.images))
