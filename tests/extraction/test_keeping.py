import os
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.preprocessing import FunctionTransformer

import entrotex as et
from entrotex.extraction import keeping, loading
from entrotex.extraction.extractor import Extractor
from entrotex.images import Sampling

GRID = "dispersion_entropy(c=[3, 4])"


@pytest.fixture
def listed(tmp_path):
    """Twelve pictures, each with two regions of its own size."""
    rng, rows = np.random.default_rng(0), []
    for index in range(12):
        mask = np.zeros((48, 48), np.uint8)
        mask[:20, : 20 + index], mask[24:, 2 * index :] = 1, 2
        files = {"path": tmp_path / f"{index}.png", "mask": tmp_path / f"{index}-mask.png"}
        Image.fromarray(rng.integers(0, 256, mask.shape, np.uint8)).save(files["path"])
        Image.fromarray(mask).save(files["mask"])
        rows.append(files | {"label": "ab"[index % 2]})
    pd.DataFrame(rows).to_csv(tmp_path / "list.csv", index=False)
    return tmp_path / "list.csv"


@pytest.fixture
def opened(monkeypatch):
    counts = Counter()

    def open_image(path, **options):
        counts[path] += 1
        return et.open_image(path, **options)

    monkeypatch.setattr(loading, "open_image", open_image)
    return counts


@pytest.mark.parametrize(
    "command",
    [
        lambda data, out: et.extract(data, "texture", mask_label="all"),
        lambda data, out: et.extract(data, "texture", mask_label="all", out=out / "table.csv"),
        lambda data, out: et.compare(data, mask_label="all"),
        lambda data, out: et.train(data, "texture", mask_label="all"),
        lambda data, out: et.evaluate(data, GRID, mask_label="all", folds=2, out=out / "report"),
        lambda data, out: et.study(data, GRID, "knn", mask_label="all"),
    ],
)
@pytest.mark.filterwarnings("ignore::entrotex.EntrotexWarning")
def test_a_command_reads_each_file_once_for_all_passes_and_regions(
    command, listed, opened, tmp_path
):
    command(listed, tmp_path)
    assert list(opened.values()) == [1] * 12


def test_a_map_reads_its_image_once(listed, opened):
    et.entropy_map(listed.with_name("0.png"), "intensity", window=8, step=8)
    assert list(opened.values()) == [1]


def test_what_does_not_fit_is_read_again_with_the_same_result(listed, opened, monkeypatch):
    expected = et.extract(listed, "texture", mask_label=1)
    opened.clear()
    monkeypatch.setattr(keeping, "KEPT_BYTES", 30_000)
    pd.testing.assert_frame_equal(et.extract(listed, "texture", mask_label=1), expected)
    assert Counter(opened.values()) == {1: 4, 2: 8}


def test_a_file_that_changes_between_passes_is_read_again(listed):
    data = keeping.keeping(et.load_dataset(listed), samples=True)
    extractor = Extractor(Sampling(mask_label=1), [et.make_feature("intensity")])
    before = extractor.table(data).values
    Image.fromarray(np.full((48, 48), 51, np.uint8)).save(data.images[3])
    os.utime(data.images[3], ns=(0, 0))
    before[3] = 0.2, 0
    np.testing.assert_array_equal(extractor.table(data).values, before)


def test_a_transformer_that_writes_to_its_input_spoils_no_other_row_or_pass(listed):
    def wipe(images):
        table = np.array([[np.ma.getdata(image).mean()] for image in images])
        for image in images:
            np.ma.getdata(image)[:] = 0
        return table

    paths = [listed.with_name("0.png")] * 2
    data = keeping.keeping(et.Dataset(paths), samples=True)
    extractor = Extractor(Sampling(), [FunctionTransformer(wipe)])
    for _ in range(2):
        np.testing.assert_allclose(extractor.table(data).values, et.read_image(paths[0]).mean())


def test_neither_a_worker_nor_a_result_carries_the_pixels(listed):
    data = keeping.keeping(et.load_dataset(listed), samples=True)
    size = len(pickle.dumps(data))
    Extractor(Sampling(mask_label=1), []).table(data)
    assert len(pickle.dumps(data)) == size
    result = et.evaluate(listed, GRID, mask_label=1, folds=2)
    assert not keeping.kept_by(result.examples.dataset)._samples
