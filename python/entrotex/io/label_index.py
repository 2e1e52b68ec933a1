"""A grid of labels that is read once, so that each region then costs only the box round it."""

from collections.abc import Sequence

import numpy as np

from entrotex.images.drawing import Box
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels


class LabelIndex:
    """Where each of the sorted, non-zero `labels` of a scan lies."""

    def __init__(self, scan: StoredScan, labels: Sequence[int]) -> None:
        from scipy.ndimage import find_objects

        self.scan, self._code_of = scan, {label: code for code, label in enumerate(labels, 1)}
        self._codes = np.zeros(scan.shape, np.min_scalar_type(len(labels)))
        for codes, plane in zip(self._codes, scan.planes(0, 0), strict=True):
            if (used := plane != 0).any():
                codes[used] = np.searchsorted(labels, plane[used]) + 1
        self._boxes: list[Box] = find_objects(self._codes, len(labels))

    def __contains__(self, label: object) -> bool:
        return label in self._code_of

    def find(self, label: int) -> tuple[Box, Pixels]:
        """Give the box round a region, and which of its voxels are inside."""
        box = self._boxes[(code := self._code_of[label]) - 1]
        return box, self._codes[box] == code
