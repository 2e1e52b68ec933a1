"""DICOM objects other than plain images, and headers that bend the standard."""

import numpy as np
import pytest
from pydicom import uid

import entrotex as et
from entrotex.errors import ImageError
from scan_files import AXIAL, dicom, item, picture, series, voxels, write


def dose(path, heights=(0, 2.5, 5, 7.5, 10, 12.5)):
    dataset = picture(voxels(dtype=np.uint16), kind=uid.RTDoseStorage, SeriesInstanceUID="1.2.3.5")
    dataset.update(item(Modality="RTDOSE", DoseGridScaling="0.001", PixelSpacing=[2, 2]))
    dataset.update(item(ImagePositionPatient=[1, 2, 40], ImageOrientationPatient=list(AXIAL)))
    dataset.update(item(FrameIncrementPointer=0x3004000C, GridFrameOffsetVector=list(heights)))
    return write(dataset, path)


@pytest.mark.parametrize("first", [0, 40])
def test_a_dose_is_in_gray_on_its_grid(tmp_path, first):
    image = et.open_image(dose(tmp_path / "a.dcm", first + 2.5 * np.arange(6)))
    np.testing.assert_allclose(image.pixels, voxels() / 1000, rtol=1e-12)
    assert image.spacing == (2.5, 2, 2)
    np.testing.assert_array_equal(image.placement.affine[:3, 3], [1, 2, 40])


def test_a_dose_counts_in_a_folder_only_if_no_scan_does(tmp_path):
    (patient := tmp_path / "patient").mkdir()
    path = dose(patient / "dose" / "a.dcm")
    assert et.extract(patient, "intensity").path.tolist() == [str(path)]
    dose(series(patient / "ct", voxels()) / "dose.dcm")
    assert et.extract(patient, "intensity").path.tolist() == [str(patient / "ct")]
    assert "1 RT Dose file(s)" in et.extract(patient, "intensity", out=tmp_path / "a.csv").notes[0]
    np.testing.assert_array_equal(et.open_image(patient / "ct").pixels, voxels())


@pytest.mark.parametrize("kind", ["1.3.46.670589.11.0.0.12.2", uid.RawDataStorage])
def test_a_file_with_rows_but_no_pixels_is_no_slice(tmp_path, kind):
    write(dicom(kind, Rows=9, Columns=11), series(tmp_path / "mr", voxels()) / "XX_0016")
    np.testing.assert_array_equal(et.open_image(tmp_path / "mr").pixels, voxels())


@pytest.mark.parametrize("tables", [[], [item(LUTExplanation="")]])
def test_an_empty_modality_lut_is_none(tmp_path, tables):
    dataset = picture(voxels()[0], ModalityLUTSequence=tables, RescaleSlope=1, RescaleIntercept=-5)
    pixels = et.open_image(write(dataset, tmp_path / "a")).pixels
    np.testing.assert_array_equal(pixels, voxels()[0] - 5)


def test_decimal_commas_are_read_and_other_text_is_named(tmp_path):
    folder = series(tmp_path / "ct", voxels(), RescaleSlope="0.5", RescaleIntercept="-0.25")
    clean = et.open_image(folder)
    for file in folder.iterdir():
        data = file.read_bytes()
        for number in (b"0.8", b"0.5", b"-0.25", b"13.5", b".000000", b".500000"):
            data = data.replace(number, number.replace(b".", b","))
        file.write_bytes(data)
    image = et.open_image(folder)
    np.testing.assert_array_equal(image.pixels, clean.pixels)
    np.testing.assert_array_equal(image.placement.affine, clean.placement.affine)
    file.write_bytes(data.replace(b"0,8", b"0;8"))
    with pytest.raises(ImageError, match="PixelSpacing is damaged"):
        et.open_image(file)


@pytest.mark.parametrize("told_by", ["gradient", "dimension"])
def test_shuffled_frames_of_an_enhanced_file_form_whole_volumes(tmp_path, told_by):
    volumes = voxels((3, 4, 5, 6))
    frames = np.random.default_rng(0).permutation(list(np.ndindex(3, 4))).tolist()

    def groups(volume, k):
        own = item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 2 * k])])
        if told_by == "dimension":
            own.FrameContentSequence = [item(DimensionIndexValues=[1, k + 1, volume + 1])]
        else:
            gradient = item(DiffusionGradientOrientation=np.eye(3)[2 - volume].tolist())
            own.MRDiffusionSequence = [item(DiffusionGradientDirectionSequence=[gradient])]
        return own

    dataset = picture(np.stack([volumes[v, k] for v, k in frames]), kind=uid.EnhancedMRImageStorage)
    dataset.PerFrameFunctionalGroupsSequence = [groups(*frame) for frame in frames]
    dataset.update(item(ImageOrientationPatient=list(AXIAL), PixelSpacing=[1, 1]))
    path = write(dataset, tmp_path / "a")
    np.testing.assert_array_equal([et.open_image(path, time=t).pixels for t in range(3)], volumes)
