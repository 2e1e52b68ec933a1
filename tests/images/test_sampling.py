import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from entrotex.errors import ImageError, ParameterError
from entrotex.extraction.frames import load_frame
from entrotex.images.sampling import Sampling, paint_tiles

IMAGE = np.arange(7 * 10).reshape(7, 10)


def test_a_crop_is_central():
    frame = load_frame("a", IMAGE, None, Sampling(crop=4))
    np.testing.assert_array_equal(frame.pixels, IMAGE[1:5, 3:7])


def test_tiles_run_row_by_row_and_drop_the_remainder():
    origins = Sampling(tile=3).origins(IMAGE.shape)
    assert origins.tolist() == [[0, 0], [0, 3], [0, 6], [3, 0], [3, 3], [3, 6]]


@given(st.integers(1, 7), st.integers(1, 7), st.booleans())
def test_edge_tiles_cover_the_frame_and_keep_the_others(tile, step, colour):
    image = np.dstack([IMAGE, -IMAGE, 2 * IMAGE]) if colour else IMAGE
    sampling = Sampling(tile=tile, step=min(step, tile))
    origins = sampling.origins(image.shape, cover_edges=True)
    places = set(map(tuple, origins))
    assert len(places) == len(origins)
    assert places >= set(map(tuple, sampling.origins(image.shape)))
    assert (paint_tiles(np.ones(len(origins)), origins, tile, image.shape) == 1).all()
    expected = [image[row : row + tile, col : col + tile] for row, col in origins]
    np.testing.assert_array_equal(np.concatenate(list(sampling.stacks(image, origins))), expected)


@pytest.mark.parametrize(("share", "expected"), [(0, [1, 1, 0]), (0.5, [0, 1, 0]), (1, [0, 0, 0])])
def test_minimum_mask_share(share, expected):
    mask = np.array([[1, 0, 1, 1, 0, 0], [0] * 6])
    frame = load_frame("a", mask, mask, Sampling(tile=2, min_mask_share=share))
    assert frame.tile_labels.tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 0}, "crop must be a whole number"),
        ({"tile": 2.5}, "tile must be a whole number"),
        ({"crop": 4, "tile": 2}, "give one of them"),
        ({"step": 2}, "step applies to tiles"),
        ({"tile": 2, "min_mask_share": 50}, "from 0 to 1; got 50"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ParameterError, match=message):
        Sampling(**options)


@pytest.mark.parametrize(
    ("mask", "sampling", "message"),
    [
        (None, Sampling(crop=8), "7x10 pixels, too small for a crop of 8; at most 7"),
        (IMAGE.T, Sampling(), "7x10 pixels, but its mask is 10x7"),
        (IMAGE < 0, Sampling(), "its mask is empty"),
        (IMAGE == 0, Sampling(crop=3), "empty within the crop"),
    ],
)
def test_errors_name_the_image(mask, sampling, message):
    with pytest.raises(ImageError, match=rf"^a\.png: .*{message}"):
        load_frame("a.png", IMAGE, mask, sampling)


def test_nan_counts_only_where_it_is_measured():
    image = np.where(IMAGE == 24, np.nan, IMAGE)
    assert load_frame("a", image, IMAGE != 24, Sampling()).pixels.count() == 69
    with pytest.raises(ImageError, match="row 2, column 4 is NaN"):
        load_frame("a", image, None, Sampling(crop=4))


def test_copies_at_any_depth_share_a_digest():
    image = np.random.default_rng(0).integers(0, 200, (40, 40), dtype=np.uint8)
    copies = [image, image * np.uint16(257), image / np.float32(255), image.T]
    digests = [load_frame("a", copy, None, Sampling()).digest() for copy in copies]
    assert digests[0] == digests[1] == digests[2] != digests[3]


def test_too_many_windows_are_refused():
    with pytest.raises(ImageError, match="take a larger step"):
        Sampling(tile=8, step=1).origins((16000, 16000))
