"""Small pictures of each depth, and the check that a file holds one."""

import numpy as np

from entrotex.io.reader import read_image

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (12, 15), dtype=np.uint8)
RGB = RNG.integers(0, 256, (12, 15, 3), dtype=np.uint8)
GREY16 = RNG.integers(0, 65536, (12, 15), dtype=np.uint16)
RGB16 = RNG.integers(0, 65536, (12, 15, 3), dtype=np.uint16)
TABLE = RNG.integers(0, 256, (3, 256), dtype=np.uint16) * 256
HOLE = np.hypot(*(np.indices((12, 15)) - 4)) < 3
ALPHA = np.where(HOLE, 0, GREY | 1)


def assert_reads(path, expected):
    pixels = read_image(path)
    np.testing.assert_array_equal(pixels, expected, strict=True)
    assert type(pixels) is np.ndarray
    assert pixels.flags.c_contiguous
    assert pixels.flags.writeable
