import numpy as np
import PIL.Image
import pytest
import tifffile

from entrotex import read_image
from entrotex.errors import ImageError
from entrotex.io import list_regions, open_image, open_mask, read_spacing
from scan_files import voxels

VALUES = voxels(dtype=np.uint16)


def slices(folder, values, name="rec_{}.png", first=8):
    folder.mkdir(exist_ok=True)
    for k, plane in enumerate(values, first):
        PIL.Image.fromarray(plane).save(folder / name.format(k))
    return folder


def by_pillow(path, values=VALUES):
    first, *others = map(PIL.Image.fromarray, values)
    first.save(path, save_all=True, append_images=others, dpi=(300, 300), compression="tiff_lzw")


def page_by_page(path):
    with tifffile.TiffWriter(path) as tiff:
        for plane in VALUES:
            tiff.write(plane)
        tiff.write(VALUES[0, ::2, ::2], subfiletype=1)


@pytest.mark.parametrize(
    "write",
    [
        by_pillow,
        page_by_page,
        lambda path: tifffile.imwrite(path, VALUES, compression="zlib", byteorder=">"),
        lambda path: tifffile.imwrite(path, VALUES, metadata=None, bigtiff=True),
        lambda path: tifffile.imwrite(path, VALUES, truncate=True),
        lambda path: tifffile.imwrite(path, VALUES, volumetric=True, tile=(2, 16, 16)),
        lambda path: tifffile.imwrite(
            path, VALUES, imagej=True, truncate=True, metadata={"axes": "ZYX"}
        ),
    ],
)
def test_plain_stacks(tmp_path, write):
    write(path := tmp_path / "a.tif")
    image = open_image(path)
    np.testing.assert_array_equal(image.pixels, VALUES, strict=True)
    assert image.spacing is image.placement is read_spacing(path) is None
    with pytest.raises(ImageError, match="open_image"):
        read_image(path)
    whole = path.read_bytes()
    for length in (len(whole) // 3, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(ImageError, match=r"a\.tif"):
            open_image(path)


IMAGEJ = {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron", "spacing": 3}}
OME = {"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3}}


@pytest.mark.parametrize("options", [IMAGEJ, IMAGEJ | {"truncate": True}, OME])
def test_hyperstacks(tmp_path, options):
    values, path = voxels((2, 5, 3, 9, 11), np.uint16), tmp_path / "a.tif"
    metadata = options["metadata"] | {"axes": "TZCYX"}
    tifffile.imwrite(path, values, photometric="minisblack", **options | {"metadata": metadata})
    image = open_image(path, channel=2, time=1)
    np.testing.assert_array_equal(image.pixels, values[1, :, 2])
    assert image.spacing == read_spacing(path) == (0.003, 0.00025, 0.0005)
    with pytest.raises(ImageError, match=r"time \(2\), channel \(3\), slice \(5\).* --channel,"):
        open_image(path, time=0)
    tifffile.imwrite(path, values[0, 0, 0], **options)
    assert open_image(path).spacing == read_spacing(path) == (0.00025, 0.0005)


def test_samples_are_colours_or_channels(tmp_path):
    values, path = voxels((5, 9, 11, 4), np.uint8), tmp_path / "a.tif"
    for options in ({}, {"imagej": True, "metadata": {"axes": "ZYXS"}}):
        tifffile.imwrite(path, values[..., :3], photometric="rgb", **options)
        np.testing.assert_array_equal(open_image(path).pixels, values[..., :3])
    for stack in (values, values[0]):
        tifffile.imwrite(path, stack, photometric="minisblack", extrasamples=[0] * 3)
        np.testing.assert_array_equal(open_image(path, channel=3).pixels, stack[..., 3])


def test_imagej_signed_numbers(tmp_path):
    notes = {"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(tmp_path / "a.tif", VALUES + 32000, imagej=True, metadata=notes)
    np.testing.assert_array_equal(open_image(tmp_path / "a.tif").pixels, VALUES - 768.0)


def test_what_is_not_one_stack_is_refused(tmp_path):
    by_pillow(tmp_path / "a.tif", [VALUES[0], VALUES[0, 1:]])
    with pytest.raises(ImageError, match="differ in size"):
        open_image(tmp_path / "a.tif")
    with tifffile.TiffWriter(tmp_path / "b.tif", ome=True) as tiff:
        tiff.write(VALUES)
        tiff.write(VALUES)
    with pytest.raises(ImageError, match="2 series"):
        open_image(tmp_path / "b.tif")


def test_numbered_slices(tmp_path):
    folder = slices(tmp_path, VALUES, "s1_rec_{}_c2.png")
    PIL.Image.new("L", (3, 3)).save(folder / "s1_rec_spr.bmp")
    (folder / "s1_rec.log").write_text("log")
    np.testing.assert_array_equal(open_image(folder).pixels, VALUES, strict=True)
    slices(folder, voxels((1, 9, 11), np.uint8), "s1_rec_{}_c2.png", 10)
    with pytest.raises(ImageError, match=r"s1_rec_10_c2\.png: it differs"):
        open_image(folder)
    (folder / "s1_rec_10_c2.png").unlink()
    with pytest.raises(ImageError, match=r"missing: s1_rec_11_c2\.png follows s1_rec_9"):
        open_image(folder)
    with pytest.raises(ImageError, match="several runs"):
        open_image(slices(folder, VALUES, "s1_rec_{}_c3.png"))


def test_stacks_as_masks(tmp_path):
    labels = np.zeros(VALUES.shape, np.uint8)
    labels[1, 2:5, 2:5], labels[3, 4:8, 1:6] = 1, 2
    image = open_image(slices(tmp_path / "image", VALUES))
    table = np.tile(np.arange(256, dtype=np.uint16)[::-1] * 256, (3, 1))
    tifffile.imwrite(tmp_path / "palette.tif", labels, colormap=table)
    for mask in (slices(tmp_path / "mask", labels), tmp_path / "palette.tif"):
        assert list_regions(mask) == [1, 2]
        np.testing.assert_array_equal(open_mask(mask, image, 2), labels == 2)
        with pytest.raises(ImageError, match="several labels"):
            open_mask(mask, image)
    tifffile.imwrite(tmp_path / "bits.tif", labels > 0)
    np.testing.assert_array_equal(open_mask(tmp_path / "bits.tif", image), labels > 0)


def test_wavelengths_are_channels_not_slices(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", VALUES, metadata={"axes": "EYX"})
    np.testing.assert_array_equal(open_image(tmp_path / "a.ome.tif", channel=4).pixels, VALUES[4])


@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_ome_channels_in_files_of_their_own(tmp_path, tile):
    def write(second):
        places = "".join(
            f'<TiffData FirstC="{k}" IFD="0"><UUID FileName="{name}">urn:uuid:{k}</UUID></TiffData>'
            for k, name in enumerate(["a.tif", second])
        )
        sizes = 'SizeX="11" SizeY="9" SizeC="2" SizeZ="1" SizeT="1" DimensionOrder="XYCZT"'
        text = f'<OME UUID="urn:uuid:0"><Image><Pixels {sizes}>{places}</Pixels></Image></OME>'
        for name, plane in zip(["a.tif", second], VALUES, strict=False):
            tifffile.imwrite(folder / name, plane, description=text, metadata=None, tile=tile)
        return folder / "a.tif"

    (folder := tmp_path / "scan").mkdir()
    np.testing.assert_array_equal(open_image(write("b.tif"), channel=1).pixels, VALUES[1])
    (folder / "b.tif").unlink()
    with pytest.raises(ImageError, match="missing file"):
        open_image(folder / "a.tif", channel=1)
    with pytest.raises(ImageError, match="outside its folder"):
        open_image(write("../b.tif"), channel=1)


def test_ome_pages_whose_axes_are_in_a_companion_are_not_taken_for_slices(tmp_path):
    text = '<OME><BinaryOnly MetadataFile="a.companion.ome"/></OME>'
    tifffile.imwrite(tmp_path / "a.ome.tif", VALUES, description=text, metadata=None)
    with pytest.raises(ImageError, match="described in another file"):
        open_image(tmp_path / "a.ome.tif")
