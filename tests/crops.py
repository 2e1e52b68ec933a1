"""Fixed pictures for the tests of measures and features."""

import numpy as np
from skimage import data

_ROWS, _COLUMNS = np.indices((16, 18))
REFERENCE = ((7 * _ROWS**2 + 13 * _COLUMNS**2 + 5 * _ROWS * _COLUMNS + 3 * _ROWS) % 251).astype(
    np.uint8
)


def crop(name="gravel", height=40, width=None):
    return getattr(data, name)()[100 : 100 + height, 150 : 150 + (width or height)]


def deepened(image, seed=0):
    """The picture with true 16-bit detail."""
    return (image.astype(np.uint16) << 8) + np.random.default_rng(seed).integers(
        0, 256, image.shape, np.uint16
    )


def continuous(image, seed=0):
    """The picture in floats that lie on no lattice."""
    return (image + np.random.default_rng(seed).random(image.shape) ** 1.1) / 256


def disc(shape):
    rows, columns = np.indices(shape)
    return np.hypot(rows / shape[0] - 0.5, columns / shape[1] - 0.45) < 0.47
