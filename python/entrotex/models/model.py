"""A trained model: sampling, features and classifier, applied to new images."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from entrotex._checks import integer
from entrotex._output import FilePath
from entrotex._overwriting import check_file
from entrotex._progress import Progress, silent
from entrotex._warnings import filtered, restores_filters
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.errors import ImageError, ModelError, ParameterError, PluginError
from entrotex.extraction.extractor import Extractor, whole_table
from entrotex.extraction.failures import FailedImage, Failure
from entrotex.extraction.loading import load_frame
from entrotex.extraction.measuring import FeatureSet
from entrotex.extraction.regions import arrange_regions
from entrotex.extraction.table import SampleTable
from entrotex.extraction.table_file import sample_columns
from entrotex.images.image import Batch, Image, Mask
from entrotex.images.sampling import Sampling, paint_tiles
from entrotex.measures.inputs import Array, Floats
from entrotex.models.file import is_model_file, read_model, write_model
from entrotex.models.outlining import has_outlines
from entrotex.models.parts import ModelParts
from entrotex.models.scope import MOST_UNDEFINED, undefined_shares, warn_of_size
from entrotex.plugins.components import describe

if TYPE_CHECKING:
    import pandas as pd

_MOST_WIDENING = 64


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelParts):
    """What `train` gives and `load_model` reads.

    Every method takes files, folders, arrays or a data set, and samples them as in training.

    Attributes
    ----------
    recipe : Recipe
        The settings, with the defaults filled in.
    files : sequence of str
        The training files, which `save` will not overwrite.
    notes, skipped : sequence
        How the training set was read, and the bad images that were left out. Like `files`, these
        are not stored.
    """

    files: Sequence[str] = ()
    notes: Sequence[str] = ()
    skipped: Sequence[FailedImage] = ()

    def __repr__(self) -> str:
        features = " + ".join(map(describe, self.recipe.features))
        classifier = describe(self.recipe.classifier)
        gives = (
            f"of {self.recipe.target}"
            if self.recipe.target
            else f"classes {self.classes_.tolist()}"
        )
        return f"<Model: {features} -> {classifier}, {gives}>"

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.fitted.classes

    @property
    def classifier(self) -> Any:
        """The fitted scikit-learn classifier or regressor."""
        return self.fitted.estimator

    def predict(self, images: Any, masks: Any = None) -> Array:
        """Give the label or the number of each image, or of each tile as `predict_table` does."""
        return self._all(self.gather(images, masks)).target

    def predict_proba(self, images: Any, masks: Any = None) -> Floats:
        """Give scores of shape (samples, classes), each row summing to 1."""
        if self.recipe.target:
            raise ModelError(f"this model predicts the number {self.recipe.target!r}, not classes")
        return self._all(self.gather(images, masks)).values

    def predict_table(self, images: Any, masks: Any = None) -> "pd.DataFrame":
        """Give ``path``, ``label``, ``score``, and a column ``p_<class>`` for each class.

        The score is the ``p`` of the predicted label; tiles add ``row`` and ``col``, and a
        detector's is ``p_1``. A model of a numeric target gives ``path`` and ``value``.
        """
        import pandas as pd

        dataset = self.gather(images, masks)
        return pd.DataFrame(self.columns(self._all(dataset), dataset))

    def score_map(self, image: Any) -> NDArray[np.float32]:
        """Give each pixel of one image the mean score of the tiles that cover it."""
        return self.paint(self._all(self._one(image, "score_map", "score maps")))

    def mask(self, image: Any) -> Mask:
        """Give a detector's mask of one image, as `predict` writes it.

        In a volume or a slide, it is where the score map is over 0.5.
        """
        tiles, sampling = (
            self._all(dataset := self._one(image, "mask", "masks")),
            self.recipe.sampling,
        )
        if not has_outlines(tiles, sampling):
            return self.paint(tiles) > 0.5
        return self.fitted.outliner.mask(load_frame(dataset, 0, sampling), tiles, sampling)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file whole or not at all and, unless `force`, only over another model."""
        write_model(self, check_file(path, self.files, is_model_file, force))

    def columns(self, predicted: SampleTable, dataset: Dataset) -> dict[str, Any]:
        """Lay out what `stream` gave as the columns of the table of predictions."""
        sampling, labels = self.recipe.sampling, predicted.target
        places = sample_columns(predicted.samples, dataset, sampling)
        if self.recipe.target:
            return {"path": places.pop("path"), "value": labels, **places}
        shown = 1 if sampling.is_detector else np.searchsorted(self.classes_, labels)
        scores = predicted.values[np.arange(len(predicted)), shown]
        shares = {
            f"p_{name}": column
            for name, column in zip(predicted.names, predicted.values.T, strict=True)
        }
        return {"path": places.pop("path"), "label": labels, "score": scores, **places, **shares}

    def paint(self, frame: SampleTable, rows: slice = slice(None)) -> NDArray[np.float32]:
        """Give one image's score map, or some `rows` of it, from what `stream` gave."""
        first, sampling = 0 if self.scope.of_volumes else 1, self.recipe.sampling
        origins, shape = frame.samples["origin"][:, first:], frame.samples["shape"][0, first:]
        sample, ends = frame.samples[0], origins + sampling.tile
        # A slide is painted at the level that was read, and any other image in its own pixels.
        zoom = sample["zoom"][first:] if sample["zoom"].any() and not sample["part"] else 1
        origins, ends, shape = (np.rint(each * zoom).astype(int) for each in (origins, ends, shape))
        top, bottom, _ = rows.indices(shape[0])
        near = (ends[:, 0] > top) & (origins[:, 0] < bottom)
        moved, sides = origins[near] - [top, *[0] * len(shape[1:])], (ends - origins)[near]
        return paint_tiles(frame.values[near, 1], moved, sides, (bottom - top, *shape[1:]))

    def extractor(self) -> Extractor:
        """Give what measures new images as the training images were measured."""
        return replace(self.recipe.extractor(self.features), fitted=True)

    def gather(self, images: Any, masks: Any = None, *, skip: FilePath | None = None) -> Dataset:
        """Collect images to `stream`, with masks if and only if they are regions."""
        dataset = gather_images(images, masks, skip=skip, own_masks=self.scope.needs_masks)
        if self.recipe.sampling.tile:
            if masks is not None:
                raise ParameterError("masks are regions of whole images; a tile model takes none")
            return replace(dataset, masks=None, mask_labels=None, tile_classes=())
        return arrange_regions(dataset, self.recipe.sampling)

    def stream(
        self, dataset: Dataset, progress: Progress = silent
    ) -> Iterator[SampleTable | Failure]:
        """Score a few images at a time; see `FittedClassifier.predict` for the tables."""
        extractor = replace(self.extractor(), cover_edges=True)
        parts = extractor.plan(dataset, (), progress)
        return extractor.run(dataset, parts, progress, "Predicting", scorer=self.score)

    def score(self, table: SampleTable) -> Iterator[SampleTable | Failure]:
        """Score a table of features, but for the images that the model cannot judge."""
        sampling = self.recipe.sampling
        if table.samples["part"].any():  # a blank part must not fail its image
            table = table.take(undefined_shares(table, self.table) <= MOST_UNDEFINED)
        if not len(table):
            return
        warn_of_size(table, self.table, self.recipe)
        refused = list(self.scope.refusals(table, self.table, sampling))
        yield from refused
        judged = ~np.isin(table.image, [each.image for each in refused])
        if not sampling.is_detector:  # to which a blank tile is ground like any other
            judged &= ~table.samples["is_constant"]
        if judged.any():
            yield self.fitted.predict(table if judged.all() else table.take(judged))

    def sliding(
        self,
        window: int | None = None,
        step: int | None = None,
        *,
        touch: bool = False,
        **reading: Any,
    ) -> "Model":
        """Give the model that judges each window of a large image as this one judges a sample.

        The `window` is by default its tile, its crop, or the side of a typical training sample,
        widened if the features need that.
        The `step` is that of its tiles, or else half a window, or a whole one if they are to
        `touch`. `reading` overrides fields of its sampling, such as ``spacing``.
        """
        own = self.recipe.sampling
        if own.resize and not own.tile:
            raise ModelError("this model resizes each whole image, so it has no window to slide")
        if own.tile and window not in (None, own.tile):
            raise ParameterError(f"this model's window is its tile, {own.tile}; leave window out")
        if window is None and not (window := own.tile or own.crop or self._usual_window):
            raise ModelError(
                "this model's file does not say how large its training images were; give their "
                "side with --window N (window= in Python)"
            )
        window = integer("window", window, 1)
        usual = own.stride if own.tile else window if touch else -(-window // 2)
        step = integer("step", usual if step is None else step, 1, window)
        # The tiles of a patch model are of classes, like those of a mask of several regions.
        label = own.mask_label if own.tile else "all"
        sampling = replace(own, crop=None, tile=window, step=step, mask_label=label, **reading)
        recipe = replace(self.recipe, sampling=sampling)
        fitted = replace(self.fitted, smoothing=recipe.smoothing_grid)
        scope = replace(self.scope, needs_masks=False)
        return replace(self, recipe=recipe, fitted=fitted, scope=scope)

    @cached_property
    def _usual_window(self) -> int:
        """Give a typical sample's side. Flat or thin regions hold scales that its cube may not."""
        typical, axes = self.scope.window, 3 if self.scope.of_volumes else 2
        features = FeatureSet(self.features, Sampling(), 0)
        for side in range(typical, typical + _MOST_WIDENING) if typical else ():
            noise = np.random.default_rng(0).integers(0, 256, (side,) * axes, np.uint8)
            with suppress(ImageError, PluginError), filtered("ignore"):
                features.of_batches([Batch.of(Image(noise))])
                return side
        return typical

    def _one(self, image: Any, method: str, results: str) -> Dataset:
        if not self.recipe.sampling.is_detector:
            raise ModelError(f"only a detector of tiles has {results}; use predict(map=True)")
        if len(dataset := self.gather(image)) > 1:
            raise ImageError(f"{method} takes one image; got {len(dataset)}")
        return dataset

    @restores_filters
    def _all(self, dataset: Dataset) -> SampleTable:
        return whole_table(self.stream(dataset), dataset)


@restores_filters
def load_model(path: FilePath, *, trust: str | type | Iterable[str | type] = ()) -> Model:
    """Load a model that `train` saved, in this or any earlier release.

    Under other versions of entrotex or scikit-learn, the classifier is fitted again from the
    settings and features in the file, with a warning.

    Parameters
    ----------
    path : str or path-like
    trust : type, its full name, or a sequence of these
        Types from plugins that the file may hold. Loading one runs its code.
        ``"long-fits"`` lifts the limit on the time that fitting again may take.

    Returns
    -------
    Model

    Raises
    ------
    ModelError
        If the file is damaged or of a newer format, or needs a plugin or more trust.
    """
    return Model(**vars(read_model(path, trust=trust)))
