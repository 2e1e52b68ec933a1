import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion
from skimage import data

from descriptor_twin import twin_descriptor
from entrotex import _kernels
from entrotex.errors import ImageError, ParameterError
from entrotex.features.descriptor import TileDescriptor
from entrotex.images.image import Image
from entrotex.io.reader import read_image
from entrotex.measures.descriptor import SUBSETS

TISSUE = data.immunohistochemistry()
TILE = TISSUE[100:150, 200:250]


def describe(image, **params):
    return TileDescriptor(**params).transform([image])[0]


def columns_with(*words, **params):
    names = TileDescriptor(**params).get_feature_names_out()
    return np.array([any(word in name for word in words) for name in names])


def assert_matches_twin(image, mask=None, **params):
    outside = None if mask is None else ~(mask if image.ndim == 2 else np.dstack([mask] * 3))
    values = describe(image if mask is None else np.ma.array(image, mask=outside), **params)
    expected = twin_descriptor(image, mask=mask, **params)
    edges = columns_with("edge density", **params)
    np.testing.assert_allclose(values[~edges], expected[~edges], rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(values[edges], expected[edges], atol=1e-12)


@pytest.mark.parametrize("color", ["hsv", "rgb", "grey"])
def test_it_equals_the_twin(color):
    assert_matches_twin(TILE, color=color)


@pytest.mark.parametrize("wavelet", pywt.wavelist(kind="discrete"))
def test_every_wavelet_equals_the_twin(wavelet):
    assert_matches_twin(data.gravel()[:31, :40], color="grey", wavelet=wavelet)


@given(
    st.tuples(st.integers(3, 40), st.integers(3, 40)),
    st.integers(0, 400),
    st.sampled_from(["haar", "db3"]),
)
def test_any_shape_equals_the_twin(shape, corner, wavelet):
    image = data.grass()[corner : corner + shape[0], corner : corner + shape[1]]
    assert_matches_twin(image, color="grey", wavelet=wavelet)


def test_straight_edges_and_continuous_values_equal_the_twin():
    steps = np.full((40, 40, 3), 11, np.uint8)
    steps[:, 17:], steps[25:, 9:] = (200, 90, 61), (150, 30, 42)
    assert_matches_twin(steps)
    assert_matches_twin(np.random.default_rng(0).normal(size=(30, 30)) * 1e6, color="grey")


def test_real_tiles_equal_the_twin(data_dir):
    for number in (1, 80, 400):
        frame = read_image(data_dir / "cvc-clinicdb" / "images" / f"{number}.png")
        for row, col in np.ndindex(5, 7):
            assert_matches_twin(frame[50 * row :, 50 * col :][:50, :50])


@pytest.mark.parametrize("wavelet", ["haar", "sym4"])
def test_a_region_equals_the_twin_and_what_is_outside_changes_nothing(wavelet):
    rows, columns = np.indices((50, 50))
    mask = np.hypot(rows - 20, columns - 31) < 23
    assert_matches_twin(TILE, mask, wavelet=wavelet)
    outside = np.dstack([~mask] * 3)
    spoilt = np.ma.array(np.where(outside, np.nan, TILE / 255), mask=outside)
    expected = describe(np.ma.array(TILE, mask=outside), wavelet=wavelet)
    np.testing.assert_array_equal(describe(spoilt, wavelet=wavelet), expected)


@given(
    st.tuples(st.integers(1, 24), st.integers(1, 24)),
    st.sampled_from([0, 0.02, 0.1, 0.5]),
    st.sampled_from(["haar", "db2", "bior2.2"]),
    st.integers(0, 1000),
)
def test_any_region_equals_the_twin_or_is_refused(shape, holes, wavelet, seed):
    rng = np.random.default_rng(seed)
    image, mask = rng.integers(0, 256, (*shape, 3), np.uint8), rng.random(shape) > holes
    try:
        assert_matches_twin(image, mask, wavelet=wavelet)
    except ImageError:
        # The refusal names the block that it needs, so a region with one must be measured.
        side = max(3, pywt.Wavelet(wavelet).dec_len + 1)
        assert not binary_erosion(mask, np.ones((side, side))).any()


def test_a_full_mask_equals_none():
    masked = np.ma.array(TILE, mask=np.zeros(TILE.shape, bool))
    np.testing.assert_array_equal(describe(masked), describe(TILE))


def bordered():
    image = TILE.copy()
    image[:, :21] = 11
    return image


SAME_BRIGHTNESS = {
    "uint16": lambda x: x.astype(np.uint16) * 257,
    "big-endian": lambda x: (x.astype(np.uint16) * 257).astype(">u2"),
    "float64": lambda x: x / 255,
    "float32": lambda x: x.astype(np.float32) / 255,
    "fortran": np.asfortranarray,
    "with opacity": lambda x: np.dstack([x, np.full_like(x[..., 0], 255)]),
}
OTHER_BRIGHTNESS = {
    "12 bits in 16": lambda x: x.astype(np.uint16) * 16,
    "int64": lambda x: x.astype(np.int64),
    "float to 255": lambda x: x.astype(np.float32),
    "huge": lambda x: x * 1e250,
    "tiny": lambda x: x * 1e-250,
}


@pytest.mark.parametrize("color", ["hsv", "rgb", "grey"])
@pytest.mark.parametrize("storage", SAME_BRIGHTNESS | OTHER_BRIGHTNESS)
def test_one_value_however_the_picture_is_stored(storage, color):
    stored = (SAME_BRIGHTNESS | OTHER_BRIGHTNESS)[storage](bordered())
    values, expected = describe(stored, color=color), describe(bordered(), color=color)
    gainless = columns_with("edge", "S_str", "ln q", "direction", "of H ", color=color)
    np.testing.assert_array_equal(values[gainless], expected[gainless])
    assert np.isfinite(values).all()
    if storage in SAME_BRIGHTNESS:
        np.testing.assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.parametrize("level", [0, 11, 255])
@pytest.mark.parametrize("wavelet", ["haar", "sym5"])
def test_a_flat_tile_has_only_its_means(level, wavelet):
    values = describe(np.full((50, 50, 3), level, np.uint8), wavelet=wavelet)
    expected = np.zeros(99)
    expected[[4, 19]] = level / 255, 2 * level / 255
    np.testing.assert_allclose(values, expected, atol=1e-15, rtol=1e-9)


def test_a_grey_image_is_a_colourless_one():
    grey = data.brick()[:30, :30]
    for color in ("hsv", "rgb", "grey"):
        np.testing.assert_array_equal(
            describe(grey, color=color), describe(np.dstack([grey] * 3), color=color)
        )


def test_threads_and_instruction_sets_agree():
    images = [TISSUE[:200, :180], TILE, data.brick()[:20, :20]]
    expected = TileDescriptor(n_threads=1).transform(images)
    np.testing.assert_array_equal(TileDescriptor(n_threads=3).transform(images), expected)
    np.testing.assert_array_equal(describe(images[0], n_threads=2), expected[0])
    try:
        _kernels.set_instruction_set("portable")
        np.testing.assert_allclose(TileDescriptor().transform(images), expected, rtol=1e-10)
    finally:
        _kernels.set_instruction_set("best")


def test_names_follow_table_1():
    names = dict(enumerate(TileDescriptor().get_feature_names_out(), start=1))
    assert len(set(names.values())) == 99
    assert [names[n] for n in (2, 9, 12, 15, 22, 39, 52, 64, 77, 82, 90, 99)] == [
        "deviation of H",
        "edge density of V",
        "S_str of S",
        "ln q of V",
        "edge density of LL of H",
        "edge density of LH of V",
        "edge density of HL of H",
        "deviation of HH of S",
        "deviation of gradient magnitude of H",
        "mean of gradient direction of H",
        "mean of gradient x of S",
        "deviation of gradient y of V",
    ]
    assert len(TileDescriptor(color="grey").columns()) == 33


@pytest.mark.parametrize("subset", [*SUBSETS, [99, 1, 38], np.array([7]), range(16, 20)])
def test_a_subset_is_those_columns(subset):
    numbers = np.array(SUBSETS[subset] if isinstance(subset, str) else subset)
    np.testing.assert_array_equal(describe(TILE, subset=subset), describe(TILE)[numbers - 1])


def test_named_subsets_in_grey_keep_their_statistics():
    renyi = TileDescriptor(color="grey", subset="renyi").get_feature_names_out()
    everything = TileDescriptor(color="grey").get_feature_names_out()
    assert list(renyi) == list(everything[columns_with("S_str", "ln q", color="grey")])


def test_a_grid_gives_each_column_once():
    grid = {"color": ["rgb", "hsv"], "wavelet": ["haar", pywt.Wavelet("db2")], "subset": [1, 16]}
    values = dict(
        zip(TileDescriptor(**grid).get_feature_names_out(), describe(TILE, **grid), strict=True)
    )
    assert list(values)[:3] == ["mean of R", "mean of LL of R", "mean of LL of R (db2)"]
    assert len(values) == 6
    assert values["mean of LL of H (db2)"] == describe(TILE, wavelet="db2")[15]


@pytest.mark.parametrize(
    "params",
    [
        {"color": "lab"},
        {"subset": "table9"},
        {"subset": 5},
        {"subset": [0]},
        {"subset": [1, 1]},
        {"subset": []},
        {"subset": [34], "color": "grey"},
        {"wavelet": "morl"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ParameterError, match=f"{next(iter(params))} must be"):
        TileDescriptor(**params).fit([])


def test_bad_images_name_the_cause():
    holed = TILE / 255
    holed[4, 7, 2] = np.nan
    stripe = np.ma.array(TILE[..., 0], mask=np.arange(2500).reshape(50, 50) // 50 != 9)
    for image, message in [
        (holed, "row 4, column 7 is NaN"),
        (TILE[:2], "2×50 image is too small"),
        (stripe, "region is too thin"),
        (np.ma.array(TILE, mask=True), "mask is empty"),
    ]:
        with pytest.raises(ImageError, match=f"image 1: .*{message}"):
            TileDescriptor().transform([TILE, image])


def test_a_volume_is_refused():
    with pytest.raises(ImageError, match="tile_descriptor measures pictures, not volumes"):
        describe(Image(TILE))
