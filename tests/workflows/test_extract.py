import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import PIL.Image
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline, make_union

import entrotex as et
from entrotex.errors import ImageError, ParameterError
from entrotex.extraction import read_ahead
from entrotex.workflows.extract import extract
from pictures import class_folders, frame_folders, frames, labelled, save

FEATURE = "dispersion_entropy(scales=2)"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "_ROUND_IMAGES", 4)
    return class_folders(tmp_path / "set")


def read(path):
    return pd.read_csv(path, engine="pyarrow")  # which parses every digit


def interrupt(folder, out, features=FEATURE, **options):
    def stop(stage, done, total):
        if done >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(folder, features, out=out, progress=stop, **options)
    assert not out.exists()


def test_rows_equal_the_single_calls(folder):
    table = extract(folder, FEATURE, crop=20).set_index("path")
    assert len(table) == 18
    for path, row in table.iterrows():
        expected = et.dispersion_entropy(et.read_image(path)[6:26, 6:26], scales=2)
        np.testing.assert_array_equal(row, expected)


@pytest.mark.parametrize(("name", "reader"), [("t.csv", read), ("t.parquet", pd.read_parquet)])
def test_files_hold_the_same_table(tmp_path, name, reader):
    root = frame_folders(tmp_path / "set", 3)
    done = extract(root, FEATURE, tile=16, out=tmp_path / name)
    table = extract(root, FEATURE, tile=16)
    pd.testing.assert_frame_equal(reader(done.path), table, check_exact=True)
    assert list(table)[:4] == ["path", "row", "col", "label"]
    assert (done.rows, table.label.sum()) == (3 * 4 * 5, 3 * 4)
    assert {path.name for path in tmp_path.iterdir()} == {"set", name}


def test_masks_give_regions(tmp_path):
    root = frame_folders(tmp_path, 2)
    table = extract(root / "images", "dispersion_entropy", masks=root / "masks")
    expected = [et.dispersion_entropy(i, mask=m) for i, m in zip(*frames(2), strict=True)]
    assert table["dispersion_entropy"].tolist() == expected
    assert table["mask"].tolist() == [str(root / "masks" / f"{n}.png") for n in range(2)]
    assert table["pixels"].tolist() == [32 * 32] * 2


def test_large_files_are_read_in_order_by_several_threads(folder, monkeypatch):
    expected = extract(folder, FEATURE)
    monkeypatch.setattr(read_ahead, "_THREADED_SECONDS", 0)
    monkeypatch.setattr(read_ahead, "default_threads", lambda: 2)
    pd.testing.assert_frame_equal(extract(folder, FEATURE), expected, check_exact=True)

    second_is_read = threading.Event()

    def read(index):  # 2 waits for 3, which one thread alone would never reach
        if index == 3:
            second_is_read.set()
        assert index != 2 or second_is_read.wait(60)
        return index, 1

    assert list(read_ahead.read_ahead(read, iter(range(6)))) == [[0, 1, 2, 3], [4, 5]]


def test_tiles_default_to_the_descriptor_with_context():
    names = extract(frames(1)[0], tile=16).columns
    assert any(name.endswith("vs frame") for name in names)


def test_a_feature_named_twice_keeps_both_columns():
    table = extract(labelled(1)[0], ["intensity", "intensity"])
    assert table.columns.is_unique
    assert table.shape == (3, 5)


def test_bad_files_lose_nothing_else(folder, tmp_path):
    clean = extract(folder, FEATURE)
    (folder / "brick" / "2b.png").write_text("not a picture")
    tiny = save(folder / "grass" / "7b.png", np.eye(2, dtype=np.uint8))
    done = extract(folder, FEATURE, out=tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read(done.path), clean)
    listed = read(done.failures_path)
    assert listed.path.tolist() == [str(folder / "brick" / "2b.png"), str(tiny)]
    assert "not an image" in listed.cause[0]
    with pytest.raises(ImageError, match=r"2b\.png: not an image"):
        extract(folder, FEATURE)

    for path, _ in done.failures:
        Path(path).unlink()
    assert not extract(folder, FEATURE, out=tmp_path / "t.csv").failures_path.exists()


class Fussy(TransformerMixin, BaseEstimator):
    """A plugin class that learns nothing, and does not say so."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        if any(len(image) == 5 for image in X):
            raise KeyError("five")
        return [[image.mean()] * (1 + (len(image) == 6)) for image in X]


def test_a_plugin_that_fails_on_one_image_is_named(folder, tmp_path):
    for side in (5, 6):
        save(folder / "grass" / f"side-{side}.png", np.eye(side, dtype=np.uint8))
    done = extract(folder, Fussy(), out=tmp_path / "t.csv")
    assert done.rows == 18
    raised, longer = (cause for _, cause in done.failures)
    assert re.match(r"'Fussy' \(.*\) raised KeyError: 'five'", raised)
    assert re.match(r"'Fussy' .* shape \(1, 2\)", longer)


def test_nothing_is_written_if_everything_fails(folder, tmp_path):
    with pytest.raises(ImageError, match=r"none of the 18 .* at most 32 would fit"):
        extract(folder, FEATURE, crop=50, out=tmp_path / "t.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


def test_a_killed_run_resumes_to_the_same_bytes(folder, tmp_path):
    script = f"""
import os, sys
from entrotex.extraction import read_ahead
from entrotex.workflows import extract
read_ahead._ROUND_IMAGES = 4
def kill(stage, done, total):
    if done >= 8:
        os.kill(os.getpid(), {int(getattr(signal, "SIGKILL", signal.SIGTERM))})
extract.extract(sys.argv[1], {FEATURE!r}, out=sys.argv[2], progress=kill)
"""
    assert subprocess.run([sys.executable, "-c", script, folder, tmp_path / "a.csv"]).returncode
    assert not (tmp_path / "a.csv").exists()
    assert extract(folder, FEATURE, out=tmp_path / "a.csv").resumed == 8
    extract(folder, FEATURE, out=tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_resuming_never_reuses_other_settings_or_pixels(folder, tmp_path):
    out = tmp_path / "t.csv"
    interrupt(folder, out, crop=30)
    assert extract(folder, FEATURE, out=out).resumed == 0

    out.unlink()
    interrupt(folder, out)
    save(folder / "brick" / "3.png", labelled(1, seed=5)[0][0])
    assert extract(folder, FEATURE, out=out).resumed == 7
    pd.testing.assert_frame_equal(read(out), extract(folder, FEATURE))


def test_the_listing_is_never_overwritten(folder):
    listing = folder / "set.csv"
    listing.write_text("path\nbrick/0.png\n")
    with pytest.raises(ParameterError, match="would overwrite the input"):
        extract(listing, FEATURE, out=listing)
    with pytest.raises(ParameterError, match=r"\.csv or \.parquet"):
        extract(listing, FEATURE, out=folder / "t.xlsx")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_only_a_table_of_features_is_replaced(tmp_path, name):
    image, out = frames(1)[0][0], tmp_path / name
    for options in ({"tile": 16}, *({"features": f} for f in (*et.list_features(), FEATURE))):
        assert extract(image, out=out, **options).images == 1
    own = extract(image, FEATURE)
    for table in (own.assign(ra=1.5), own[["path"]].assign(label="x"), own[["path"]]):
        (table.to_csv if name == "t.csv" else table.to_parquet)(out, index=False)
        before = out.read_bytes()
        with pytest.raises(ParameterError, match="did not write"):
            extract(image, FEATURE, out=out)
        assert out.read_bytes() == before


def test_the_multiprocessing_backend_gives_the_same_table(folder):
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        table = extract(folder, FEATURE)
    assert table.equals(extract(folder, FEATURE))


def test_the_summary_counts_images_and_says_that_columns_are_copied(tmp_path):
    PIL.Image.fromarray(np.eye(8, dtype=np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("path,age\na.png,7\na.png,8\n")
    done = et.extract(tmp_path / "list.csv", "intensity", out=tmp_path / "table.csv")
    assert (done.images, done.rows) == (1, 2)
    assert "The column 'age' is copied." in done.notes


@pytest.mark.parametrize("wrap", [make_pipeline, make_union])
def test_a_pipeline_sees_the_image_that_its_feature_would(wrap):
    voxels = np.random.default_rng(0).integers(0, 99, (21, 20, 4))
    volume = et.Image(voxels, region=np.indices(voxels.shape)[0] > 4)
    feature = et.make_feature("dispersion_entropy", scales=2)
    alone, wrapped = (extract([volume], each).iloc[0, -2:] for each in (feature, wrap(feature)))
    assert wrapped.tolist() == alone.tolist()


def test_a_lists_column_is_kept_beside_the_tables_own_of_that_name(tmp_path):
    PIL.Image.fromarray(np.eye(8, 16, dtype=np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("path,row,col\na.png,B,7\n")
    for _ in range(2):
        done = et.extract(tmp_path / "list.csv", "intensity", tile=8, out=tmp_path / "table.csv")
    for table in (pd.read_csv(done.path), et.extract(tmp_path / "list.csv", "intensity", tile=8)):
        places = table[["row", "col", "list_row", "list_col"]]
        assert places.values.tolist() == [[0, 0, "B", 7], [0, 8, "B", 7]]
