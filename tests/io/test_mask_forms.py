"""Masks as other programs leave them: rescaled, layered, cropped, or with part of a header lost."""

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile

import entrotex as et
from entrotex.errors import ImageError
from entrotex.io import list_regions
from scan_files import ORIGIN, SPACING, itk, rectangle, rtstruct, save, voxels

SHAPE = (8, 20, 24)
FIRST, SECOND = np.zeros((2, *SHAPE), bool)
FIRST[1:5, 2:10, 3:12] = SECOND[3:7, 6:16, 8:14] = True
AFFINE = np.array([[-0.8, 0, 0, 20], [0, -0.8, 0, -13.5], [0, 0, 2.5, 40], [0, 0, 0, 1]])


def nifti(path, values, affine=AFFINE, unit="unknown"):
    scan = nibabel.Nifti1Image(
        (values.view(np.uint8) if values.dtype == bool else values).T, affine
    )
    scan.header.set_xyzt_units(unit)
    nibabel.save(scan, path)
    return path


@pytest.fixture
def scan(tmp_path):
    return et.open_image(nifti(tmp_path / "scan.nii", voxels(SHAPE)))


def pixels_of(tmp_path, header, *rows):
    (tmp_path / "list.csv").write_text("\n".join([header, *rows]))
    return et.extract(tmp_path / "list.csv", "intensity").pixels.tolist()


@pytest.mark.parametrize("value", [1 / 255, 1 / 65535, 0.5, 2.5])
def test_a_mask_of_one_value_is_inside_wherever_it_has_it(tmp_path, scan, value):
    path = nifti(tmp_path / "mask.nii", (FIRST * value).astype(np.float32))
    np.testing.assert_array_equal(et.open_mask(path, scan), FIRST)


def test_labels_that_were_stored_with_a_slope(tmp_path, scan):
    labels = np.where(SECOND, 7, FIRST).astype(np.uint8)
    old = nibabel.load(nifti(tmp_path / "old.nii", labels))
    nibabel.save(nibabel.Nifti1Image(old.get_fdata(), None, old.header), tmp_path / "mask.nii")
    assert 1 not in nibabel.load(tmp_path / "mask.nii").get_fdata()
    assert list_regions(tmp_path / "mask.nii") == [1, 7]
    np.testing.assert_array_equal(et.open_mask(tmp_path / "mask.nii", scan, 1), labels == 1)


def test_faint_labels_are_not_taken_for_a_blank_mask(tmp_path, scan):
    path = nifti(tmp_path / "mask.nii", np.where(SECOND, 2, FIRST) / 255)
    with pytest.raises(ImageError, match="not blank"):
        et.open_mask(path, scan)


def test_a_fourth_axis_holds_layers(tmp_path, scan):
    path = nifti(tmp_path / "mask.nii", np.stack([FIRST, SECOND]))
    assert list_regions(path) == [1, 2]
    for label in (2, "1 in layer 1"):
        np.testing.assert_array_equal(et.open_mask(path, scan, label), SECOND)
    np.testing.assert_array_equal(et.open_mask(path, scan, "any"), FIRST | SECOND)
    with pytest.raises(ImageError, match="several structures"):
        et.open_mask(path, scan)


def test_layers_that_may_be_the_images_time_points_must_be_named(tmp_path):
    film = et.open_image(nifti(tmp_path / "film.nii", voxels((2, *SHAPE))), time=1)
    path = nifti(tmp_path / "mask.nii", np.stack([FIRST, SECOND]))
    with pytest.raises(ImageError, match="as many time points"):
        et.open_mask(path, film, 1)
    np.testing.assert_array_equal(et.open_mask(path, film, "1 in layer 1"), SECOND)


def test_pyradiomics_label_channel_chooses_the_layer(tmp_path, scan):
    nifti(tmp_path / "layers.nii", np.stack([FIRST, SECOND]))
    nifti(tmp_path / "plain.nii", FIRST)
    rows = "scan.nii,layers.nii,1,1", "scan.nii,layers.nii,1,", "scan.nii,plain.nii,1,0"
    found = pixels_of(tmp_path, "Image,Mask,Label,Label_channel", *rows)
    assert found == [SECOND.sum(), FIRST.sum(), FIRST.sum()]
    with pytest.raises(ImageError, match="no layer 1"):
        pixels_of(tmp_path, "Image,Mask,Label_channel", "scan.nii,plain.nii,1")


def test_a_name_of_digits_is_not_taken_for_another_structures_number(tmp_path, scan):
    sizes = {"BODY": 9, "1": 2, "7": 3}
    outlines = [(name, [rectangle(2, (0, side), (0, side))]) for name, side in sizes.items()]
    path = rtstruct(tmp_path / "rs.dcm", outlines)
    with pytest.raises(ImageError, match="write number:1 or name:1"):
        pixels_of(tmp_path, "path,mask,region", "scan.nii,rs.dcm,1")
    rows = (f"scan.nii,rs.dcm,{label}" for label in ("number:1", "name:1", "7"))
    assert pixels_of(tmp_path, "path,mask,region", *rows) == [81, 4, 9]
    table = et.extract([scan], "intensity", masks=[path], mask_label="all")
    assert table.pixels.tolist() == [81, 4, 9]


def test_an_outline_through_voxel_centres_holds_those_voxels(tmp_path, scan):
    def outline(*corners):
        points = [(column, row, 2) for row, column in corners]
        return (ORIGIN + np.multiply(points, SPACING[::-1]) + 0.004).round(2)

    diamond = outline((1, 8), (8, 15), (15, 8), (8, 1))
    hole = outline((6, 8), (8, 10), (10, 8), (8, 6))
    found = et.open_mask(rtstruct(tmp_path / "rs.dcm", [("ring", [diamond, hole])]), scan)
    distance = np.abs(np.indices(SHAPE[1:]) - 8).sum(axis=0)
    np.testing.assert_array_equal(found[2], (distance >= 2) & (distance <= 7))


@pytest.mark.parametrize(("of_scan", "of_mask"), [("micron", "unknown"), ("unknown", "micron")])
def test_a_mask_that_differs_only_in_its_unit_lies_voxel_on_voxel(tmp_path, of_scan, of_mask):
    scan = et.open_image(nifti(tmp_path / "scan.nii", voxels(SHAPE), unit=of_scan))
    path = nifti(tmp_path / "mask.nii", FIRST, unit=of_mask)
    np.testing.assert_array_equal(et.open_mask(path, scan), FIRST)
    with pytest.raises(ImageError, match="other units"):
        et.open_mask(nifti(tmp_path / "cropped.nii", FIRST[:6], unit=of_mask), scan)


@pytest.mark.parametrize("steps", [(-1, -1, 1), (0.8, 0.8, 2.5), (-0.8, -0.8, 1)])
def test_a_mask_that_lost_its_spacing_or_direction_is_refused(tmp_path, scan, steps):
    affine = AFFINE.copy()
    affine[:3, :3] = np.diag(steps)
    with pytest.raises(ImageError, match="another spacing or direction"):
        et.open_mask(nifti(tmp_path / "mask.nii", FIRST, affine), scan)


@pytest.mark.parametrize("signs", [(1, 1, 1, 1), (-1, -1, 1, 1)])
def test_a_mask_whose_spacing_was_only_rounded_lies_voxel_on_voxel(tmp_path, signs):
    mask = np.random.default_rng(0).random((2, 3, 400)) > 0.5
    scan = nifti(tmp_path / "scan.nii", voxels(mask.shape), np.diag(signs) @ AFFINE)
    exact = nifti(tmp_path / "exact.nii", mask, np.diag(signs) @ AFFINE)
    rounded = nifti(
        tmp_path / "mask.nii", mask, np.diag(signs) @ AFFINE @ np.diag([1.004, 1, 1, 1])
    )
    found = (et.open_mask(path, et.open_image(scan)) for path in (rounded, exact))
    np.testing.assert_array_equal(*found)


def test_a_cropped_slicer_segmentation_lies_at_its_offset_on_a_stack(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", voxels(SHAPE))
    stack = et.open_image(tmp_path / "stack.tif")

    def segmentation(extent):
        cropped = itk(FIRST[1:5, 2:10, 3:12].view(np.uint8), (1, 1, 1), (3, 2, 1))
        values, header = nrrd.read(save(cropped, path := str(tmp_path / "a.seg.nrrd")))
        header |= {"Segment0_Name": "cell", "Segment0_LabelValue": "1"}
        header["Segmentation_ReferenceImageExtentOffset"] = "3 2 1"
        header["Segmentation_ConversionParameters"] = (
            f"Reference image geometry|{'1;' * 16}{extent}"
        )
        nrrd.write(path, values, header)
        return path

    np.testing.assert_array_equal(et.open_mask(segmentation("0;23;0;19;0;7;"), stack), FIRST)
    with pytest.raises(ImageError, match="no geometry to place it by"):
        et.open_mask(segmentation("0;47;0;39;0;15;"), stack)
