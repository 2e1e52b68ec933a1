import pytest

from entrotex.datasets.dataset import load_dataset
from entrotex.errors import DatasetError
from files import touch


@pytest.mark.parametrize(
    ("folders", "groups"),
    [
        ("a/ann a/bob b/ann b/cy", "ann bob ann cy"),
        ("a/p1/s1 a/p1/s2 a/p2/s1 b/p3/s1", "p1 p1 p2 p3"),
        ("a/left/patient1 a/right/patient1 b/left/patient2", "patient1 patient1 patient2"),
        ("a/100X/ann a/400X/ann b/100X/bob b/100X/cy", "ann ann bob cy"),
        ("a/test/ann a/train/ann a/train/bob b/train/cy", "ann ann bob cy"),
        ("a/a/ann a/a/bob b/b/cy", "ann bob cy"),
        ("a/ann a/bob b/cy", "ann bob cy"),
        ("a/p1 b/p2", "p1 p2"),
        ("a/test a/train b/test b/train", None),
        ("a/images b/images", None),
        ("a/2024 b/2024", None),
        ("a1/a1 b2/b2", None),
    ],
)
def test_subfolders_that_could_be_patients_are_groups(tmp_path, folders, groups):
    dataset = load_dataset(touch(tmp_path, *(f"{folder}/1.png" for folder in folders.split())))
    assert dataset.groups == (groups and tuple(groups.split()))
    assert any("--group none" in note for note in dataset.notes) == bool(groups)
    assert load_dataset(tmp_path, group="none").groups is None


def test_a_loose_image_is_a_group_of_its_own(tmp_path):
    touch(tmp_path, "a/1.png", "a/2.png", "a/ann/1.png", "a/ann/2.png", "b/1.png")
    groups = load_dataset(tmp_path).groups
    assert (groups[2:4], len(set(groups))) == (("ann", "ann"), 4)


@pytest.mark.parametrize(
    ("pattern", "labels", "groups"),
    [
        ("{kind}/video{n}/1.png", None, ("video1", "video2")),
        ("case_{n}/{kind}.png", None, ("case_1", "case_2")),
        ("a/p{n}/{kind}/1.png", ("a", "a"), ("p1", "p2")),
        ("{kind}/train/{n}.png", None, None),
    ],
)
def test_groups_among_masks(tmp_path, pattern, labels, groups):
    names = [pattern.format(kind=kind, n=n) for kind in ("images", "masks") for n in (1, 2)]
    dataset = load_dataset(touch(tmp_path, *names))
    assert (dataset.labels, dataset.groups) == (labels, groups)


def test_a_folder_has_no_columns(tmp_path):
    with pytest.raises(DatasetError, match="no column 'patient'"):
        load_dataset(touch(tmp_path, "a/1.png"), group="patient")
