"""An array means what the same pixels mean in a file."""

import numpy as np
import pytest
import tifffile
import xarray

import entrotex as et
from entrotex.errors import ImageError

FEATURE = "dispersion_entropy(c=3)"
#: Time points, channels, slices, rows and columns. Like fluorescence, much of it is zero.
FILM = np.random.default_rng(0).integers(-99, 99, (2, 5, 3, 20, 24)).clip(0).astype(np.uint8)
CELLS = np.kron(np.arange(1, 7).reshape(2, 3), np.ones((10, 8), int))


def measured(image, **options):
    [value] = et.extract(image, FEATURE, **options).iloc[:, -1]
    return value


@pytest.mark.parametrize("count", [2, 4, 5])
def test_channels_must_be_chosen_and_none_is_opacity(tmp_path, count):
    first = FILM[0, :count, 0]
    last = np.moveaxis(first, 0, -1)
    np.save(tmp_path / "a.npy", last)
    named = xarray.DataArray(first, dims=("channel", "y", "x"))
    forms = [last, et.Image(first, 0), et.Image(last, -1), named, named.T, tmp_path / "a.npy"]
    for form in forms:
        for channel in (0, count - 1):
            assert measured(form, channel=channel) == et.dispersion_entropy(first[channel], c=3)
        with pytest.raises(ImageError, match="--channel"):
            measured(form)
        with pytest.raises(ImageError, match="--channel"):
            et.make_feature("dispersion_entropy").transform([form])
        with pytest.raises(ImageError, match=f"no channel {count}"):
            measured(form, channel=count)
    assert measured([first], channel=0) == et.dispersion_entropy(first[0], c=3)
    with pytest.raises(ImageError, match="--channel"):
        et.make_feature("dispersion_entropy").transform(np.stack([last, last]))


def test_named_axes_are_read_as_those_of_a_hyperstack(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", FILM, metadata={"axes": "TCZYX"})
    named = xarray.DataArray(FILM, dims=tuple("TCZYX")).transpose(*"XCTYZ")
    assert measured(named, channel=3, time=1) == measured(tmp_path / "a.ome.tif", channel=3, time=1)
    with pytest.raises(ImageError, match="choose with --time"):
        measured(named, channel=3)
    with pytest.raises(ImageError, match="choose with --channel"):
        measured(named.isel(C=slice(3)), time=0)


def test_a_function_takes_no_channels_or_time_points_for_depth():
    named = xarray.DataArray(FILM[0, :, 0], dims=("c", "y", "x"))
    with pytest.raises(ImageError, match="select one value of 'c'"):
        et.permutation_entropy(named)
    with pytest.raises(ImageError, match="could be a volume"):
        et.permutation_entropy(named.T.to_numpy())
    assert et.permutation_entropy(named[:1].T) == et.permutation_entropy(FILM[0, 0, 0])


def test_an_array_has_one_time_point():
    for image in (FILM[0, 0, 0], et.Image(FILM[0, 0])):
        assert measured(image, time=0) == measured(image)
        with pytest.raises(ImageError, match="no time point 99"):
            measured(image, time=99)


@pytest.mark.parametrize("depth", [(), (4,)])
def test_an_array_of_labels_is_not_merged(depth):
    labels = np.broadcast_to(CELLS, (*depth, *CELLS.shape))
    image = et.Image(np.broadcast_to(FILM[0, 0, 0], labels.shape))
    with pytest.raises(ImageError, match="several labels"):
        et.extract([image], FEATURE, masks=[labels])
    table = et.extract([image, image], FEATURE, masks=[labels, labels], mask_label="all")
    assert table.path.tolist() == ["image 0"] * 6 + ["image 1"] * 6
    assert table["mask"].tolist() == ["mask 0"] * 6 + ["mask 1"] * 6


def test_an_array_of_probabilities_is_cut_at_a_half():
    soft = np.random.default_rng(0).random((4, 20, 24))
    np.testing.assert_array_equal(et.open_mask(soft, et.Image(soft)), soft > 0.5)


def test_npy_files_in_a_folder_are_images_and_masks(tmp_path):
    np.save(tmp_path / "a.npy", FILM[0, 0].astype(">f4"))
    np.save(tmp_path / "a_mask.npy", np.stack([CELLS < 3] * 3))
    np.save(tmp_path / "scores.npy", np.arange(5))
    np.save(tmp_path / "a_seg.npy", {"made by": "Cellpose"})
    expected = et.dispersion_entropy(FILM[0, 0], c=3, mask=np.stack([CELLS < 3] * 3))
    assert measured(tmp_path) == expected
    with pytest.raises(ImageError, match="holds Python objects"):
        et.open_image(tmp_path / "a_seg.npy")
