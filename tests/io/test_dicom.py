import pickle
import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate

from entrotex import Image, dispersion_entropy
from entrotex.errors import ImageError
from entrotex.io import is_dicom_series, is_image_file, is_mask_file, open_image, read_spacing
from scan_files import (
    AXIAL,
    CORONAL,
    SAGITTAL,
    SPACING,
    array_of,
    dicom,
    item,
    itk_series,
    picture,
    rectangle,
    rtstruct,
    save,
    series,
    voxels,
    write,
)

OBLIQUE = (0.96, 0.28, 0, -0.28, 0.96, 0)


@pytest.mark.parametrize("cosines", [AXIAL, SAGITTAL, CORONAL, OBLIQUE, (-1, 0, 0, 0, -1, 0)])
def test_a_series_equals_its_nifti_and_keeps_its_planes(tmp_path, cosines):
    values = voxels(dtype=np.uint16)
    folder = series(tmp_path / "ct", values, cosines, RescaleSlope=1, RescaleIntercept=-1024)
    image = open_image(folder)
    converted = sitk.DICOMOrient(itk_series(folder), "RAS")
    other = open_image(save(converted, tmp_path / "ct.nii"))
    np.testing.assert_array_equal(image.pixels, other.pixels, strict=True)
    np.testing.assert_allclose(image.placement.affine, other.placement.affine, atol=1e-4)
    assert image.spacing == other.spacing == read_spacing(folder) == SPACING
    assert image.pixels.dtype == np.int16
    assert sorted(image.pixels.sum(axis=(1, 2))) == sorted((values - 1024.0).sum(axis=(1, 2)))
    assert b"Zebedee" not in pickle.dumps(image)


@pytest.mark.parametrize(
    ("stored", "intercept", "kind"),
    [(40000, -32000, "i2"), (32767, 1, "i4"), (65535, -32768, "i2"), (9, -40000, "i4")],
)
def test_an_intercept_never_wraps_round(tmp_path, stored, intercept, kind):
    values = np.zeros((3, 4, 5), np.uint16)
    values[1, 2] = stored
    folder = series(tmp_path, values, RescaleSlope=1, RescaleIntercept=intercept)
    expected = (values.astype(int) + intercept).astype(kind)
    np.testing.assert_array_equal(open_image(folder).pixels, expected, strict=True)


def test_each_slice_has_its_own_rescale(tmp_path):
    values = voxels()
    folder = series(tmp_path, values, RescaleSlope=lambda k: 1 + k / 10, RescaleIntercept=0)
    slopes = 1 + np.arange(6) / 10
    np.testing.assert_allclose(open_image(folder).pixels, values * slopes[:, None, None])


def test_what_is_no_slice_is_left_out(tmp_path):
    folder = series(tmp_path, values := voxels())
    shutil.copy(folder / "IM2", folder / "IM2 copy")
    rtstruct(folder / "RS.dcm", [("a", [rectangle(1, (1, 3), (1, 3))])])
    write(dicom(uid.MediaStorageDirectoryStorage), folder / "DICOMDIR")
    write(picture(values[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), folder / "scout")
    (folder / "notes.txt").write_text("notes")
    np.testing.assert_array_equal(open_image(folder).pixels, values)
    assert is_dicom_series(folder)
    names = ["IM2", "RS.dcm", "DICOMDIR", "notes.txt"]
    assert [is_image_file(folder / name) for name in names] == [True, False, False, False]
    assert [is_mask_file(folder / name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"heights": [0, 2, 4, 8, 10, 12]}, r"slices are missing \(gaps of 2 to 4 mm\)"),
        ({"heights": [0, 2, 4, 6.5, 9, 11.5]}, "unevenly spaced"),
        ({"heights": [0, 0.05, 0.1, 0.2, 0.25, 0.3]}, "slices are missing"),
        ({"heights": [0, 2, 2, 4, 6, 8]}, "duplicate"),
        ({"shift": 0.2}, "tilted by 11.3°"),
        ({"SeriesInstanceUID": lambda k: f"1.2.{k // 4}"}, r"2 series \(of 4, 2 files\)"),
        ({"ImageOrientationPatient": lambda k: list(AXIAL if k else OBLIQUE)}, "not parallel"),
        ({"PixelSpacing": lambda k: [1, 1 + k]}, "differ in pixel spacing"),
        ({"ImagePositionPatient": lambda k: [5 * (k == 2), 0, k]}, "shifted"),
    ],
)
def test_a_stack_that_is_not_even_is_refused(tmp_path, options, cause):
    with pytest.raises(ImageError, match=cause):
        open_image(series(tmp_path, voxels(), **options))
    assert is_dicom_series(tmp_path)


def test_a_copy_that_differs_is_a_duplicate(tmp_path):
    whole = (series(tmp_path, voxels()) / "IM2").read_bytes()
    (tmp_path / "other").write_bytes(whole[:-2] + b"\1\1")
    with pytest.raises(ImageError, match="duplicate"):
        open_image(tmp_path)


def test_rounded_positions_are_even(tmp_path):
    folder = series(tmp_path, voxels((9, 4, 4)), heights=(np.arange(9) * 0.625).round(1))
    assert read_spacing(folder) == (0.625, 0.8, 0.8)


def test_repeated_positions_are_time_points(tmp_path):
    values = voxels((6, 9, 11))
    folder = series(tmp_path, values, heights=[0, 2, 4] * 2)
    np.testing.assert_array_equal(open_image(folder, time=1).pixels, values[3:])
    with pytest.raises(ImageError, match=r"time \(2\), slice \(3\)"):
        open_image(folder)


@pytest.mark.parametrize("length", [0, 140, 400, -30])
def test_a_damaged_last_slice_is_not_passed_over(tmp_path, length):
    folder = series(tmp_path, voxels())
    last = max(folder.iterdir(), key=lambda path: pydicom.dcmread(path).InstanceNumber)
    last.with_suffix(".dcm").write_bytes(last.read_bytes()[:length])
    last.unlink()
    with pytest.raises(ImageError, match=f"{last.name}.dcm: .*damaged"):
        open_image(folder)


def test_separate_pictures_are_no_series(tmp_path):
    for k, plane in enumerate(voxels()):
        write(picture(plane, InstanceNumber=k), tmp_path / "views" / f"{k}.dcm")
    series(tmp_path / "patients", voxels(), SeriesInstanceUID=lambda k: f"1.2.{k}")
    assert not is_dicom_series(tmp_path / "views")
    assert not is_dicom_series(tmp_path / "patients")
    with pytest.raises(ImageError, match="pictures, not slices"):
        open_image(tmp_path / "views")


@pytest.mark.parametrize("cosines", [AXIAL, SAGITTAL, CORONAL])
def test_one_slice_stays_as_a_viewer_shows_it(tmp_path, cosines):
    values = voxels()[:1]
    path = series(tmp_path / "a", values, cosines, WindowCenter=5, WindowWidth=9) / "IM0"
    converted = save(sitk.DICOMOrient(sitk.ReadImage(path), "RAS"), tmp_path / "a.nii")
    for image in map(open_image, (path, converted)):
        np.testing.assert_array_equal(image.pixels, values[0])
        assert image.spacing == SPACING[1:]


def test_white_is_zero_palettes_and_tables(tmp_path):
    values = voxels((9, 11), np.uint8)
    path = write(picture(values.astype("u2"), "MONOCHROME1", 10), tmp_path / "a")
    np.testing.assert_array_equal(open_image(path).pixels, 1023 - values.astype(int))

    table = voxels((3, 256), np.uint16) * 30
    dataset = picture(values, "PALETTE COLOR")
    for name, entries in zip(("Red", "Green", "Blue"), table, strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", entries.tobytes())
    np.testing.assert_array_equal(open_image(write(dataset, path)).pixels, table.T[values])

    lookup = item()
    lookup.add_new("LUTDescriptor", "US", [256, 0, 16])
    lookup.add_new("LUTData", "OW", table[0].tobytes())
    write(picture(values, ModalityLUTSequence=[lookup]), path)
    np.testing.assert_array_equal(open_image(path).pixels, table[0][values])


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
        None,
    ],
)
@pytest.mark.parametrize("kind", ["signed", "bytes", "colour"])
def test_compressions(tmp_path, syntax, kind):
    values = {"signed": voxels((3, 33, 35)) - 900, "bytes": voxels((3, 33, 35), "u1")}.get(kind)
    values = voxels((3, 33, 35, 3), "u1") if values is None else values
    dataset = picture(values, "RGB" if kind == "colour" else "MONOCHROME2")
    unsigned = values.view(f"u{values.itemsize}")
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    elif syntax and syntax.is_compressed:
        same = {"colorspace": "RGB", "outcolorspace": "RGB"} if kind == "colour" else {}
        encode = {
            uid.JPEGLosslessSV1: lambda k: imagecodecs.jpeg8_encode(
                unsigned[k], lossless=True, bitspersample=8 * values.itemsize, **same
            ),
            uid.JPEGLSLossless: lambda k: imagecodecs.jpegls_encode(unsigned[k]),
            uid.JPEG2000Lossless: lambda k: imagecodecs.jpeg2k_encode(values[k], codecformat="j2k"),
        }[syntax]
        dataset.PixelData = encapsulate([bytes(encode(k)) for k in range(3)], has_bot=False)
        dataset["PixelData"].VR = "OB"
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        write(dataset, tmp_path / "a")
    else:  # no preamble and no file header
        del dataset.file_meta
        dataset.save_as(tmp_path / "a", implicit_vr=True)
    np.testing.assert_array_equal(open_image(tmp_path / "a").pixels, values, strict=True)
    if syntax != uid.DeflatedExplicitVRLittleEndian:
        (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-100])
        with pytest.raises(ImageError, match="damaged or truncated"):
            open_image(tmp_path / "a")


def test_enhanced_frames_are_sorted_and_rescaled(tmp_path):
    values, order = voxels(), [3, 0, 5, 1, 4, 2]
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.8, 0.8])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
        PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1000)],
    )
    own = [item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 2.5 * k])]) for k in order]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    path = write(picture(values[order], kind=uid.EnhancedCTImageStorage, **groups), tmp_path / "a")
    image = open_image(path)
    np.testing.assert_array_equal(image.pixels, values - 1000, strict=True)
    assert image.spacing == SPACING


def test_a_film_is_no_volume(tmp_path):
    values = voxels((4, 16, 16, 3), np.uint8)
    path = write(picture(values, "YBR_FULL", FrameIncrementPointer=0x00181063), tmp_path / "a")
    with pytest.raises(ImageError, match="--time"):
        open_image(path)
    expected = array_of(sitk.ReadImage(path))[2]
    np.testing.assert_allclose(open_image(path, time=2).pixels, expected.astype(int), atol=1)


@pytest.mark.parametrize(
    "tags",
    [
        {"EchoTime": lambda k: 5 + k // 4, "InstanceNumber": lambda k: k % 4},
        {"ImageType": lambda k: ["ORIGINAL", "MP"[k // 4]], "InstanceNumber": lambda k: k % 4},
        {"AcquisitionNumber": lambda k: k // 4, "InstanceNumber": lambda k: k % 4},
        {"DiffusionBValue": lambda k: 800.0 * (k // 4), "InstanceNumber": lambda k: k * 5 % 7},
        {"TriggerTime": lambda k: 40 * (k // 4), "InstanceNumber": lambda k: k * 5 % 7},
        {"FrameReferenceTime": lambda k: 9 * (k // 4), "InstanceNumber": lambda k: 8 - k},
    ],
)
def test_volumes_are_not_mixed_where_instance_numbers_repeat_or_are_shuffled(tmp_path, tags):
    folder = series(tmp_path, values := voxels((8, 9, 11)), heights=[0, 2, 4, 6] * 2, **tags)
    np.testing.assert_array_equal(open_image(folder, time=1).pixels, values[4:])


def test_volumes_that_cannot_be_told_apart_are_refused(tmp_path):
    folder = series(tmp_path, voxels(), heights=[0, 2, 4] * 2, InstanceNumber=lambda k: k % 3)
    with pytest.raises(ImageError, match="cannot be sorted into volumes"):
        open_image(folder, time=0)


@pytest.mark.parametrize("cosines", [AXIAL, (0, 1, 0, 1, 0, 0)])
def test_padding_round_the_field_of_view_is_not_measured(tmp_path, cosines):
    values = voxels((6, 11, 11))
    inside = np.hypot(*np.indices((11, 11)) - 5) < 5
    values[:, ~inside] = values[:, 5, 5] = -2000
    series(tmp_path, values, cosines, RescaleSlope=1, RescaleIntercept=-1024)
    for path in tmp_path.iterdir():
        (dataset := pydicom.dcmread(path)).add_new("PixelPaddingValue", "SS", -2000)
        dataset.save_as(path)
    image = open_image(tmp_path)
    np.testing.assert_array_equal(image.region, [inside] * 6)
    np.testing.assert_array_equal(open_image(path).region, inside)
    assert image.pixels.min() == -3024
    assert dispersion_entropy(image) == dispersion_entropy(Image(image.pixels, region=[inside] * 6))


@pytest.mark.parametrize("gap", [4, -4])
def test_a_spect_volume_is_placed_by_its_detector(tmp_path, gap):
    detector = item(ImagePositionPatient=[1, 2, 30], ImageOrientationPatient=list(AXIAL))
    tags = {"PixelSpacing": [4, 4], "SpacingBetweenSlices": gap, "Modality": "NM"}
    tags |= {"FrameIncrementPointer": 0x00540080, "DetectorInformationSequence": [detector]}
    path = write(picture(voxels(), kind=uid.NuclearMedicineImageStorage, **tags), tmp_path / "a")
    image = open_image(path)
    np.testing.assert_array_equal(image.pixels, voxels()[:: gap // 4])
    np.testing.assert_array_equal(image.placement.affine[:3, 3], [1, 2, min(30, 30 + 5 * gap)])


def test_spacings_of_projections_and_ultrasound(tmp_path):
    def spacing(**tags):
        return read_spacing(write(picture(voxels()[0], **tags), tmp_path / "a"))

    def region(kind=1, down=0.02, right=10):
        units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
        steps = {"PhysicalDeltaX": 0.01, "PhysicalDeltaY": down}
        return item(RegionSpatialFormat=kind, RegionLocationMaxX1=right, **units, **steps)

    assert spacing(ImagerPixelSpacing=[0.2, 0.1]) == (0.2, 0.1)
    assert spacing(ImagerPixelSpacing=[0.2, 0.1], PixelSpacing=[0.18, 0.09]) == (0.18, 0.09)
    assert spacing(SequenceOfUltrasoundRegions=[region(), region(3, 7), region()]) == (0.2, 0.1)
    assert spacing(SequenceOfUltrasoundRegions=[region(), region(down=0.03)]) is None
    assert spacing(SequenceOfUltrasoundRegions=[region(right=21)]) is None  # it was shrunk since


def test_tiles_and_mosaics_are_not_taken_for_slices_or_pictures(tmp_path):
    tiles = picture(voxels(), kind=uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage)
    tiles.TotalPixelMatrixColumns = 33
    with pytest.raises(ImageError, match="its frames are tiles"):
        open_image(write(tiles, tmp_path / "a"))
    unnamed = picture(voxels()[0], ImageType=["DERIVED", "PRIMARY"])
    unnamed.private_block(0x19, "SIEMENS MR HEADER", create=True).add_new(0x0A, "US", 4)
    united = picture(voxels()[0], ImageType=["ORIGINAL", "PRIMARY", "M"])
    united.private_block(0x65, "Image Private Header", create=True).add_new(0x50, "DS", "4")
    for dataset in (
        unnamed,
        united,
        picture(voxels()[0], ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"]),
    ):
        with pytest.raises(ImageError, match="mosaic"):
            open_image(write(dataset, tmp_path / "a"))
