import subprocess
import sys

import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import SimpleITK as sitk
import tifffile

from entrotex import read_image
from entrotex.errors import ImageError
from entrotex.io import is_dicom_series, is_image_file, list_regions, open_image, open_mask
from scan_files import (
    array_of,
    itk,
    itk_series,
    picture,
    save,
    series,
    voxels,
    write,
)


def test_pictures(tmp_path):
    values = voxels((9, 11, 4), np.uint8)
    values[..., 3] = 255 * (values[..., 3] > 50)
    PIL.Image.fromarray(values).save(path := tmp_path / "a.png", dpi=(300, 300))
    image = open_image(path)
    assert (image.shape, image.channel_axis, image.spacing) == ((9, 11), -1, None)
    np.testing.assert_array_equal(image.region, values[..., 3] > 0)
    np.testing.assert_array_equal(open_image(path, channel=1).pixels, read_image(path).data[..., 1])
    with pytest.raises(ImageError, match=r"a\.png: it has no time point 1"):
        open_image(path, time=1)


def test_what_is_no_image(tmp_path):
    (tmp_path / "empty.nii").touch()
    (tmp_path / "text.dcm").write_text("text")
    (tmp_path / "folder").mkdir()
    causes = {
        "empty.nii": "empty",
        "text.dcm": "known format",
        "folder": "no DICOM",
        "x": "no such",
    }
    for name, cause in causes.items():
        with pytest.raises(ImageError, match=f"{name}: .*{cause}"):
            open_image(tmp_path / name)


def test_a_scan_counts_as_one_file_and_read_image_points_here(tmp_path):
    for name in ("a.mhd", "b.nii.gz", "c.hdr", "d.nhdr", "e.seg.nrrd"):
        save(itk(voxels()), tmp_path / name)
    write(picture(voxels()[0]), tmp_path / "1.2.840.5")
    found = sorted(path for path in tmp_path.iterdir() if is_image_file(path))
    assert [path.name for path in found] == ["1.2.840.5", "a.mhd", "b.nii.gz", "c.hdr", "d.nhdr"]
    assert not is_dicom_series(tmp_path)
    for path in found:
        with pytest.raises(ImageError, match="open_image"):
            read_image(path)


def test_without_the_extra(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", voxels())
    for name in ("a.nii", "a.nrrd"):
        save(itk(voxels()), tmp_path / name)
    series(tmp_path / "ct", voxels())
    program = """
import sys
sys.modules.update(pydicom=None, nibabel=None, nrrd=None)
from entrotex.io import open_image
for name in ("a.tif", "a.nii", "a.nrrd", "ct"):
    try:
        print(open_image(name).shape)
    except ValueError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    shape, *errors = run.stdout.decode().splitlines()
    assert shape == "(6, 9, 11)"
    assert [error.endswith('pip install ".[scans]"') for error in errors] == [True] * 3


def test_the_lung_scan_is_one_image_and_one_tumour(data_dir):
    folder = data_dir / "scans" / "lung-ct"
    image, other = open_image(folder / "dicom"), open_image(folder / "image.nii.gz")
    np.testing.assert_array_equal(image.pixels, other.pixels, strict=True)
    assert image.spacing == other.spacing
    drawn, mask = (
        open_mask(folder / "rtstruct.dcm", other),
        open_mask(folder / "mask.nii.gz", image),
    )
    assert mask.sum() == 125_256
    assert 2 * (drawn & mask).sum() / (drawn.sum() + mask.sum()) >= 0.98


def test_three_orientations_are_one_image(data_dir):
    first, *others = map(open_image, (data_dir / "scans/nifti/orientations").iterdir())
    assert len(others) == 2
    for other in others:
        np.testing.assert_array_equal(first.pixels, other.pixels, strict=True)
        assert first.spacing == other.spacing


def test_public_scans_equal_an_independent_reader(data_dir):
    root = data_dir / "scans"
    paths = [root / "lung-ct/dicom", root / "dicom-seg/ct", *root.glob("uneven-ct/*")]
    paths += [*root.glob("dicom/*"), *root.rglob("*.nii*"), *root.rglob("*.nrrd")]
    special = ("functional", "Overlapping", "examples_")
    for path in [*paths, *root.glob("metaimage/*")]:
        if not any(word in path.name for word in special):
            image, theirs = (
                open_image(path),
                (itk_series if path.is_dir() else sitk.ReadImage)(path),
            )
            expected = array_of(sitk.DICOMOrient(theirs, "LPS") if image.is_volume else theirs)
            np.testing.assert_allclose(image.pixels, expected.squeeze(), rtol=1e-7, err_msg=path)

    path = root / "nifti/functional.nii"
    expected = nibabel.as_closest_canonical(nibabel.load(path)).get_fdata()[::-1, ::-1, :, 7].T
    np.testing.assert_allclose(open_image(path, time=7).pixels, expected)
    path = root / "dicom/examples_ybr_color.dcm"
    expected = pydicom.pixels.pixel_array(path, index=7, decoding_plugin="pillow")
    np.testing.assert_array_equal(open_image(path, time=7).pixels, expected)
    path = root / "dicom/examples_palette.dcm"
    np.testing.assert_array_equal(open_image(path).pixels >> 8, array_of(sitk.ReadImage(path))[0])
    with pytest.raises(ImageError, match=r"unevenly spaced .* and the gantry is tilted by 18\.5°"):
        open_image(root / "uneven-ct")


def test_public_stacks_equal_pillows_pages(data_dir):
    for name, choice, pages in [
        ("32x32x6x12-IJ-LUT.tif", {"channel": 4, "time": 2}, [16]),
        ("IXMtest_A02_s9.tif", {"channel": 1}, [1]),
        ("blobs.tif", {}, [0]),
        ("mini-t1-head.tif", {}, range(32)),
        ("multi-channel-z-series.ome.tif", {"channel": 2}, range(10, 15)),
        ("z-series.ome.tif", {}, range(5)),
    ]:
        pixels = open_image(path := data_dir / "scans/microscopy" / name, **choice).pixels
        with PIL.Image.open(path) as stack:
            expected = [stack.seek(page) or np.array(stack) for page in pages]
        np.testing.assert_array_equal(pixels, np.squeeze(expected).astype(pixels.dtype))


def test_public_segmentations_equal_an_independent_reader(data_dir):
    import highdicom

    root = data_dir / "scans"
    image = open_image(root / "dicom-seg/ct")
    liver = array_of(sitk.ReadImage(root / "dicom-seg/liver_seg.nrrd"))
    for name in ("liver.dcm", "liver_seg.nrrd"):
        np.testing.assert_array_equal(open_mask(root / "dicom-seg" / name, image), liver)
    path = root / "dicom-seg/partial_overlaps.dcm"
    slices = [pydicom.dcmread(root / f"dicom-seg/ct/0{k}.dcm").SOPInstanceUID for k in (3, 2, 1)]
    layers = highdicom.seg.segread(path).get_pixels_by_source_instance(
        slices, ignore_spatial_locations=True
    )
    found = [open_mask(path, image, label) for label in list_regions(path)]
    np.testing.assert_array_equal(np.stack(found, axis=-1), layers)

    image = open_image(root / "nrrd/CTChest4.nrrd")
    path = root / "nrrd/SegmentationOverlapping.seg.nrrd"
    layers = array_of(sitk.ReadImage(path))[:, ::-1, ::-1]
    expected = [*(layers[..., 0] == value for value in range(1, 8)), layers[..., 1] == 1]
    found = [open_mask(path, image, label) for label in list_regions(path)]
    np.testing.assert_array_equal(found, expected)
