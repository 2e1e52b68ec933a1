import nibabel
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile

from entrotex import read_mask
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.images.image import Image
from entrotex.io import list_regions, open_image, open_mask
from scan_files import array_of, itk, save, series, voxels

SHAPE = (8, 12, 14)
LABELS = np.zeros(SHAPE, np.uint8)
LABELS[2:6, 2:8, 4:10], LABELS[4:8, 8:12, 0:2] = 1, 7
EMPTY = Image(np.zeros(SHAPE[1:]))


@pytest.fixture
def image(tmp_path):
    return open_image(save(sitk.DICOMOrient(itk(voxels(SHAPE)), "RAS"), tmp_path / "image.nii"))


def test_labels(tmp_path, image):
    path = save(itk(LABELS), tmp_path / "mask.nrrd")
    for mask in (path, str(path), LABELS, LABELS.astype(float), open_image(path)):
        assert list_regions(mask) == [1, 7]
        for label, inside in {7: LABELS == 7, "7": LABELS == 7, "any": LABELS > 0}.items():
            np.testing.assert_array_equal(open_mask(mask, image, label), inside, strict=True)
        for label, cause in {
            None: r"several labels \(1, 7\)",
            2: "only 1, 7",
            "a": "names",
        }.items():
            with pytest.raises(ImageError, match=cause):
                open_mask(mask, image, label)
    assert not open_mask(0 * LABELS, image).any()


@pytest.mark.parametrize("code", ["LPS", "RAI", "SAR"])
@pytest.mark.parametrize("change", ["cropped", "padded", "coarser", "finer"])
def test_a_mask_is_placed_by_its_geometry(tmp_path, image, code, change):
    mask = {
        "cropped": lambda whole: whole[3:11, 2:9, 1:7],
        "padded": lambda whole: sitk.ConstantPad(whole, (3, 1, 2), (0, 4, 1)),
        "coarser": lambda whole: sitk.BinShrink(whole, (2, 2, 2)),
        "finer": lambda whole: sitk.Expand(whole, (2, 3, 2), sitk.sitkNearestNeighbor),
    }[change](itk(LABELS))
    path = save(sitk.DICOMOrient(mask, code), tmp_path / "mask.nii.gz")
    np.testing.assert_array_equal(open_mask(path, image, 1), LABELS == 1)


def test_a_turned_mask_equals_itks_nearest_neighbour(tmp_path, image):
    mask = itk((LABELS == 1).astype(np.uint8), (2.03, 0.71, 0.93), (-19.31, 12.87, 41.13))
    mask.SetDirection(sitk.VersorTransform((0.1, 0.2, 1), 0.2).GetMatrix())
    expected = sitk.Resample(mask, itk(LABELS), sitk.Transform(), sitk.sitkNearestNeighbor)
    region = open_mask(save(mask, tmp_path / "a.nrrd"), image)
    assert region.sum() > 100
    np.testing.assert_array_equal(region, array_of(expected))


def test_a_mask_on_the_grid_of_either_nifti_form_lies_voxel_on_voxel(tmp_path):
    scan = nibabel.load(save(itk(LABELS), tmp_path / "plain.nii"))
    moved = nibabel.affines.from_matvec(np.eye(3), [2, 1, 0]) @ scan.affine
    scan.set_sform(moved, "aligned")  # a registration that leaves the qform as it was
    scan.to_filename(path := tmp_path / "moved.nii")
    drawn = save(sitk.ReadImage(path), tmp_path / "drawn.nrrd")
    for mask in (path, drawn, tmp_path / "plain.nii"):
        np.testing.assert_array_equal(open_mask(mask, open_image(path), 1), LABELS == 1)


def test_masks_outside_the_image(tmp_path, image):
    far = save(itk(LABELS, origin=(500, 13.5, 40)), tmp_path / "far.nrrd")
    with pytest.raises(ImageError, match=r"far\.nrrd: .*misses.*x 502.8 to 507.6.*x -20.4 to -9.2"):
        open_mask(far, image, 1)
    part = open_image(save(itk(LABELS)[:, :, :5], tmp_path / "part.nrrd"))
    with pytest.warns(EntrotexWarning, match="25% of the region lies outside"):
        region = open_mask(save(itk(LABELS), tmp_path / "a.nrrd"), part, 1)
    np.testing.assert_array_equal(region, LABELS[:5] == 1)
    section = open_image(save(itk(LABELS)[:, :, 3:4], tmp_path / "section.nrrd"))
    np.testing.assert_array_equal(open_mask(tmp_path / "a.nrrd", section, 1), LABELS[3] == 1)


def test_masks_without_geometry(tmp_path, image):
    tifffile.imwrite(path := tmp_path / "mask.tif", LABELS)
    with pytest.raises(ImageError, match="either way round"):
        open_mask(path, image, 1)
    upright = open_image(series(tmp_path / "up", voxels(SHAPE)))
    np.testing.assert_array_equal(open_mask(path, upright, 1), LABELS == 1)
    downwards = open_image(series(tmp_path / "down", voxels(SHAPE), heights=-np.arange(8)))
    with pytest.raises(ImageError, match="either way round"):
        open_mask(path, downwards, 1)
    with pytest.raises(ImageError, match="is 7x12x14 but the image is 8x12x14"):
        open_mask(LABELS[1:], image, 1)

    near = open_image(save(itk(LABELS, origin=(-9, -9, 0)), tmp_path / "near.nii"))
    nibabel.Nifti1Image(LABELS.T, np.eye(4)).to_filename(tmp_path / "lost.nii")
    with pytest.raises(ImageError, match="saved without its geometry"):
        open_mask(tmp_path / "lost.nii", near, 1)


def test_images_without_geometry(tmp_path):
    image = Image(voxels(SHAPE), spacing=(2.5, 0.8, 0.8))
    for mask in (itk(LABELS), sitk.BinShrink(itk(LABELS), (2, 2, 2))):
        region = open_mask(save(mask, tmp_path / "a.nrrd"), image, 1)
        np.testing.assert_array_equal(region, LABELS == 1)


def test_probabilities_are_cut_at_a_half_and_an_image_is_no_mask(tmp_path, image):
    values = np.where(LABELS == 1, 0.7, np.where(LABELS == 7, np.nan, 0.2))
    path = save(itk(values), tmp_path / "a.nrrd")
    np.testing.assert_array_equal(open_mask(path, image), LABELS == 1)
    with pytest.raises(ImageError, match="is it the image"):
        open_mask(save(itk(values * 9), path), image)


def test_pictures_follow_read_mask(tmp_path):
    plane = LABELS[4]
    PIL.Image.fromarray(plane).save(tmp_path / "labels.png")
    PIL.Image.fromarray((plane == 1) * np.uint8(255)).save(tmp_path / "one.png")
    PIL.Image.fromarray((plane == 1) * np.uint8(255)).save(tmp_path / "one.jpg")
    for name, labels in {"labels.png": [1, 7], "one.png": [255], "one.jpg": ["any"]}.items():
        assert list_regions(tmp_path / name) == labels
        np.testing.assert_array_equal(open_mask(tmp_path / name, EMPTY, labels[0]), plane == 1)
    np.testing.assert_array_equal(open_mask(tmp_path / "labels.png", EMPTY, "any"), plane > 0)
    jpeg = tmp_path / "one.jpg"
    np.testing.assert_array_equal(open_mask(jpeg, EMPTY), read_mask(jpeg))
    with pytest.raises(ImageError, match=r"labels\.png: the mask holds several labels"):
        open_mask(tmp_path / "labels.png", EMPTY)
