import numpy as np
import pandas as pd
import pytest
import tifffile

import entrotex as et
from entrotex.errors import EntrotexWarning, ImageError
from pictures import frames, labelled, texture
from textures import textures

TRAINING = labelled(6, 48)


def saved(model, folder):
    model.save(folder / "a.model")
    return et.load_model(folder / "a.model")


@pytest.mark.parametrize("side", [1, 4, 15])
def test_an_image_far_smaller_than_the_training_samples_is_refused(side, tmp_path):
    model = saved(et.train(TRAINING, "intensity", "logistic"), tmp_path)
    assert len(model.predict(texture("brick")[:16, :16])) == 1
    with pytest.raises(ImageError, match=r"too few .* had 2,304"):
        model.predict([texture("brick")[:side, :side]])


@pytest.mark.filterwarnings("ignore::entrotex.errors.EntrotexWarning")
def test_a_row_that_is_mostly_undefined_is_refused():
    model = et.train(TRAINING, "dispersion_entropy(scales=8)", "logistic")
    with pytest.raises(ImageError, match="75% of its features are undefined"):
        model.predict(texture("brick"), np.indices((512, 512))[0] < 5)


def test_grey_frames_are_refused_by_a_colour_detector(tmp_path):
    images, masks = frames(4)
    colour = [np.dstack([image, image // 2, image // 3]) for image in images]
    model = saved(et.train(et.Dataset(colour, masks=masks), None, "logistic", tile=16), tmp_path)
    for grey in (images[0], np.dstack([images[0]] * 3)):
        with pytest.raises(ImageError, match="it is grey"):
            model.predict(grey)


def test_a_crop_model_says_that_it_read_only_the_centre(tmp_path):
    model = saved(et.train(TRAINING, "dispersion_entropy", "logistic", crop=32), tmp_path)
    model.predict(texture("brick")[:90, :90])
    with pytest.warns(EntrotexWarning, match="read only the central 32 pixels"):
        model.predict(texture("brick"))


def test_each_item_listed_has_a_row_and_regions_carry_their_size():
    (a, b, *_), mask = TRAINING[0], np.tri(48, dtype=bool)
    model = et.train(et.Dataset(*TRAINING, [mask] * 18), "dispersion_entropy", "logistic")
    table = model.predict_table([a, a, b], [mask, ~mask, mask])
    assert list(table)[:5] == ["path", "label", "score", "mask", "pixels"]
    assert table["pixels"].tolist() == [mask.sum(), (~mask).sum(), mask.sum()]


def test_an_image_of_one_value_is_refused_and_such_windows_are_skipped(tmp_path):
    data = textures()
    model = et.train(data, "dispersion_entropy", "logistic")
    first = data.images[0]
    for blank in (first * 0, np.dstack([first * 0 + level for level in (9, 99, 200)])):
        with pytest.raises(ImageError, match="one constant value"):
            model.predict([blank])
    side = len(first)
    canvas = np.pad(first, [(0, side), (0, side)])
    for name, tile in ("picture", None), ("slide", (16, 16)):
        tifffile.imwrite(tmp_path / f"{name}.tif", canvas, tile=tile)
        done = et.predict(model, tmp_path / f"{name}.tif", map=True, step=side, out=tmp_path / name)
        assert pd.read_csv(done.path).label.tolist() == [data.labels[0]]
        assert pd.read_csv(done.areas).pixels.iloc[-1] == 3 * side**2
    assert len(et.extract(tmp_path / "slide.tif", "intensity", tile=side)) == 1
    assert len(et.extract(tmp_path / "picture.tif", "intensity", tile=side)) == 4
    with pytest.raises(ImageError, match="one constant value"):
        et.predict(model, [canvas * 0], map=True, out=tmp_path / "blank")
