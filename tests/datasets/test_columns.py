import pandas as pd
import pytest

from entrotex.datasets.dataset import gather_images, load_dataset
from entrotex.errors import DatasetError
from files import relative, touch

CELLS = {
    "images": ["1.png", "2.png", "3.png", "4.png"],
    "masks": ["m1.png", "m2.png", "m3.png", "m4.png"],
    "pairs": "aabb",
    "numbers": "1122",
    "crossed": "xyxy",
    "fine": "wxyz",
    "ones": "1111",
    "binary": "0011",
}


@pytest.fixture
def load(tmp_path):
    touch(tmp_path, *CELLS["images"], *CELLS["masks"])

    def load(header, kinds, **options):
        rows = zip(*(CELLS[kind] for kind in kinds.split()), strict=True)
        (tmp_path / "set.csv").write_text("\n".join([header, *map(",".join, rows)]))
        return load_dataset(tmp_path / "set.csv", **options)

    return load


@pytest.mark.parametrize(
    "name",
    [
        *("patient", "PatientID", "Patient ID", "patient_id", "patientName", "group_id", "ID"),
        *("Subject", "case-no", "specimens", "slide_path", "VIDEO", "lesion_id", "id_patient"),
    ],
)
def test_usual_names_for_the_group(load, name):
    dataset = load(f"path,label,{name},age", "images crossed pairs fine")
    assert dataset.groups == tuple("aabb")
    assert f"The column {name!r} gives the groups" in dataset.notes[2]
    assert dataset.notes[3] == "The column 'age' is ignored."


@pytest.mark.parametrize(
    "header",
    ["image,roi,class", "File Name,Segmentation,Class Name", "imagePath,mask_path,Diagnosis"],
)
def test_usual_names_for_path_mask_and_label(load, tmp_path, header):
    dataset = load(f"Images\n{header}", "images masks pairs")
    assert relative([*dataset.images, *dataset.masks], tmp_path) == CELLS["images"] + CELLS["masks"]
    assert dataset.labels == tuple("aabb")


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("image_id,path,label", "fine images pairs"),
        ("image_id,filename,label", "fine images pairs"),
        ("image,path,label", "masks images pairs"),
        ("path,class,label,roi,region", "images crossed pairs numbers fine"),
        ("path,class_id,class_name,id", "images numbers pairs fine"),
    ],
)
def test_the_plain_name_or_the_one_with_files_wins(load, tmp_path, header, kinds):
    dataset = load(header, kinds)
    assert (relative(dataset.paths, tmp_path), dataset.labels) == (CELLS["images"], tuple("aabb"))
    assert dataset.masks is dataset.groups is dataset.mask_labels is None


@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        ("path,patient,subject", "images pairs crossed", "'patient' and 'subject' .* --group"),
        ("path,patient,slide", "images pairs fine", "--group"),
        ("path,patient,group", "images pairs fine", "--group"),
        ("image,file", "images masks", "could each be the path"),
        ("path,roi,segmentation", "images images masks", "could each be the mask"),
        ("path,class,class_id", "images pairs crossed", "could each be the label"),
    ],
)
def test_candidates_that_disagree_are_refused(load, header, kinds, message):
    with pytest.raises(DatasetError, match=message):
        load(header, kinds)


def test_groups_that_agree_or_are_chosen(load):
    assert load("path,patient,case", "images pairs numbers").groups == tuple("aabb")
    assert load("path,slide,group", "images fine pairs").groups == tuple("aabb")
    both = "path,patient,slide,Wafer No", "images pairs fine crossed"
    assert load(*both, group="wafer_no").groups == tuple("xyxy")
    assert (ungrouped := load(*both, group="none")).groups is None
    assert load_dataset(ungrouped, group="patient").groups == tuple("aabb")
    with pytest.raises(DatasetError, match=r"no column 'site' .* 'slide' and 'Wafer No'"):
        load(*both, group="site")


@pytest.mark.parametrize(
    ("header", "kinds", "labels", "regions"),
    [
        ("ID,Image,Mask,Label", "fine images masks numbers", None, (1, 1, 2, 2)),
        ("Image,Mask,Label,Class", "images masks ones pairs", "aabb", (1, 1, 1, 1)),
        ("ID,Image,Mask,Label", "fine images masks pairs", "aabb", None),
        ("Image,Mask,Label", "images masks binary", "0011", None),
        ("path,mask,label", "images masks numbers", "1122", None),
        ("path,mask,label,region", "images masks numbers pairs", "1122", tuple("aabb")),
        ("image,label", "images masks", None, None),
    ],
)
def test_a_label_is_a_class_a_mask_value_or_a_mask(load, header, kinds, labels, regions):
    dataset = load(header, kinds)
    assert (dataset.labels, dataset.mask_labels) == (labels and tuple(labels), regions)
    assert len(dataset.masks) == 4


def test_two_regions_of_one_mask_may_differ_in_class(tmp_path):
    path = touch(tmp_path, "1.png") / "1.png"
    frame = pd.DataFrame({"file": path, "mask": path, "region": [1, 2], "class": [7, 8]})
    assert (load_dataset(frame).labels, gather_images(frame).mask_labels) == ((7, 8), (1, 2))


def test_take_keeps_the_columns_and_their_lines(load):
    taken = load("path,mask,region,Ra", "images masks numbers fine").take([3, 0])
    assert taken.columns == {"region": ("2", "1"), "Ra": ("z", "w")}
    assert taken.mask_labels == (2, 1)
    assert [place[-6:] for place in taken.places] == ["line 5", "line 2"]
