import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from entrotex.datasets.dataset import Dataset, gather_images, load_dataset
from entrotex.errors import DatasetError, EntrotexWarning
from files import relative, touch

FILES = ["a b/é.png", "a b/2.png", "c.png"]
CLEAN = "path,label,group\na b/é.png,NA,1\na b/2.png,01,1.0\nc.png,1.0,01\n"


def listing(root, text, encoding="utf-8"):
    (touch(root, *FILES) / "set.csv").write_bytes(text.encode(encoding))
    return root / "set.csv"


def test_class_folders_pass_over_strays(tmp_path):
    images = ["NA/2.png", "NA/10.TIF", "NA/more/1.jpg", "b/1.png"]
    strays = [
        "b/Thumbs.db",
        "b/._1.png",
        ".DS_Store",
        "README.txt",
        "__MACOSX/b/1.png",
        "out/a.csv",
    ]
    dataset = load_dataset(touch(tmp_path, *images, *strays, ".cache/1.png"))
    assert relative(dataset.paths, tmp_path) == images
    assert dataset.labels == ("NA", "NA", "NA", "b")


@pytest.mark.parametrize("name", ["preview.png", "a/photo.heic"])
def test_pictures_that_are_passed_over_are_named(tmp_path, name):
    with pytest.warns(EntrotexWarning, match=Path(name).name):
        assert len(load_dataset(touch(tmp_path, "a/1.png", name))) == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/a/1.png", "test/a/1.png"], "parts of a split"),
        (["images/1.png", "drawn/1.png"], "masks/"),
    ],
)
def test_other_layouts_do_not_pass_for_classes(tmp_path, names, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(touch(tmp_path, *names))


def test_a_link_to_a_parent_is_not_followed(tmp_path):
    (touch(tmp_path, "a/1.png") / "a" / "loop").symlink_to(tmp_path)
    assert len(load_dataset(tmp_path)) == 1


def test_images_pair_with_masks_by_name(tmp_path):
    touch(tmp_path, "images/1.jpg", "images/2.jpg", "Masks/1.png", "Masks/2_mask.png")
    for dataset in (
        load_dataset(tmp_path),
        gather_images(tmp_path),
        gather_images(tmp_path, tmp_path / "Masks"),
    ):
        assert relative(dataset.masks, tmp_path) == ["Masks/1.png", "Masks/2_mask.png"]
    with pytest.raises(DatasetError, match=r"3\.jpg has no mask"):
        load_dataset(touch(tmp_path, "images/3.jpg"))


def test_masks_beside_their_images(tmp_path):
    dataset = gather_images(touch(tmp_path, "1.png", "1_mask.png"), tmp_path)
    assert relative(dataset.files, tmp_path) == ["1.png", "1_mask.png"]


def test_repeated_names_are_told_apart_by_folder(tmp_path):
    touch(tmp_path, "images/a/1.png", "images/b/1.png", "masks/a/1.png", "masks/b/1.png", "m/1.png")
    dataset = load_dataset(tmp_path)
    assert dataset.labels == ("a", "b")
    assert relative(dataset.masks, tmp_path) == ["masks/a/1.png", "masks/b/1.png"]
    with pytest.raises(DatasetError, match="could be the mask of"):
        gather_images(tmp_path / "images", tmp_path / "m")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("path,label", '"Path", "LABEL"'),
        CLEAN.replace("group", "Groups").replace("NA", "NA\u00a0\0"),
        CLEAN.replace("\n", ",,\n,,\n\n"),
        "My images, 2024\n\n" + CLEAN,
        CLEAN.replace("c.png", "path,label,group\nc.png"),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_csv_files_as_people_save_them(tmp_path, text):
    dataset = load_dataset(listing(tmp_path, text))
    assert relative(dataset.paths, tmp_path) == FILES
    assert (dataset.labels, dataset.groups) == (("NA", "01", "1.0"), ("1", "1.0", "01"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("path,label\n", "lists no images"),
        (CLEAN.replace("path", "where"), "no header row with a 'path' column"),
        (CLEAN.replace("group", "label"), "2 columns named 'label'"),
        (CLEAN.replace("c.png", "d.png"), r"line 4: no such file, d\.png"),
        (CLEAN.replace(",01,", ",,"), "line 3: the label is empty"),
        (CLEAN.replace(",01,", ",x,y,"), "line 3: 4 cells under 3"),
        (CLEAN.replace(",01,", ',"01,'), "line 3: a double quote is opened"),
        (CLEAN.replace(",01,", ",na,"), "line 3: the label 'na' differs from 'NA'"),
        (CLEAN + "c.png,NA,01", "line 5: .* is labelled both"),
    ],
)
def test_ambiguous_csv_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(listing(tmp_path, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_say_how_to_save(tmp_path, encoding):
    with pytest.raises(DatasetError, match="CSV UTF-8"):
        load_dataset(listing(tmp_path, CLEAN, encoding))


def test_a_dataframe_is_a_listing(tmp_path):
    paths = [touch(tmp_path, name) / name for name in FILES]
    assert load_dataset(pd.DataFrame({"path": paths, "label": [1, 1, 2]})).labels == (1, 1, 2)


@pytest.mark.parametrize(
    ("given", "classes"), [([0.5, 2.0], ("0.5", "2.0")), ([1.0, 2], (1, 2)), ([1, "a"], ("1", "a"))]
)
def test_labels_are_whole_numbers_or_text(given, classes):
    assert Dataset(["a.png", "b.png"], given).labels == classes


def test_lengths_must_agree():
    with pytest.raises(DatasetError, match="2 images but 1 labels"):
        Dataset(["a.png", "b.png"], ["x"])


def test_classes_are_chosen_by_name():
    dataset = Dataset(["1.png", "2.png", "3.png"], [1, 2, 3], groups=["a", "b", "c"])
    for classes in ("1, 3", [3, 1], ["1", "3"]):
        kept = load_dataset(dataset, classes=classes)
        assert (kept.labels, kept.groups) == ((1, 3), ("a", "c"))
    with pytest.raises(DatasetError, match="no class '4'; the classes are '1', '2' and '3'"):
        load_dataset(dataset, classes="1,4")


def test_each_listed_item_is_a_row(tmp_path):
    a, b = (str(touch(tmp_path, name) / name) for name in ("a.png", "b.png"))
    touch(tmp_path, "m/a.png", "m/b.png", "m/b_mask_1.png", "m/b_mask_2.png")
    assert gather_images([a, a, b]).paths == [a, a, b]
    assert gather_images([a, a], [a, b]).masks == (a, b)
    assert gather_images([a, b, a], tmp_path / "m").paths == [a, b, b, a]
    assert gather_images(pd.DataFrame({"Image": [a, a, b]})).paths == [a, a, b]
    assert len(gather_images(np.zeros((9, 9, 4)))) == 1


def test_gathering_needs_neither_labels_nor_groups_nor_unwanted_masks(tmp_path):
    text = "path,mask,label,patient,slide\nc.png,gone.png,,1,1\na b/2.png,,x,1,2\n"
    assert len(gather_images(listing(tmp_path, text), own_masks=False)) == 2


def test_names_that_are_not_utf8_are_escaped_for_tables_only():
    dataset = Dataset(["caf\udce9.png"], ["\udce9"], groups=["\udce9"])
    assert dataset.paths == ["caf\udce9.png"]
    assert [*dataset.names, *dataset.labels, *dataset.groups] == [
        r"caf\udce9.png",
        *[r"\udce9"] * 2,
    ]
