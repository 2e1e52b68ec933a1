import json
import shlex

import pandas as pd
import pytest

from entrotex.cli.app import main
from entrotex.workflows.demo import texture_crops
from textures import as_folders, textures


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([str(word) for word in words])
    return ended.value.code


def test_the_demo_beats_its_baselines_on_both_jobs(tmp_path, capsys):
    assert run("demo", "--out", tmp_path) == 0
    for name in ("textures", "mosaics"):
        found = json.loads((tmp_path / f"{name}-report" / "metrics.json").read_text())
        assert found["data"]["unit"] == "group"
        assert found["results"][0]["mcc"] > 0.7
        assert max(baseline["mcc"] for baseline in found["baselines"].values()) < 0.4
    assert "# #" in capsys.readouterr().out
    assert (tmp_path / "found.png").is_file()


def test_the_demos_crops_do_not_overlap():
    crops = texture_crops()
    assert sum(image.size for image in crops.images) == 3 * 512 * 512
    assert len({image.tobytes() for image in crops.images}) == len(crops)


def test_the_command_in_the_results_repeats_the_evaluation(tmp_path, capsys):
    data, metrics = as_folders(textures(gap=0.1), tmp_path / "a b"), tmp_path / "out/metrics.json"
    options = ["--feature", "dispersion_entropy(scales=2)", "--classifier", "svm(kernel='linear')"]
    options += ["--test-size", 0.3, "--repeats", 2, "--crop", 20, "--seed", 7]
    assert run("evaluate", data, *options, "--out", tmp_path / "out") == 0
    first = json.loads(metrics.read_text())
    assert f"{first['results'][0]['accuracy']:.3f}" in capsys.readouterr().out
    metrics.unlink()
    assert run(*shlex.split(first["command"])[1:]) == 0
    assert json.loads(metrics.read_text()) == first


def test_study_covers_the_papers_grid_by_default(tmp_path, capsys):
    data = as_folders(textures(("a", "b"), 4, side=40), tmp_path / "data")
    assert run("study", data, "--classifier", "naive_bayes", "--out", tmp_path / "out") == 0
    counts = pd.read_csv(tmp_path / "out" / "results.csv")["feature"].value_counts()
    assert counts.to_dict() == {"fuzzy_entropy": 320, "dispersion_entropy": 80}
    assert capsys.readouterr().out.splitlines()[-1].startswith("entrotex train")


@pytest.mark.parametrize("command", ["evaluate", "study"])
def test_an_unreadable_file_is_one_error_and_leaves_no_output(command, tmp_path, capsys):
    data = as_folders(textures(each=4), tmp_path / "data")
    (data / "fine" / "cut.png").write_bytes((data / "fine" / "0.png").read_bytes()[:60])
    assert run(command, data, "--out", tmp_path / "out") == 1
    assert "cut.png" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
