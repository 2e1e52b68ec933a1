"""Public files that were once misread or refused."""

import numpy as np
import pytest
from openslide import OpenSlide

import entrotex as et
from entrotex.errors import ImageError


@pytest.mark.parametrize(
    ("name", "shape", "ends"),
    [
        ("imagej-signed-ct.tif", (128, 128), (-896, 1167)),
        ("rtdose.dcm", (15, 10, 10), (0.795, 1.254)),
        ("empty-modality-lut.dcm", (535, 800), (0, 247)),
    ],
)
def test_values(data_dir, name, shape, ends):
    image = et.open_image(data_dir / "reported" / name)
    assert image.shape == shape
    assert (image.pixels.min(), image.pixels.max()) == pytest.approx(ends, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "shape", "microns"),
    [("dapi.ndpi", (4864, 3968), 0.2282), ("slide.dcm", (50, 50), 0.499)],
)
def test_slides(data_dir, name, shape, microns):
    slide = et.open_image(path := data_dir / "reported" / name)
    assert slide.shape == shape
    assert slide.spacing == pytest.approx([microns / 1000] * 2, rel=2e-4)
    with OpenSlide(path) as peer:
        expected = np.asarray(peer.read_region((0, 0), 0, peer.dimensions))[..., :3]
    assert np.array_equal(slide.pixels, expected)


def test_a_preview_is_refused(data_dir):
    with pytest.raises(ImageError, match="holds only a preview, and its data lie"):
        et.open_image(data_dir / "reported" / "preview-only.vsi")
