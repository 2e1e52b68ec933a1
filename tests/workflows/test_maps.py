from functools import partial

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure

import entrotex as et
from entrotex.errors import ImageError, ParameterError
from entrotex.images import sampling
from entrotex.workflows.maps import entropy_map
from pictures import save, texture

IMAGE = texture("gravel")[:45, :62]


@pytest.mark.parametrize("name", ["dispersion_entropy", "fuzzy_entropy", "structural_entropy"])
def test_a_map_equals_the_single_calls(name, monkeypatch):
    monkeypatch.setattr(sampling, "_BATCH_PIXELS", 5 * 16 * 16)
    expected = [
        [getattr(et, name)(IMAGE[row : row + 16, col : col + 16]) for col in range(0, 47, 7)]
        for row in range(0, 30, 7)
    ]
    np.testing.assert_array_equal(entropy_map(IMAGE, name, window=16, step=7), expected)


def test_functions_are_features_too():
    by_name = entropy_map(IMAGE, "dispersion_entropy(c=3)", window=16, step=16)
    for function in (partial(et.dispersion_entropy, c=3), lambda w: et.dispersion_entropy(w, c=3)):
        np.testing.assert_array_equal(entropy_map(IMAGE, function, window=16, step=16), by_name)


def test_windows_that_leave_the_mask_are_nan():
    whole = entropy_map(IMAGE, "dispersion_entropy", window=16, step=8)
    mask = np.indices(IMAGE.shape)[1] < 33
    image = np.where(mask, IMAGE, np.nan)
    values = entropy_map(image, "dispersion_entropy", window=16, step=8, mask=mask)
    np.testing.assert_array_equal(values[:, :3], whole[:, :3])
    assert np.isnan(values[:, 3:]).all()


def test_each_column_is_a_page_of_the_tiff(tmp_path):
    out = tmp_path / "map.tif"
    values = entropy_map(IMAGE, "dispersion_entropy(scales=3)", window=16, step=8, out=out)
    assert values.shape == (4, 6, 3)
    np.testing.assert_array_equal(tifffile.imread(out), np.float32(values).transpose(2, 0, 1))
    assert et.read_image(tmp_path / "map.png").ndim == 3


def test_the_picture_never_replaces_the_image(tmp_path):
    path = save(tmp_path / "a.png", IMAGE)
    with pytest.raises(ParameterError, match="would overwrite the input"):
        entropy_map(path, "intensity", window=16, step=8, out=tmp_path / "a.tif")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("window", "error", "message"),
    [
        (0, ParameterError, "window must be a whole number"),
        (46, ImageError, "window of 46; at most 45 would fit"),
        (2, ImageError, "in windows of 2 pixels"),
    ],
)
def test_bad_windows(window, error, message):
    with pytest.raises(error, match=message):
        entropy_map(IMAGE, "fuzzy_entropy", window=window, step=8)


def test_only_an_earlier_map_and_its_picture_are_replaced(tmp_path):
    def draw(step=8, force=False):
        image = np.arange(256.0).reshape(16, 16)
        et.entropy_map(image, "dispersion_entropy", window=8, step=step, out=tiff, force=force)

    png, tiff = tmp_path / "scan.png", tmp_path / "scan.tif"
    Figure((1, 1)).savefig(png)
    before = png.read_bytes()
    with pytest.raises(ParameterError, match=r"scan\.png would overwrite"):
        draw()
    tifffile.imwrite(tiff, np.zeros((2, 2)))
    with pytest.raises(ParameterError, match=r"scan\.tif would overwrite"):
        draw()
    assert png.read_bytes() == before
    draw(force=True)
    draw(step=4)
    assert tifffile.imread(tiff).shape == (3, 3)
    png.write_bytes(before)
    with pytest.raises(ParameterError, match=r"scan\.png would overwrite"):
        draw()
