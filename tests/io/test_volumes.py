import gzip
import tracemalloc

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from entrotex.errors import ImageError
from entrotex.io import open_image, open_mask, read_spacing
from scan_files import SPACING, itk, save, voxels

SUFFIXES = ["nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "mhd"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("compress", [False, True])
def test_every_format_and_orientation_gives_one_image(tmp_path, suffix, compress):
    values, places = voxels(), []
    for code in ("LPS", "RAS", "SAR", "PIL"):
        path = save(sitk.DICOMOrient(itk(values), code), tmp_path / f"{code}.{suffix}", compress)
        image = open_image(path)
        np.testing.assert_array_equal(image.pixels, values, strict=True)
        assert image.spacing == read_spacing(path) == SPACING
        assert image.pixels.flags.c_contiguous
        places.append(image.placement.affine)
    np.testing.assert_allclose(places, [places[0]] * 4, atol=1e-5)


@pytest.mark.parametrize("suffix", ["nii", "nrrd", "mha"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_whole_numbers_come_in_16_bits(tmp_path, suffix, dtype):
    values = voxels(dtype=dtype)
    pixels = open_image(save(itk(values), tmp_path / f"a.{suffix}")).pixels
    np.testing.assert_array_equal(pixels, values)
    assert pixels.dtype == (dtype if dtype[1] in "12" else np.int16)


@pytest.mark.parametrize(
    ("last", "dtype"),
    [(70000, "i4"), (0.5, "f4"), (np.nan, "f4"), (0.1, "f8"), (2.0**40 + 1, "f8")],
)
def test_a_late_value_widens_the_type_and_loses_nothing(tmp_path, last, dtype):
    values = voxels(dtype=float)
    values[-1, -1, -1] = last
    pixels = open_image(save(sitk.DICOMOrient(itk(values), "SAR"), tmp_path / "a.nrrd")).pixels
    np.testing.assert_array_equal(pixels, values)
    assert pixels.dtype == dtype


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
def test_time_channels_colour_and_pictures(tmp_path, suffix):
    path, values = tmp_path / f"a.{suffix}", voxels((4, 6, 9, 11))
    save(sitk.JoinSeries([itk(v) for v in values]), path, True)
    np.testing.assert_array_equal(open_image(path, time=2).pixels, values[2])
    assert read_spacing(path) == SPACING
    with pytest.raises(ImageError, match=r"time \(4\), slice \(6\).*--time"):
        open_image(path)
    with pytest.raises(ImageError, match="no time point 4"):
        open_image(path, time=4)

    save(itk(np.moveaxis(values, 0, -1)), path)
    np.testing.assert_array_equal(open_image(path, channel=3).pixels, values[3])

    image = open_image(save(itk(values[0, 0], (0.5, 0.25)), path))
    np.testing.assert_array_equal(image.pixels, values[0, 0])
    assert image.spacing == (0.5, 0.25)


def test_colour_volumes(tmp_path):
    values = voxels((6, 9, 11, 3), np.uint8)
    image = open_image(path := save(itk(values), tmp_path / "a.mha"))
    assert image.channel_axis == -1
    np.testing.assert_array_equal(image.pixels, values)
    np.testing.assert_array_equal(open_image(path, channel=1).pixels, values[..., 1])
    records = values.view([(name, "u1") for name in "RGB"])[..., 0].T
    nibabel.Nifti1Image(records, np.diag([-1, -1, 1, 1])).to_filename(tmp_path / "a.nii")
    np.testing.assert_array_equal(open_image(tmp_path / "a.nii").pixels, values)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_rescale_units_and_byte_order(tmp_path, kind):
    values = voxels()
    scan = kind(values.T, np.diag([-5, -5, 20, 1]), kind.header_class(endianness=">"), dtype="i2")
    scan.header.set_slope_inter(2, -1024)
    scan.header.set_xyzt_units("micron")
    (tmp_path / "no suffix").write_bytes(gzip.compress(scan.to_bytes()))
    image = open_image(tmp_path / "no suffix")
    np.testing.assert_array_equal(image.pixels, values * 2 - 1024, strict=True)
    assert image.spacing == (0.02, 0.005, 0.005)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_nrrd_encodings_and_spaces(tmp_path, encoding):
    values = voxels()
    header = {"encoding": encoding, "space": "RAS", "space directions": np.diag([1, 1, 3])}
    nrrd.write(str(tmp_path / "a.nrrd"), values.astype(">i2"), header, index_order="C")
    np.testing.assert_array_equal(open_image(tmp_path / "a.nrrd").pixels, values[:, ::-1, ::-1])
    nrrd.write(str(tmp_path / "b.nrrd"), values, {"spacings": [1, 2, 3]}, index_order="C")
    image = open_image(tmp_path / "b.nrrd")
    assert (image.spacing, image.placement) == ((3, 2, 1), None)


def test_refusals(tmp_path):
    sheared = np.eye(4)
    sheared[1, 2] = 0.3
    nibabel.Nifti1Image(voxels(), sheared).to_filename(tmp_path / "tilted.nii")
    nibabel.Nifti1Image(voxels(dtype=np.complex64), np.eye(4)).to_filename(tmp_path / "complex.nii")
    save(itk(voxels()), tmp_path / "alone.mhd").with_suffix(".raw").unlink()
    text = save(itk(voxels()), tmp_path / "huge.mha").read_bytes()
    (tmp_path / "huge.mha").write_bytes(text.replace(b"11 9 6", b"4000 4000 4000"))
    (tmp_path / "short.mha").write_bytes(text[:-1])
    packed = bytearray(save(itk(voxels()), tmp_path / "sum.nii.gz").read_bytes())
    packed[-6] ^= 1
    (tmp_path / "sum.nii.gz").write_bytes(packed)
    for name, cause in {
        "tilted.nii": "tilted by 16.7°",
        "complex.nii": "not real numbers",
        "alone.mhd": "alone.raw, is missing",
        "huge.mha": "over the limit",
        "short.mha": "truncated",
        "sum.nii.gz": "damaged",
    }.items():
        with pytest.raises(ImageError, match=f"{name}: .*{cause}"):
            open_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
def test_a_scan_and_its_mask_take_under_twice_its_size(tmp_path, suffix):
    values = np.zeros((100, 128, 128), np.int16)
    values[5:-5, 5:-5, 5:-5] = 1
    path = save(sitk.DICOMOrient(itk(values), "RAS"), tmp_path / f"a.{suffix}", True)
    open_image(path)
    tracemalloc.start()
    region = open_mask(path, image := open_image(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * image.pixels.nbytes
    np.testing.assert_array_equal(region, values)


@pytest.mark.parametrize("suffix", ["nhdr", "mhd"])
def test_a_header_reads_no_file_outside_its_folder(tmp_path, suffix):
    (folder := tmp_path / "scan" / "data").mkdir(parents=True)
    text = save(itk(voxels()), tmp_path / f"a.{suffix}").read_text()
    path, raw = folder.parent / f"a.{suffix}", tmp_path / "a.raw"
    for name in ("../a.raw", "data/../../a.raw", str(raw)):
        path.write_text(text.replace("a.raw", name))
        with pytest.raises(ImageError, match="outside its folder"):
            open_image(path)
    raw.rename(folder / "a.raw")
    for name in ("./data/a.raw", str(folder / "a.raw")):
        path.write_text(text.replace("a.raw", name))
        np.testing.assert_array_equal(open_image(path).pixels, voxels())


def test_nrrd_units_belong_to_their_axes(tmp_path):
    def spacing(values, **header):
        nrrd.write(str(tmp_path / "a.nrrd"), values, header)
        return read_spacing(tmp_path / "a.nrrd")

    film = {"spacings": [1, 2, 3, 9], "kinds": ["domain"] * 3 + ["time"]}
    assert spacing(voxels((4,) * 4), units=["um"] * 3 + ["s"], **film) == (0.003, 0.002, 0.001)
    assert spacing(voxels(), spacings=[1, 2, 3], units=["um", "um", "mm"]) == (3, 0.002, 0.001)
    assert spacing(voxels(), spacings=[1, 1, 1], units=["pixel"] * 3) is None
    placed = {"space dimension": 3, "space directions": np.diag([1, 1, 3])}
    assert spacing(voxels(), **placed, **{"space units": ["cm"] * 3}) == (30, 10, 10)
    assert spacing(voxels(), **placed, **{"space units": ["pixel"] * 3}) is None


def test_either_file_of_a_nifti_pair_opens_it(tmp_path):
    save(itk(voxels()), tmp_path / "a.hdr")
    np.testing.assert_array_equal(open_image(tmp_path / "a.img").pixels, voxels())
