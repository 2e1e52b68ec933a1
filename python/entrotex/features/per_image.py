"""Features that are written in Python for one grey image at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import numpy as np

from entrotex._threads import default_threads
from entrotex.errors import ImageError
from entrotex.features.batch import Batch, each_image
from entrotex.features.grid import GridFeature, Setting
from entrotex.measures.coarse import coarse_grain
from entrotex.measures.inputs import Array, Floats, check_measurable


class PerImageFeature(GridFeature):
    """Supplies the grid, the channels and the scales around :meth:`describe`."""

    #: Whether `describe` releases the GIL and may run in several threads at once.
    threaded: ClassVar[bool] = False

    def describe(self, image: Array, white: float, setting: Setting) -> Floats:
        """Return the values of one grey image, which may be a masked array.

        `white` is the full scale of the type that the image was stored in.
        """
        raise NotImplementedError

    def measure_channel(
        self, planes: Batch, whites: list[float], settings: list[Setting], scales: list[int]
    ) -> Floats:
        for setting in settings:
            self.parts(setting)
        whites = np.repeat(whites, [len(stack) for stack in planes]).tolist()

        def row(index: int, image: Array) -> Floats:
            try:
                grains = [image if scale == 1 else coarse_grain(image, scale) for scale in scales]
                for grain in grains:
                    check_measurable(grain)
                return np.hstack(
                    [self.describe(g, whites[index], s) for s in settings for g in grains]
                )
            except ImageError as error:
                raise ImageError(error.reason, index) from None

        work = range(len(whites)), each_image(planes)
        if not self.threaded or len(whites) == 1:
            return np.vstack(list(map(row, *work)))
        with ThreadPoolExecutor(default_threads()) as pool:
            return np.vstack(list(pool.map(row, *work)))
