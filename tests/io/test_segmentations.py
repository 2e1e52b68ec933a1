import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from skimage.measure import points_in_poly

from entrotex.errors import ImageError
from entrotex.images.image import Image
from entrotex.images.resampling import resample
from entrotex.io import is_image_file, list_regions, open_image, open_mask
from scan_files import ORIGIN, SPACING, item, itk, rectangle, rtstruct, save, seg, series, voxels

SHAPE = (8, 13, 15)  # frames of one bit a pixel do not fill whole bytes
LAYERS = np.zeros((*SHAPE, 2), np.uint8)
LAYERS[[1, 2, 6], 2:8, 4:10, 0], LAYERS[2:4, 6:12, 1:6, 1] = 1, 1
FIRST, SECOND = np.moveaxis(LAYERS == 1, -1, 0)


@pytest.fixture
def image(tmp_path):
    return open_image(series(tmp_path / "ct", voxels(SHAPE)))


def check_structures(path, image):
    assert list_regions(path) == ["Tumour", "Lymph node"]
    assert not is_image_file(path)
    for label, inside in {"Tumour": FIRST, "lymph NODE": SECOND, 2: SECOND, "1": FIRST}.items():
        np.testing.assert_array_equal(open_mask(path, image, label), inside)
    np.testing.assert_array_equal(open_mask(path, image, "any"), FIRST | SECOND)
    for label in (None, "Liver"):
        with pytest.raises(ImageError, match="1 'Tumour', 2 'Lymph node'"):
            open_mask(path, image, label)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL"])
def test_dicom_seg(tmp_path, image, kind):
    values = LAYERS if kind == "BINARY" else np.where(LAYERS, 0.8, 0.1)
    path = seg(tmp_path / "seg", tmp_path / "ct", values, ["Tumour", "Lymph node"], kind)
    check_structures(path, image)
    with pytest.raises(ImageError, match="give it as the mask"):
        open_image(path)


def test_dicom_label_map(tmp_path, image):
    labels = np.where(SECOND, 2, FIRST).astype(np.uint8)
    path = seg(tmp_path / "seg", tmp_path / "ct", labels, ["a", "b"], "LABELMAP")
    assert list_regions(path) == ["a", "b"]
    np.testing.assert_array_equal(open_mask(path, image, "b"), SECOND)


@pytest.mark.parametrize("is_old", [False, True])
def test_slicer_layers(tmp_path, image, is_old):
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": np.vstack([[np.nan] * 3, np.diag(SPACING[::-1])]),
        "space origin": np.add(ORIGIN, (0.8, 0, 2.5)),
    }
    for k, name in enumerate(["Tumour", "Lymph node", "Unpainted"]):
        header[f"Segment{k}_Name"] = name
        header |= {} if is_old else {f"Segment{k}_Layer": k, f"Segment{k}_LabelValue": 1}
    header["Segment2_Extent"] = "0 -1 0 -1 0 -1"
    nrrd.write(str(path := tmp_path / "a.seg.nrrd"), LAYERS[1:, :, 1:], header, index_order="C")
    check_structures(path, image)
    path.write_bytes(path.read_bytes().replace(b"Tumour", "Läsion".encode()))
    assert list_regions(path)[0] == "Läsion"


def test_contours(tmp_path, image):
    structures = [
        ("Tumour", [rectangle(k, (2, 8), (4, 10)) for k in (6, 1, 2)]),
        ("Lymph node", [rectangle(k, (6, 12), (1, 6)) for k in (2, 3)]),
        ("Isocentre", [[ORIGIN]]),
    ]
    path = rtstruct(tmp_path / "rs", structures)
    check_structures(path, image)
    turned = open_image(save(sitk.DICOMOrient(itk(voxels(SHAPE)), "SAR"), tmp_path / "a.nii"))
    check_structures(path, turned)
    finer = resample(image, (1.25, None, None))
    np.testing.assert_array_equal(open_mask(path, finer, 2), SECOND.repeat(2, axis=0))
    with pytest.raises(ImageError, match="states its position"):
        open_mask(path, Image(image.pixels), 1)
    with pytest.raises(ImageError, match="misses the image"):
        open_mask(rtstruct(path, [("a", [rectangle(90, (2, 8), (4, 10))])]), image)


def test_inner_contours_are_holes_and_names_may_repeat(tmp_path, image):
    ring = [rectangle(3, (1, 9), (1, 9)), rectangle(3, (3, 5), (3, 6))]
    path = rtstruct(tmp_path / "rs", [("a", ring), ("a", ring[1:]), ("any", ring[:1])])
    assert list_regions(path) == [1, 2, 3]
    assert [open_mask(path, image, label).sum() for label in (1, 2, 3)] == [58, 6, 64]
    with pytest.raises(ImageError, match="give the number"):
        open_mask(path, image, "a")


def test_a_contour_that_is_repeated_is_no_hole(tmp_path, image):
    path = rtstruct(tmp_path / "rs", [("a", [rectangle(k, (2, 8), (4, 10)) for k in (1, 1, 2, 6)])])
    np.testing.assert_array_equal(open_mask(path, image), FIRST)


def test_any_polygon_holds_the_centres_inside_it(tmp_path, image):
    rng = np.random.default_rng(0)
    centres = np.argwhere(np.ones(SHAPE[1:]))[:, ::-1]
    for _ in range(10):
        points = rng.uniform(0, 12, (9, 2))
        outline = ORIGIN + np.c_[points, [2] * 9] * SPACING[::-1]
        region = open_mask(rtstruct(tmp_path / "rs", [("a", [outline])]), image)
        np.testing.assert_array_equal(region[2].ravel(), points_in_poly(centres, points))


def test_contours_from_an_oblique_scan(tmp_path):
    image = open_image(save(itk(np.zeros((32,) * 3), (1, 1, 1), (-15.5,) * 3), tmp_path / "a.nii"))
    turn = np.reshape(sitk.VersorTransform((1, 0.3, 0), 0.5).GetMatrix(), (3, 3))
    circle = np.exp(2j * np.pi * np.arange(60) / 60)
    rings = {z: circle * np.sqrt(144 - z * z) for z in np.arange(-11.25, 12, 1.5)}
    outlines = [np.c_[ring.real, ring.imag, [z] * 60] @ turn for z, ring in rings.items()]
    region = open_mask(rtstruct(tmp_path / "rs", [("ball", outlines)]), image)
    ball = np.linalg.norm(np.indices(image.shape) - 15.5, axis=0) < 12
    assert 2 * (region & ball).sum() / (region.sum() + ball.sum()) > 0.97


@pytest.mark.parametrize("is_delimited", [False, True])
def test_contours_that_are_cut_short_are_refused(tmp_path, image, is_delimited):
    path = tmp_path / "series" / "rs"
    rtstruct(path, [("a", [rectangle(k, (2, 8), (4, 10)) for k in (1, 2, 6)])])
    dataset = pydicom.dcmread(path)
    for element in dataset.iterall():
        element.is_undefined_length = is_delimited and element.VR == "SQ"
    dataset.save_as(path)
    np.testing.assert_array_equal(open_mask(path.parent, image), FIRST)
    whole = path.read_bytes()
    for cut in range(24, 400, 4):
        path.write_bytes(whole[:-cut])
        with pytest.raises(ImageError, match="truncated"):
            open_mask(path, image)


def test_structures_of_another_frame_of_reference_are_refused(tmp_path, image):
    path = rtstruct(tmp_path / "rs", [(name, [rectangle(1, (2, 8), (4, 10))]) for name in "ab"])
    dataset = pydicom.dcmread(path)
    for structure, frame in zip(dataset.StructureSetROISequence, ["1.2.3.2", "1.9"], strict=True):
        structure.ReferencedFrameOfReferenceUID = frame
    dataset.save_as(path)
    assert open_mask(path, image, "a").sum() == 36
    with pytest.raises(ImageError, match="'b' was drawn in another frame of reference"):
        open_mask(path, image, "b")
    assert open_mask(path, open_image(save(itk(voxels(SHAPE)), tmp_path / "a.nii")), "b").any()

    # Anonymisers may change the frame's name in one place only; the series still links them.
    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.3.1")])
    link = item(FrameOfReferenceUID="1.9", RTReferencedStudySequence=[study])
    dataset.ReferencedFrameOfReferenceSequence = [link]
    dataset.save_as(path)
    assert open_mask(path, image, "b").sum() == 36

    other = series(
        tmp_path / "mr", voxels(SHAPE), FrameOfReferenceUID="1.9", SeriesInstanceUID="1.8"
    )
    with pytest.raises(ImageError, match="another frame of reference"):
        open_mask(seg(tmp_path / "seg", other, LAYERS, ["a", "b"]), image, "a")
