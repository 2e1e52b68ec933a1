import numpy as np
import pytest
import SimpleITK as sitk

from entrotex.errors import ParameterError
from entrotex.images.image import Image
from entrotex.io import open_image, open_mask, write_scan
from scan_files import SAGITTAL, array_of, itk_series, series, voxels


@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "nrrd"])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_map_lies_over_its_source(tmp_path, suffix, columns):
    folder = series(tmp_path / "mr", voxels((7, 9, 11)), SAGITTAL)
    image, source = open_image(folder), itk_series(folder)
    centres = image.pixels[1:-1:2, 1:-1:2, 1:-1:2] + 0.5
    values = centres if columns == 1 else np.stack([centres, -centres, 2 * centres], axis=-1)
    write_scan(path := tmp_path / f"map.{suffix}", values, image, window=3, step=2)
    written = sitk.ReadImage(path)
    under = array_of(sitk.Resample(source, written, sitk.Transform(), sitk.sitkLinear, 0, 9))
    assert written.GetNumberOfComponentsPerPixel() == columns
    found = array_of(written).reshape(*centres.shape, -1)
    np.testing.assert_allclose(found[..., 0], under + 0.5, atol=0.05)
    np.testing.assert_array_equal(found.reshape(values.shape), values)
    assert b"Zebedee" not in path.read_bytes()


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd"])
def test_labels_come_back_as_a_mask(tmp_path, suffix):
    volume = open_image(series(tmp_path / "mr", voxels(), SAGITTAL))
    section = open_image(tmp_path / "mr" / "IM1")
    for image in (volume, section, Image(voxels()), Image(voxels()[0], spacing=(0.5, 0.25))):
        labels = image.pixels.astype(np.int64) % 3 * 200
        write_scan(path := tmp_path / f"labels.{suffix}", labels, image)
        np.testing.assert_array_equal(open_mask(path, image, 400), labels == 400)


def test_refusals_leave_no_file(tmp_path):
    with pytest.raises(ParameterError, match="ends in"):
        write_scan(tmp_path / "a.png", voxels(), Image(voxels()))
    with pytest.raises(ParameterError, match="no grid"):
        write_scan(tmp_path / "a.nii", voxels()[0], Image(voxels()))
    assert not list(tmp_path.iterdir())
