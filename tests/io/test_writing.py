import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import entrotex as et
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
    np.testing.assert_array_equal(found[..., 0], array_of(source)[1:-1:2, 1:-1:2, 1:-1:2] + 0.5)
    np.testing.assert_array_equal(found, found[..., :1] * [1, -1, 2][:columns])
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


RAS = np.array([[0.8, 0, 0, -20], [0, 0.8, 0, 30], [0, 0, 0.8, 5], [0, 0, 0, 1]])
TURNED = np.array([[0, 0, -0.8, 9], [0.8, 0, 0, -7], [0, -0.8, 0, 3], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("affine", "codes", "unit"),
    [
        (RAS, (2, 0), "unknown"),
        (RAS, (0, 1), "mm"),
        (TURNED, (4, 1), "micron"),
        (RAS, (0, 0), "mm"),
    ],
)
def test_a_class_map_has_the_grid_and_the_header_of_its_nifti(tmp_path, affine, codes, unit):
    rng = np.random.default_rng(0)

    def save(name, voxels):
        scan = nibabel.Nifti1Image(voxels, None)
        scan.header.set_zooms([0.8] * 3)
        scan.header.set_sform(affine, codes[0])
        scan.header.set_qform(affine + np.outer([1, 0, 0, 0], [0, 0, 0, 4]), codes[1])
        scan.header.set_xyzt_units(unit)
        nibabel.save(scan, tmp_path / name)
        return tmp_path / name

    paths = [save(f"{k}.nii", rng.normal(200 * (k % 2), 9, (8, 8, 8))) for k in range(8)]
    model = et.train((paths, ["dark", "bright"] * 4), "intensity", "logistic")
    is_bright = np.zeros((16, 24, 32), bool)
    is_bright[:8, :8, 8:] = True
    source = nibabel.load(save("scan.nii", rng.normal(200 * is_bright, 9)))
    done = et.predict(model, tmp_path / "scan.nii", map=True, step=8, out=tmp_path / "out")
    written = nibabel.load(done.maps / "scan.nii.gz")
    np.testing.assert_array_equal(written.get_fdata(), np.where(is_bright, 1, 2))
    np.testing.assert_array_equal(written.affine, source.affine)
    assert (written.header["sform_code"], written.header["qform_code"]) == codes
    assert written.header.get_xyzt_units()[0] == unit
    if codes[1]:
        np.testing.assert_allclose(written.get_qform(), source.get_qform(), atol=1e-6)
