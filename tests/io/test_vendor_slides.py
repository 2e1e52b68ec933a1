import pickle
import sys

import numpy as np
import pytest
import tifffile
from openslide import OpenSlide
from PIL import Image
from pydicom import uid

import entrotex as et
from entrotex.errors import ImageError
from entrotex.io.vendor_slides import open_vendor_slide
from scan_files import item, picture, write
from slide_files import annotate, damage, section, write_slide

PIXELS = section()


def dicom_slide(folder, series="1.2.3.1"):
    """Write two levels, in tiles of 64 pixels."""
    for zoom in (1, 4):
        level = PIXELS[::zoom, ::zoom]
        rows, columns = level.shape[:2]
        tiles = level.reshape(rows // 64, 64, -1, 64, 3).swapaxes(1, 2).reshape(-1, 64, 64, 3)
        dataset = picture(tiles, "RGB", kind=uid.VLWholeSlideMicroscopyImageStorage)
        dataset.update(item(SeriesInstanceUID=series, SOPInstanceUID=f"{series}.{zoom}"))
        dataset.update(item(TotalPixelMatrixRows=rows, TotalPixelMatrixColumns=columns))
        dataset.ImageType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
        dataset.DimensionOrganizationType = "TILED_FULL"
        measures = item(PixelSpacing=[0.0005 * zoom] * 2)
        dataset.SharedFunctionalGroupsSequence = [item(PixelMeasuresSequence=[measures])]
        path = write(dataset, folder / f"{series}-{zoom}.dcm")
    return path


def test_a_dicom_slide_opens_from_any_of_its_files_or_their_folder(tmp_path):
    for path in (dicom_slide(tmp_path), tmp_path):
        slide = pickle.loads(pickle.dumps(et.open_image(path)))
        assert (slide.shape, slide.spacing) == ((512, 768), (0.0005, 0.0005))
        np.testing.assert_array_equal(slide.part((70, 9), (99, 80)), PIXELS[70:169, 9:89])
        coarse = slide.at(0.002).part((5, 7), (99, 80))
        np.testing.assert_array_equal(coarse, PIXELS[::4, ::4][5:104, 7:87])
    np.testing.assert_array_equal(et.open_image(path, channel=1), PIXELS[..., 1])


def test_a_folder_gives_each_dicom_slide_once(tmp_path):
    dicom_slide(tmp_path)
    dicom_slide(tmp_path, "1.2.3.6")
    assert len(et.extract(tmp_path, "intensity")) == 2
    with pytest.raises(ImageError, match="2 series"):
        et.open_image(tmp_path)


def test_tiles_equal_those_of_the_same_slide_as_tiff(tmp_path):
    paths = dicom_slide(tmp_path / "dicom"), write_slide(tmp_path / "a.svs", PIXELS, "aperio")
    options = {"tile": 64, "masks": [annotate(tmp_path / "a.geojson")]}
    tables = [et.extract([path], "dispersion_entropy", **options) for path in paths]
    assert len(tables[0]) == 32
    assert tables[0].drop(columns="path").equals(tables[1].drop(columns="path"))


def test_a_level_of_no_whole_factor_is_never_interpolated(tmp_path):
    path = write_slide(tmp_path / "a.svs", PIXELS[:510, :767], "aperio")
    with OpenSlide(path) as peer:
        assert not peer.level_downsamples[1].is_integer()
    pixels, _, _ = open_vendor_slide(path, None, None).levels[1].read((33, 51), (40, 60))
    np.testing.assert_array_equal(pixels, et.open_image(path).levels[1].read((33, 51), (40, 60))[0])


def test_damage_costs_only_the_square_that_holds_it(tmp_path):
    damage(path := write_slide(tmp_path / "a.svs", PIXELS, "aperio"), tile=5)
    image, damaged = open_vendor_slide(path, None, None).read((0, 0), (512, 768))
    assert damaged == ["row 0 col 256 of level 0"]
    assert image.region_size == 512 * 768 - 256 * 256
    np.testing.assert_array_equal(image.pixels[image.region], PIXELS[image.region])


def test_the_preview_in_a_mirax_file_does_not_pass_for_the_slide(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.mrxs", "JPEG")
    with pytest.raises(ImageError, match="lacks the files that belong beside it"):
        et.open_image(tmp_path / "a.mrxs")


def test_without_openslide_the_error_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openslide", None)
    (tmp_path / "a.ndpi").write_bytes(b"II*\0")
    for source in (tmp_path, dicom_slide(tmp_path / ".hidden")):
        with pytest.raises(et.EntrotexError, match=r'pip install "\.\[slides\]"'):
            et.extract(source, "intensity", tile=64)


def test_a_leica_slide_starts_where_its_scan_does_and_cannot_crash_the_process(tmp_path):
    xml = """<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
    <collection sizeX="1024000" sizeY="512000"><image>
    <pixels sizeX="768" sizeY="512"><dimension sizeX="768" sizeY="512" r="0" ifd="0"/>
    <dimension sizeX="192" sizeY="128" r="1" ifd="1"/></pixels>
    <view sizeX="384000" sizeY="256000" offsetX="64000" offsetY="32000"/><scanSettings>
    <objectiveSettings><objective>20</objective></objectiveSettings>
    <illuminationSettings><illuminationSource>brightfield</illuminationSource>
    </illuminationSettings></scanSettings></image></collection></scn>"""
    options = {"tile": (64, 64), "metadata": None, "resolutionunit": "centimeter"}
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:  # told by its content
        tiff.write(PIXELS, description=xml, resolution=(20000, 20000), **options)
        tiff.write(PIXELS[::4, ::4], **options)
    slide = et.open_image(path)
    assert slide.spacing == (0.0005, 0.0005)
    np.testing.assert_array_equal(slide.pixels, PIXELS)
    np.testing.assert_array_equal(slide.at(0.002).pixels, PIXELS[::4, ::4])
    path.write_bytes(path.read_bytes().replace(b"objective>", b"objectivo>"))
    with pytest.raises(ImageError, match="OpenSlide"):
        et.open_image(path)
