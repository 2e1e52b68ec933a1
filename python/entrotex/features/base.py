"""What every feature shares: the transformer's methods, and named columns."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from entrotex.errors import ImageError
from entrotex.features.inputs import as_collection, in_batches, is_path
from entrotex.images.image import Batch, Image
from entrotex.measures.inputs import Array, Floats

#: Of the context columns. A model keeps the edition that it was trained with.
CONTEXT_EDITION = 2


class Column(NamedTuple):
    """One column of a feature's table."""

    name: str
    #: The value, in this column, of each parameter that is a grid or is not at its default.
    setting: dict[str, Any]
    #: None if the feature was given no ``scales``.
    scale: int | None


class ImageFeature(TransformerMixin, BaseEstimator):
    """A transformer from images to a table, which needs no fitting.

    A subclass implements :meth:`columns` and :meth:`measure`.
    """

    #: Whether values depend on how bright the stored pixels are, so that a model must not be
    #: given images of another range than it was trained on.
    uses_brightness: ClassVar[bool] = False

    def columns(self) -> list[Column]:
        """Describe the table's columns. They depend on the parameters alone."""
        raise NotImplementedError

    def measure(self, batches: list[Batch]) -> Floats:
        """Return one row for each sample of each batch."""
        raise NotImplementedError

    def measure_windows(self, image: Image, origins: Array, side: int) -> Floats | None:
        """Return the rows of overlapping windows of one image, if they can share their work.

        `origins` holds each window's first pixel. The values must be those of `measure`, but for
        rounding. None, the default, has each window measured alone.
        """
        return None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters. There is nothing to learn."""
        self.columns()
        return self

    def transform(self, X: Any) -> Floats:
        """Measure images.

        Parameters
        ----------
        X : stack, or list of arrays or paths
            Grey (H, W) or RGB (H, W, 3) images of any sizes. A masked array is measured where it
            is not masked.

        Returns
        -------
        (images, columns) array of float64
        """
        images, rows = as_collection(X), []
        for first, batches in in_batches(images):
            try:
                rows.append(self.measure(batches))
            except ImageError as error:
                if error.index is None:
                    raise
                index = first + error.index
                if isinstance(images, list) and is_path(images[index]):
                    raise ImageError(f"{images[index]}: {error.reason}") from None
                raise ImageError(error.reason, index) from None
        return np.vstack(rows) if rows else np.empty((0, len(self.columns())))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns."""
        return np.array([column.name for column in self.columns()], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags


def columns_of(transformer: Any) -> list[Column]:
    """Describe the columns of any transformer of images, fitted if it needs to be."""
    if isinstance(transformer, ImageFeature):
        return transformer.columns()
    if hasattr(transformer, "get_feature_names_out"):
        names = [str(name) for name in transformer.get_feature_names_out()]
    else:
        width = np.shape(trial_table(transformer))[1]
        names = [f"{type(transformer).__name__.lower()}_{index}" for index in range(width)]
    return [Column(name, {}, None) for name in names]


def samples_for(transformer: Any, batches: Iterable[Batch]) -> list[Any]:
    """Give Images if they go straight to our features, and to other transformers bare arrays."""
    if not _takes_images(transformer):
        return [pixels.copy() for batch in batches for pixels in batch]  # it may write to them
    return [
        Image(pixels, batch.channel_axis, batch.spacing, corner=batch.corner)
        for batch in batches
        for pixels in batch
    ]


def _takes_images(transformer: Any) -> bool:
    first = getattr(transformer, "steps", [])[:1] or getattr(transformer, "transformer_list", [])
    if first:  # of a Pipeline, or all of a FeatureUnion
        return all(_takes_images(part) for _, part in first)
    return isinstance(transformer, ImageFeature)


def trial_table(transformer: Any) -> Any:
    """Transform a grey trial image or, if that gives no table, a colour one."""
    grey = trial_image(64)
    for image in (grey, np.dstack([grey, grey.T, grey[::-1]])):
        with suppress(Exception):
            if np.ndim(table := transformer.transform([image])) == 2:
                return table
    return transformer.transform([grey])  # for the transformer's own error


def trial_image(side: int) -> Array:
    """Return a fixed 8-bit texture, on which a plugin shows what it returns."""
    rows, columns = np.indices((side, side))
    noise = np.random.default_rng(0).normal(0, 20, (side, side))
    return (128 + 50 * np.sin(rows / 3) * np.cos(columns / 5) + noise).clip(0, 255).astype(np.uint8)
