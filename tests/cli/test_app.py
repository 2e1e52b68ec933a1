import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from entrotex.cli.app import main
from entrotex.cli.progress_log import ProgressLog
from pictures import class_folders, frame_folders, save, texture
from slide_files import annotate, annotation, ring

COMMAND = [sys.executable, "-c", "from entrotex.cli.app import main; main()"]
FEATURE = ("--feature", "dispersion_entropy(scales=2)")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    class_folders(tmp_path / "set", 3)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    script = f"import sys\ntry: exec({COMMAND[2]!r})\nfinally: print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert all(name in done.stdout for name in ("demo", "extract", "map", "predict", "study"))
    assert not {"sklearn", "pandas", "scipy", "matplotlib", "rich"} & set(done.stderr.split())


def test_plugins_shows_origin_and_parameters(run):
    status, out, _ = run("plugins")
    assert status == 0
    assert "fuzzy_entropy  (entrotex " in out
    assert "r=0.2" in out


def test_extract_exits_1_and_names_what_failed(run, tmp_path):
    (tmp_path / "set" / "[red]x\x1b[2J.png").touch()
    status, out, err = run("extract", "set", *FEATURE, "--out", "t.csv")
    assert (status, len(pd.read_csv("t.csv"))) == (1, 9)
    assert "9 row(s) of 2 feature(s)" in out
    assert r"[red]x\x1b[2J.png: the file is empty" in err


def test_hostile_class_names_stay_text(run, tmp_path):
    (tmp_path / "set" / "brick").rename(tmp_path / "set" / "=1+1")
    (tmp_path / "set" / "grass").rename(tmp_path / "set" / "[bold]<b>x")
    status, out, _ = run("train", "set", *FEATURE, "--classifier", "knn", "--out", "m")
    assert (status, "=1+1, [bold]<b>x, gravel" in out) == (0, True)
    assert run("predict", "m", "set", "--out", "out")[0] == 0
    assert set(pd.read_csv("out/predictions.csv").label) == {"'=1+1", "[bold]<b>x", "gravel"}


def test_tile_options_reach_the_model(run, tmp_path):
    frame_folders(tmp_path / "frames", 3)
    tiles = ("--tile", "16", "--step", "8", "--min-mask-share", "1", *FEATURE)
    assert run("extract", "frames", *tiles, "--out", "t.csv")[0] == 0
    assert pd.read_csv("t.csv").label.sum() == 3 * 9
    assert run("train", "frames", *tiles, "--classifier", "logistic", "--out", "m")[0] == 0
    assert run("predict", "m", "frames", "--out", "out")[0] == 0
    assert len(pd.read_csv("out/predictions.csv")) == 3 * 8 * 11
    assert len(list((tmp_path / "out" / "overlays").iterdir())) == 3


def test_train_prints_and_saves_fuzzy_rules(run, tmp_path):
    training = ("train", "set", *FEATURE, "--out", "m", "--rules", "r.json", "--classifier")
    status, out, _ = run(*training, "mamdani")
    assert (status, "IF " in out) == (0, True)
    assert "dispersion_entropy" in (tmp_path / "r.json").read_text()
    assert "would overwrite the input" in run(*training, "mamdani(rules='r.json')")[2]
    assert "have rules to save" in run(*training, "svm")[2]


def test_map_writes_both_files(run, tmp_path):
    sizes = ("--window", "16", "--step", "4")
    assert run("map", "set/brick/0.png", *FEATURE, *sizes, "--out", "m.tif")[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {"set", "m.tif", "m.png"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("extract", "nowhere"), "nowhere: no such file"),
        (("extract", "set", "--feature", "fuzy_entropy"), "fuzzy_entropy"),
        (("extract", "set", "--feature", "fuzzy_entropy(r=-1)"), "r must be"),
        (("extract", "set", "--feature", "fuzzy_entropy(m=1"), "cannot read the SPEC"),
        (("extract", "set", "--feature", "fuzzy_entropy(scales=30)"), "0.png: "),
        (("extract", "set", "--masks", "none"), "none: no such folder"),
        (("train", "set/brick"), "no class folders"),
        (("train", "set/brick/0.png"), "a data set is a folder"),
        (("predict", "set/brick/0.png", "set"), "not an entrotex model"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, tmp_path, arguments, message):
    status, out, err = run(*arguments, "--out", "t.csv")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("Error: ")
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


@pytest.mark.skipif(os.name == "nt", reason="needs SIGINT")
def test_ctrl_c_stops_without_a_traceback(tmp_path):
    save(tmp_path / "a.png", texture("gravel"))
    arguments = ["extract", "a.png", "--feature", "fuzzy_entropy", "--out", "t.csv"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        # A background job inherits "ignore SIGINT".
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (tmp_path / ".t.csv.resume").exists():
            time.sleep(0.05)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_a_log_gets_the_time_remaining_now_and_then():
    lines = []
    log = ProgressLog(lines.append, iter([0, 0, 5, 20, 21]).__next__)
    for done in (50, 51, 60, 61):
        log("Measuring", done, 100)
    assert lines == ["Measuring: 60/100, 0:01:20 remaining"]


def test_an_option_of_one_value_is_not_taken_twice(run):
    status, _, err = run("extract", "set", "--channel", "0", "--channel=1", "--out", "a.csv")
    assert status == 2
    assert "--channel takes one value, but was given 2 times" in err
    assert run("extract", "set", *FEATURE, *FEATURE, "--out", "a.csv")[0] == 0


def test_force_replaces_a_users_file(run, tmp_path):
    (tmp_path / "grades.csv").write_text("path,label,score\na.png,x,0.5\n")
    command = "extract", "set", *FEATURE, "--out", "grades.csv"
    status, _, err = run(*command)
    assert (status, "--force" in err) == (1, True)
    assert run(*command, "--force")[0] == 0


@pytest.mark.filterwarnings("always::entrotex.EntrotexWarning")
def test_warnings_about_patients_of_other_numbers_are_all_shown(run, tmp_path):
    for name in ("patient1", "patient2"):
        save(tmp_path / "cases" / f"{name}.png", texture("brick")[:32, :32])
        drawn = [annotation("a", ring(0, 0, 20, 20)), annotation("a", ring(90, 90, 99, 99))]
        annotate(tmp_path / "cases" / f"{name}.geojson", drawn)
    err = run("extract", "cases", *FEATURE, "--out", "a.csv")[2]
    assert [err.count(f"patient{number}.geojson") for number in (1, 2)] == [1, 1]
