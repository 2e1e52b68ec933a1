"""Runs that 0.1.0 left half finished, dumped from SQLite, go on from where they stopped."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import entrotex as et
from entrotex import _kernels
from entrotex.extraction import keys
from entrotex.plugins import registry
from entrotex.reports.study import Study

IMAGES = [(np.arange(256).reshape(16, 16) ** 2 * n % 251).astype(np.uint8) for n in range(3, 15)]
MASKS = [np.tri(16, k=2, dtype=bool)] * len(IMAGES)
LABELS = ["a", "b"] * 6
FEATURE = "dispersion_entropy(c=[3, 4])"
EXTRACTIONS = {
    "whole": {"features": FEATURE},
    "regions": {"features": FEATURE, "masks": MASKS},
    "tiles": {"features": FEATURE, "tile": 8},
    "labelled-tiles": {"features": FEATURE, "tile": 8, "masks": MASKS},
    "function": {"features": "highest(row=[0, 1])"},
}


def highest(image, row=0):
    return image[row].max()


@pytest.fixture(autouse=True)
def _as_when_stored(monkeypatch):
    monkeypatch.setattr(keys, "versions", dict)
    monkeypatch.setattr(_kernels, "__version__", "0.1.0")
    monkeypatch.setattr(registry, "_FEATURES", registry._Registry("feature"))
    et.register_feature("highest", highest)


def restore(name, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((Path(__file__).parent / "released" / f"{name}.sql").read_text())


@pytest.mark.parametrize("name", EXTRACTIONS)
def test_an_extraction_resumes(name, tmp_path):
    restore(name, tmp_path / ".resumed.csv.resume")
    resumed, fresh = (
        et.extract(IMAGES, **EXTRACTIONS[name], out=tmp_path / out)
        for out in ("resumed.csv", "fresh.csv")
    )
    assert (resumed.resumed, fresh.resumed) == (6, 0)
    assert_frame_equal(pd.read_csv(resumed.path), pd.read_csv(fresh.path), rtol=1e-12)


def test_a_study_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(Study, "to_html", lambda self: "")
    restore("study", tmp_path / "checkpoint.sqlite")
    begun = {}

    def progress(stage, done, total):
        begun.setdefault(stage.split()[0], done / total)

    study = (IMAGES, LABELS), FEATURE, ["svm", "knn"]
    resumed = et.study(*study, preset="paper", out=tmp_path, progress=progress, n_jobs=1)
    assert (begun["Measuring"], begun["Scoring"]) == (1, 0.5)
    assert_frame_equal(resumed.results, et.study(*study, preset="paper", n_jobs=1).results)


@pytest.mark.parametrize("name", ["a.png", "./a.png", "inner/../a.png"])
def test_a_file_is_known_by_its_absolute_path_size_and_times(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inner").mkdir()
    Path("a.png").write_bytes(b"123")
    found = Path(name).stat()
    state = [str(Path(name).absolute()), 3, found.st_mtime_ns, found.st_ctime_ns]
    assert keys.file_state(name) == json.dumps(state).encode()
