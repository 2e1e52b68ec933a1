import pytest

from entrotex.datasets.dataset import gather_images, load_dataset
from entrotex.errors import DatasetError, EntrotexWarning
from files import relative, touch

AFFIXES = ["_mask", "_seg", "_Segmentation", "_gt", "_label", "_roi", "-mask", ".mask", "Mask"]


def lay_out(root, *patterns):
    names = [[p.format(c=c, n=n) for c in "ab" for n in (1, 10)] for p in patterns]
    touch(root, *(name for some in names for name in some))
    return names


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        *(("{c}/x{n}.jpg", "{c}/x{n}" + affix + ".png") for affix in AFFIXES),
        ("{c}/x ({n}).png", "{c}/x ({n})_mask.png"),
        ("{c}/x{n}.png", "{c}/mask_x{n}.png"),
        ("{c}/img{n}.png", "{c}/mask{n}.png"),
        ("{c}/x_{n}_image.png", "{c}/x_{n}_mask.png"),
        ("{c}/x_image_{n}.png", "{c}/x_mask_{n}.png"),
        ("{c}/{n}_roi.png", "{c}/{n}_roi_mask.png"),
        ("{c}/{n}.ome.tif", "{c}/{n}_mask.tif"),
        ("{c}/{n}.nii.gz", "{c}/{n}_seg.nii.gz"),
        ("{c}/{n}/image.png", "{c}/{n}/mask.png"),
        ("{c}/images/{n}.png", "{c}/masks/{n}.png"),
        ("{c}/{n}.png", "{c}/masks/{n}.png"),
        ("{c}/{n}.png", "{c}_masks/{n}.png"),
        ("{c}/{n}.png", "masks/{c}/{n}.png"),
        ("{c}/{c}{n}.png", "masks/{c}{n}.png"),
        ("{c}_images/{n}.png", "{c}_masks/{n}.png"),
        ("img/{c}/{n}.png", "mask/{c}/{n}.png"),
        ("Original/{c}/{n}.png", "Ground Truth/{c}/{n}.png"),
        ("images/{c}/{n}.png", "labels/{c}/{n}_gt.png"),
        ("CXR_png/{c}/{n}.png", "masks/{c}/{n}.png"),
        ("imagesTr/{c}/x_{n}_0000.nii.gz", "labelsTr/{c}/x_{n}.nii.gz"),
    ],
)
def test_masks_are_paired_and_never_samples(tmp_path, monkeypatch, image, mask):
    images, masks = lay_out(tmp_path, image, mask)
    for dataset in (load_dataset(tmp_path), gather_images(tmp_path)):
        assert relative([*dataset.images, *dataset.masks], tmp_path) == images + masks
        assert any("Masks are paired" in note for note in dataset.notes)
    assert load_dataset(tmp_path).labels == tuple("aabb")
    assert relative(gather_images(tmp_path, own_masks=False).files, tmp_path) == images


@pytest.mark.parametrize(
    "names",
    [
        ["roi/1.png", "background/1.png"],
        ["with_mask/with_mask_1.png", "without_mask/1.png"],
        ["mask/1.png", "no_mask/1.png"],
        ["a/1_roi.png", "a/2.png", "b/segment.png", "b/damask.png", "b/3_label_0.png"],
    ],
)
def test_words_that_only_look_like_masks(tmp_path, names):
    dataset = load_dataset(touch(tmp_path, *names))
    assert (sorted(relative(dataset.paths, tmp_path)), dataset.masks) == (sorted(names), None)


def test_a_second_mask_is_a_second_row(tmp_path):
    masks = ["a/x (1)_mask.png", "a/x (1)_mask_1.png", "a/x (2)_mask.png"]
    dataset = load_dataset(touch(tmp_path, "a/x (1).png", "a/x (2).png", *masks))
    assert relative(dataset.paths, tmp_path) == ["a/x (1).png", "a/x (1).png", "a/x (2).png"]
    assert relative(dataset.masks, tmp_path) == masks


@pytest.mark.parametrize("extra", ["imagesTs/2.png", "overlays/1.png", "preview.png"])
def test_what_stands_beside_a_pair_of_folders_is_named(tmp_path, extra):
    dataset = load_dataset(touch(tmp_path, "imagesTr/1.png", "labelsTr/1.png", extra))
    assert (len(dataset), dataset.labels) == (1, None)
    assert extra.split("/")[0] in dataset.notes[-1]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.png", "a/1_mask.png", "b/2.png"], r"2\.png has no mask .* 2_mask and mask_2"),
        (["a/1.png", "a_masks/1.png", "b/2.png"], r"2\.png has no mask"),
        (["a/1.png", "a/one_mask.png"], r"1\.png has no mask"),
        (["img/1.png", "mask/one.png"], r"1\.png has no mask in .*mask; tried"),
        (["a/1.png", "a/1_mask.png", "a/1_seg.png"], "its mask could be"),
        (["img/1.png", "gt/1.png", "seg/1.png"], "the masks could be in gt or seg"),
    ],
)
def test_a_failure_to_pair_names_what_was_tried(tmp_path, names, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(touch(tmp_path, *names))


def test_a_lone_mask_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(EntrotexWarning, match=r"2_mask\.png"):
        assert len(gather_images(touch(tmp_path, "1.png", "2_mask.png"), own_masks=False)) == 1
