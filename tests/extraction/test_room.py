import numpy as np
import pytest

import entrotex as et
from entrotex.datasets.dataset import Dataset
from entrotex.errors import ImageError
from entrotex.extraction.room import fit_to_room
from entrotex.features.texture import Texture
from entrotex.plugins.spec import parse_spec

NOISE = np.random.default_rng(0).integers(0, 256, (12, 12, 48, 48), dtype=np.uint8)


def lesion(pixels, side, **known):
    region = np.zeros(pixels.shape, bool)
    region[..., 3 : 3 + side, 2 : 2 + side] = True
    return et.Image(pixels, region=region, **known)


@pytest.mark.parametrize(
    ("given", "room", "chosen"),
    [
        ("texture", [[32, 32, 0], [32, 32, 0]], "texture"),
        ("texture", [[33, 33, 0], [90, 90, 0]], "texture(scales=4)"),
        ("texture", [[4, 4, 0], [90, 90, 0]], "texture(scales=1)"),
        ("texture", [[3, 3, 0], [90, 90, 0]], "texture"),
        ("texture", [[50, 12, 0], [60, 20, 0]], "texture(scales=2)"),
        ("texture", [[50, 12, 1], [60, 20, 1]], "texture(planar=True)"),
        ("texture", [[12, 2, 0], [60, 20, 0]], "texture(planar=True, scales=2)"),
        ("texture(planar=False)", [[50, 12, 1]], "texture(planar=False, scales=2)"),
        ("texture(scales=4)", [[9, 9, 0]], "texture(scales=4)"),
        ("texture(edition=1)", [[9, 9, 0]], "texture(edition=1)"),
        ("lbp", [[9, 9, 0]], "lbp"),
    ],
)
def test_the_choice_of_scales_and_planes(given, room, chosen):
    assert fit_to_room([parse_spec(given)], np.array(room)) == (parse_spec(chosen),)


def test_small_lesions_get_full_rows():
    lesions = [lesion(pixels, side) for pixels, side in zip(NOISE[0], (11, 40), strict=False)]
    given = Texture()
    for table in (et.extract(lesions), et.extract(lesions, given)):
        np.testing.assert_array_equal(
            table.filter(like="texture"), Texture(scales=2).transform(lesions)
        )
    assert given.scales is None


def test_thick_slices_are_measured_one_by_one():
    scans = [lesion(pixels, 20, spacing=(5, 1, 1)) for pixels in NOISE[:2]]
    names = Texture(scales=4, planar=True).get_feature_names_out()
    assert list(et.extract(scans).filter(like="texture")) == list(names)


def test_a_model_keeps_the_scales_of_its_training_set(tmp_path):
    volumes = [lesion(pixels, 11 + place) for place, pixels in enumerate(NOISE)]
    data = Dataset(volumes, ["a", "b"] * 6)
    notes = et.train(data, out=tmp_path / "model").notes
    assert "such as image 0, with a square of 11 pixels" in " ".join(notes)
    model = et.load_model(tmp_path / "model")
    assert model.features[0].scales == 2
    assert len(model.predict([lesion(NOISE[0], 40), lesion(NOISE[1], 8)])) == 2
    with pytest.raises(ImageError, match=r"8×8 pixels.*at scale 2"):
        model.predict([lesion(NOISE[1], 7)])
    assert et.evaluate(data, folds=2).undefined == 0
