"""The example distribution, installed with pip beside a broken one, and used through the CLI."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pictures import class_folders

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "entrotex-roughness"
BROKEN_PROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "entrotex-broken"
version = "0.1"
description = "Raises on import"
[project.entry-points."entrotex.features"]
broken = "entrotex_broken:feature"
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Run Python in a folder of images, with both distributions on its path."""
    root = tmp_path_factory.mktemp("plugins")
    (root / "broken").mkdir()
    (root / "broken" / "pyproject.toml").write_text(BROKEN_PROJECT)
    (root / "broken" / "entrotex_broken.py").write_text("raise RuntimeError('no licence')")
    class_folders(root / "data", count=10, side=48)

    def run(*arguments, status=0):
        environment = os.environ | {"PYTHONPATH": str(root / "site"), "COLUMNS": "200"}
        command = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    run("pip", "install", *offline, "--target", "site", EXAMPLE, root / "broken")
    run.root = root
    return run


def test_it_is_listed_studied_trained_applied_and_mapped(python):
    listing = python("entrotex", "plugins")
    for text in ("entrotex-roughness 1.0", "lag=1", "nearest_median", "no licence"):
        assert text in listing
    parts = ["--feature", "roughness(lag=[1, 3], scales=2)", "--classifier", "nearest_median"]
    python("entrotex", "study", "data", *parts, "--out", "study")
    results = pd.read_csv(python.root / "study" / "results.csv")
    assert sorted(zip(results.lag, results.scales, strict=True)) == [(1, 1), (1, 2), (3, 1), (3, 2)]
    python("entrotex", "train", "data", *parts, "--out", "model")
    trust = ["--trust", "entrotex_roughness.NearestMedian"]
    python("entrotex", "predict", "model", "data", *trust, "--out", "predicted")
    predicted = pd.read_csv(python.root / "predicted" / "predictions.csv")
    assert (predicted.label == [Path(path).parent.name for path in predicted.path]).mean() > 0.7
    picture = Path(predicted.path[0])
    python("entrotex", "predict", "model", picture, *trust, "--map", "--out", "mapped")
    areas = pd.read_csv(python.root / "mapped" / "areas.csv")
    assert areas.loc[areas.pixels.idxmax(), "class"] == predicted.label[0]


def test_it_compares_classes(python):
    python("entrotex", "compare", "data", "--feature", "roughness(scales=2)", "--out", "compared")
    tests = pd.read_csv(python.root / "compared" / "tests.csv")
    assert len(tests) == 4
    assert tests.q.min() < 0.05


def test_the_broken_one_is_named(python):
    arguments = ["extract", "data", "--feature", "broken", "--out", "table.csv"]
    output = python("entrotex", *arguments, status=1)
    assert "'broken' (entrotex-broken 0.1) failed to import" in output
    assert "Traceback" not in output


def test_its_own_tests_pass(python):
    assert "2 passed" in python("pytest", "-q", "-p", "no:cacheprovider", EXAMPLE / "tests")
