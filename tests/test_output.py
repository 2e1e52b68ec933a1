import csv
import errno
import hashlib
import json
import sqlite3

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import entrotex as et
from entrotex._output import write_csv
from entrotex._overwriting import MANIFEST, OutputFolder, check_file
from entrotex.errors import ParameterError
from entrotex.workflows import demo
from textures import textures


@given(st.lists(st.floats(), min_size=1))
@example([1e-4, 9.9e-5, 1e-7, 1e16, 9999999999999998.0, -0.0, 3.0, np.nan, -np.inf])
def test_a_row_of_floats_is_written_as_its_cells_would_be(tmp_path_factory, numbers):
    path, header = tmp_path_factory.getbasetemp() / "floats.csv", ["a"] * (1 + len(numbers))
    write_csv(path, header, [["x", *numbers], ["x", np.array(numbers)]])
    _, by_cell, at_once = path.read_text().splitlines()
    assert at_once == by_cell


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


def fill(folder, inputs=(), *, fail=False, force=False):
    with OutputFolder(folder, "test", force).writing(inputs) as staging:
        (staging / "a").write_text("new")
        if fail:
            raise KeyboardInterrupt


def test_a_folder_gets_its_files_only_on_success(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path / "out", fail=True)
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes").touch()
    fill(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [MANIFEST, "a", "notes"]


def test_inputs_are_protected_under_any_name(tmp_path):
    (tmp_path / "a").write_text("input")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(ParameterError, match="would overwrite the input"):
        check_file(tmp_path / "link", [tmp_path / "a"], bool, force=True)
    with pytest.raises(ParameterError, match="would overwrite the input"):
        fill(tmp_path, [tmp_path / "link"], force=True)
    assert (tmp_path / "a").read_text() == "input"


def test_outputs_that_cannot_be_written_are_refused(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(ParameterError, match="is a folder"):
        check_file(tmp_path, (), bool, force=True)
    with pytest.raises(ParameterError, match="is a file"):
        OutputFolder(tmp_path / "a", "test")
    with pytest.raises(ParameterError, match="cannot write"):
        check_file(tmp_path / "a" / "b", (), bool, force=True)


DATA, FEATURE = textures(each=3), "dispersion_entropy"
WRITERS = {
    "a.csv": lambda out, **force: et.extract(DATA, FEATURE, out=out, **force),
    "a.model": lambda out, **force: et.train(DATA, FEATURE, "logistic", out=out, **force),
    "a.json": lambda out, **force: et.train(DATA, FEATURE, "mamdani", rules_out=out, **force),
    "a.tif": lambda out, **force: et.entropy_map(
        DATA.images[0], FEATURE, window=8, step=8, out=out, **force
    ),
}


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.png,x\n",
        "path,label,score\na.png,x,3\n",
        "path,label,score\na.png,x,0.75\n",
        "path,label,texture_grade\na.png,x,2.5\n",
        "path,intensity\na.png,2.5\n",
        '{"format": "entrotex-rules", "version": 1}',
        '{"accuracy": 0.9}',
        "<!DOCTYPE html><p>On entrotex",
    ],
)
def test_a_file_of_the_user_is_never_replaced(tmp_path, text):
    for name, write in [*WRITERS.items(), ("a", lambda out: fill(out.parent))]:
        (path := tmp_path / name).write_text(text)
        with pytest.raises(ParameterError, match="a file that entrotex did not write"):
            write(path)
        assert [path.read_text() for path in tmp_path.iterdir()] == [text]
        path.unlink()


@pytest.mark.parametrize("name", WRITERS)
def test_a_single_file_replaces_its_own_kind_and_others_only_by_force(tmp_path, name):
    for other, write in WRITERS.items():
        write(tmp_path / other)
    contents = {other: (tmp_path / other).read_bytes() for other in WRITERS if other != name}
    path, own = tmp_path / name, (tmp_path / name).read_bytes()
    WRITERS[name](path)
    for content in contents.values():
        path.write_bytes(content)
        with pytest.raises(ParameterError, match="--force"):
            WRITERS[name](path)
        assert path.read_bytes() == content
    WRITERS[name](path, force=True)
    assert path.read_bytes()[:4] == own[:4]


def test_a_folders_list_cannot_have_a_file_outside_it_removed(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (out := tmp_path / "out").mkdir()
    entry = ["test", "../notes", hashlib.sha256(b"mine").hexdigest()]
    for listed in (json.dumps([entry]), "[1]", "{"):
        (out / MANIFEST).write_text(listed)
        fill(out)
    assert (tmp_path / "notes").read_text() == "mine"


def test_empty_and_identical_files_lose_nothing(tmp_path):
    (tmp_path / "a").touch()
    fill(tmp_path)
    fill(tmp_path)
    assert (tmp_path / "a").read_text() == "new"


def test_each_command_replaces_its_own_outputs(tmp_path):
    data, feature = textures(each=5), "dispersion_entropy(scales=2)"
    for seed in (0, 1):
        et.evaluate(data, feature, "logistic", seed=seed, out=tmp_path)
        et.study(data, feature, "logistic", seed=seed, out=tmp_path / "study")
    et.compare(data, feature, out=tmp_path)
    assert len([path for path in tmp_path.rglob("[!.]*") if path.is_file()]) == 11
    with (tmp_path / "held_out.csv").open("a") as file:
        file.write("my note")
    with pytest.raises(ParameterError, match=r"held_out\.csv would overwrite"):
        et.evaluate(data, feature, "logistic", out=tmp_path, progress=pytest.fail)


def test_a_full_disk_is_not_blamed_on_the_resume_file(tmp_path, monkeypatch):
    def with_little_room(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 4")
        return database

    monkeypatch.setattr(sqlite3, "connect", with_little_room)
    with pytest.raises(OSError, match="No space") as caught:
        et.extract(textures(), FEATURE, tile=4, out=tmp_path / "a.csv")
    assert caught.value.filename == str(tmp_path)


def test_a_failed_write_names_the_output(tmp_path):
    def rows():
        yield [1]
        raise OSError(errno.ENOSPC, "No space left on device")

    with (
        pytest.raises(OSError, match="No space") as caught,
        OutputFolder(tmp_path, "test").writing() as staging,
    ):
        write_csv(staging / "t.csv", ["a"], rows())
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "t.csv"))


def test_rules_and_the_demo_replace_only_their_own_files(tmp_path):
    rules = et.make_classifier("mamdani").fit([[0], [1], [5], [6]], [0, 0, 1, 1]).rule_base_
    mosaics = demo.texture_mosaics().take(range(10, 16))
    for name, write in {
        "rules.json": lambda: rules.save(tmp_path / "rules.json"),
        "found.png": lambda: demo.locate(mosaics, tmp_path),
    }.items():
        write()
        write()
        (tmp_path / name).write_text("mine")
        with pytest.raises(ParameterError, match="did not write"):
            write()
        assert (tmp_path / name).read_text() == "mine"
