import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import entrotex as et
from entrotex.errors import EntrotexError
from entrotex.reports.study import Study
from textures import as_folders, texture, textures

GRID = "dispersion_entropy(c=[3, 4], scales=3)"

KILLED_HALF_WAY = """
import os, signal, sys
import entrotex as et
from entrotex.extraction import read_ahead
from entrotex.extraction import cache

read_ahead._ROUND_IMAGES, cache._SAVE_SECONDS = 4, 0

def progress(stage, done, total):
    if stage.startswith(sys.argv[3]) and done >= total // 2:
        os.kill(os.getpid(), signal.SIGKILL)

et.study(sys.argv[1], sys.argv[4], ["svm", "decision_tree"], out=sys.argv[2], progress=progress)
"""


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr(Study, "to_html", lambda self: "")


@pytest.fixture
def data(tmp_path):
    return as_folders(textures(gap=0.1), tmp_path / "data")


def run(data, out, **options):
    """Give results.csv, and how much of each stage was done when it began."""
    begun = {}
    options = {"features": GRID, "classifiers": ["svm", "decision_tree"], **options}
    et.study(
        data, out=out, progress=lambda s, d, t: begun.setdefault(s.split()[0], d / t), **options
    )
    return (out / "results.csv").read_bytes(), begun


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
@pytest.mark.parametrize("stage", ["Measuring", "Scoring"])
def test_a_killed_study_resumes_and_gives_the_same_file(data, tmp_path, stage):
    command = [sys.executable, "-c", KILLED_HALF_WAY, data, tmp_path / "broken", stage, GRID]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert not (tmp_path / "broken" / "results.csv").exists()
    resumed, begun = run(data, tmp_path / "broken")
    assert 0.4 < begun[stage] < 0.7
    assert resumed == run(data, tmp_path / "whole")[0]


def test_a_finished_study_refits_nothing_and_a_wider_one_only_what_is_new(data, tmp_path):
    run(data, tmp_path / "out", classifiers="svm")
    assert run(data, tmp_path / "out")[1]["Scoring"] == 0.5
    begun = run(data, tmp_path / "out")[1]
    assert begun["Measuring"] == begun["Scoring"] == begun["Choosing"] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"crop": 20},
        {"test_size": 0.4},
        {"pairwise": True},
        {"classifiers": ["svm(C=0.1)", "decision_tree(max_depth=1)"]},
        {"features": "dispersion_entropy(c=[3, 4], scales=3, m=3)"},
        "pixels",
        "label",
    ],
    ids=str,
)
def test_other_images_or_settings_never_reuse_cells(data, tmp_path, change):
    run(data, tmp_path / "out")
    if change == "pixels":
        Image.fromarray(texture(3, np.random.default_rng(5))).save(data / "fine" / "3.png")
    elif change == "label":
        (data / "fine" / "11.png").rename(data / "medium" / "11.png")
    options = change if isinstance(change, dict) else {}
    again, begun = run(data, tmp_path / "out", **options)
    assert begun["Scoring"] == 0
    assert again == run(data, tmp_path / "fresh", **options)[0]


def test_a_redefined_plugin_is_measured_again_even_if_one_image_agrees(data, tmp_path):
    corner = int(et.read_image(data / "fine" / "0.png")[0, 0])
    for function in [
        lambda image: float(image[0, 0]),
        lambda image: float(max(image[0, 0], corner)),
    ]:
        et.register_feature("study_corner", function, replace=True)
        assert run(data, tmp_path / "out", features="study_corner")[1]["Measuring"] == 0
    assert run(data, tmp_path / "out", features="study_corner")[1]["Measuring"] == 1


def test_a_checkpoint_of_another_version_starts_again_and_a_damaged_one_is_named(data, tmp_path):
    run(data, tmp_path / "out")
    path = tmp_path / "out" / "checkpoint.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 1")
    with pytest.warns(et.EntrotexWarning, match="another version of entrotex, so the run starts"):
        assert run(data, tmp_path / "out")[1]["Measuring"] == 0
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(EntrotexError, match=r"checkpoint\.sqlite.*--force"):
        run(data, tmp_path / "out")
    assert run(data, tmp_path / "out", force=True)[1]["Measuring"] == 0


def test_an_edited_rule_file_is_scored_again(tmp_path):
    data, rules = textures(("fine", "rough")), tmp_path / "rules.json"
    et.train(data, "dispersion_entropy", "mamdani", rules_out=rules)
    options = {"features": "dispersion_entropy", "classifiers": f"mamdani(rules={str(rules)!r})"}
    before = run(data, tmp_path / "out", **options)[0]
    swapped = rules.read_text().replace('n": "fine', 'n": "?').replace('n": "rough', 'n": "fine')
    rules.write_text(swapped.replace('n": "?', 'n": "rough'))
    after = run(data, tmp_path / "out", **options)[0]
    assert before != after == run(data, tmp_path / "fresh", **options)[0]
