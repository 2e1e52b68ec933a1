import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from entrotex.errors import ImageError, ParameterError
from entrotex.images import Image
from entrotex.images.arrays import open_array
from entrotex.images.sampling import Sampling, paint_tiles

IMAGE = np.arange(7 * 10).reshape(7, 10)


def test_a_crop_is_central():
    [batch] = Sampling(crop=4).batches(Image(IMAGE), Sampling(crop=4).origins(IMAGE.shape))
    np.testing.assert_array_equal(batch.pixels, [IMAGE[1:5, 3:7]])


def test_tiles_run_row_by_row_and_drop_the_remainder():
    origins = Sampling(tile=3).origins(IMAGE.shape)
    assert origins.tolist() == [[0, 0], [0, 3], [0, 6], [3, 0], [3, 3], [3, 6]]


@given(st.integers(1, 7), st.integers(1, 7), st.booleans())
def test_edge_tiles_cover_the_frame_and_keep_the_others(tile, step, colour):
    image = np.dstack([IMAGE, -IMAGE, 2 * IMAGE]) if colour else IMAGE
    sampling = Sampling(tile=tile, step=min(step, tile))
    origins = sampling.origins(IMAGE.shape, cover_edges=True)
    places = set(map(tuple, origins))
    assert len(places) == len(origins)
    assert places >= set(map(tuple, sampling.origins(IMAGE.shape)))
    assert (paint_tiles(np.ones(len(origins)), origins, tile, IMAGE.shape) == 1).all()
    expected = [image[row : row + tile, col : col + tile] for row, col in origins]
    np.testing.assert_array_equal(
        np.concatenate([b.pixels for b in sampling.batches(open_array(image), origins)]), expected
    )


@pytest.mark.parametrize(("share", "expected"), [(0, [1, 1, 0]), (0.5, [0, 1, 0]), (1, [0, 0, 0])])
def test_minimum_mask_share(share, expected):
    mask = np.array([[1, 0, 1, 1, 0, 0], [0] * 6])
    sampling = Sampling(tile=2, min_mask_share=share)
    assert sampling.tile_labels(mask > 0, sampling.origins(mask.shape)).tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 0}, "crop must be a whole number"),
        ({"tile": 2.5}, "tile must be a whole number"),
        ({"crop": 4, "tile": 2}, "give one of them"),
        ({"step": 2}, "step applies to tiles"),
        ({"tile": 2, "min_mask_share": 50}, "from 0 to 1, not 50"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ParameterError, match=message):
        Sampling(**options)


def test_too_many_windows_are_refused():
    with pytest.raises(ImageError, match="take a larger step"):
        Sampling(tile=8, step=1).origins((16000, 16000))
