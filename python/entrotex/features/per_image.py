"""Features that are written in Python for one grey image at a time."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import ClassVar

import numpy as np

from entrotex._threads import default_threads
from entrotex.errors import ImageError
from entrotex.features.grid import GridFeature, Setting
from entrotex.images.image import Batch, Image
from entrotex.measures.coarse import coarse_grain
from entrotex.measures.inputs import Array, Floats, check_measurable

Spacing = tuple[float, ...] | None

_THREADED_PIXELS = 2**13  # in smaller images the threads would mostly wait for the GIL


class PerImageFeature(GridFeature):
    """Supplies the grid, the channels and the scales around :meth:`describe`."""

    #: Whether `describe` releases the GIL and may run in several threads at once.
    threaded: ClassVar[bool] = False
    _block_axes: ClassVar[int] = 3

    def describe(self, image: Array, white: float, setting: Setting) -> Floats:
        """Return the values of one grey image, which may be a masked array.

        `white` is the full scale of the type that the image was stored in.
        """
        raise NotImplementedError

    def describe_at(self, image: Array, white: float, setting: Setting, spacing: Spacing) -> Floats:
        """Do the same, given the millimetres between the pixels at this scale, or None."""
        return self.describe(image, white, setting)

    def coarsen(self, image: Array, scale: int) -> Array:
        """Average a grey picture or volume over blocks."""
        return coarse_grain(Image(image), scale)

    def _from_first_block(self, image: Array, corner: tuple[int, ...], scale: int) -> Array:
        """Trim a part of a larger image, so that its blocks are those of the whole."""
        starts = [-at % scale for at in corner[-min(self._block_axes, image.ndim) :]]
        return image[tuple(slice(start, None) for start in [0, *starts][-image.ndim :])]

    def measure_channel(
        self, batches: list[Batch], settings: list[Setting], scales: list[int]
    ) -> Floats:
        for setting in settings:
            self.parts(setting)
        owners = [batch for batch in batches for _ in range(len(batch))]

        misfits = set[int]()

        def at_scale(image: Array, batch: Batch, scale: int) -> list[Floats]:
            spacing = batch.spacing and tuple(length * scale for length in batch.spacing)
            try:
                grain = image
                if scale > 1:
                    grain = self.coarsen(self._from_first_block(image, batch.corner, scale), scale)
                check_measurable(grain, len(batch.shape))
                return [self.describe_at(grain, batch.white, each, spacing) for each in settings]
            except ImageError:
                if scale == 1 or not np.ma.isMaskedArray(image):
                    raise
                check_measurable(image, len(batch.shape))
                misfits.add(scale)
                return [np.full(len(self.parts(setting)), np.nan) for setting in settings]

        def row(index: int, image: Array) -> Floats:
            try:
                by_scale = [at_scale(image, owners[index], scale) for scale in scales]
            except ImageError as error:
                raise ImageError(error.reason, index) from None
            return np.hstack(list(chain(*zip(*by_scale, strict=True))))

        work = range(len(owners)), chain(*batches)
        is_long = sum(batch.pixels.size for batch in batches) >= _THREADED_PIXELS * len(owners)
        with ThreadPoolExecutor(default_threads()) as pool:
            rows = list((pool.map if self.threaded and is_long and owners[1:] else map)(row, *work))
        if misfits:
            self.warn_of_misfit(min(misfits))
        return np.vstack(rows)
