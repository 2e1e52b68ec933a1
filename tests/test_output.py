import csv

import numpy as np
import pytest

from entrotex._output import atomic_folder, check_output, write_csv
from entrotex.errors import ParameterError


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1.png", "=1+1", 0.1 + 0.2], ["a.png", "-1", np.nan], ["b", "@x", np.float64(-2)]]
    write_csv(tmp_path / "t.csv", ["path", "label", "+x"], rows)
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["path", "label", "'+x"],
        ["./=1+1.png", "'=1+1", "0.30000000000000004"],
        ["a.png", "-1", ""],
        ["b", "'@x", "-2.0"],
    ]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_csv(tmp_path / "t.csv", ["a"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def fill(folder, inputs=(), *, fail=False):
    with atomic_folder(folder, inputs) as staging:
        (staging / "a").write_text("new")
        if fail:
            raise KeyboardInterrupt


def test_a_folder_gets_its_files_only_on_success(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path / "out", fail=True)
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes").touch()
    fill(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "notes"]


def test_inputs_are_protected_under_any_name(tmp_path):
    (tmp_path / "a").write_text("input")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(ParameterError, match="would overwrite the input"):
        check_output(tmp_path / "link", [tmp_path / "a"])
    with pytest.raises(ParameterError, match="would overwrite the input"):
        fill(tmp_path, [tmp_path / "link"])
    assert (tmp_path / "a").read_text() == "input"


def test_outputs_that_cannot_be_written_are_refused(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(ParameterError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(ParameterError, match="is a file"):
        check_output(tmp_path / "a", folder=True)
    with pytest.raises(ParameterError, match="cannot write"):
        check_output(tmp_path / "a" / "b")
