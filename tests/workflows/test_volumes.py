"""Volumes and scans through every command."""

import shlex

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from scipy.ndimage import gaussian_filter

import entrotex as et
from entrotex.cli.app import main
from entrotex.errors import DatasetError, ImageError, ParameterError
from entrotex.images.resampling import resample
from entrotex.io import write_scan
from pictures import save
from scan_files import series

SHAPE = (18, 24, 26)
LABELS = np.zeros(SHAPE, np.uint8)
LABELS[1:17, 2:12, 3:23], LABELS[1:17, 13:23, 3:23] = 1, 2
ENTROPY = "dispersion_entropy(c=2)"


def volume(blur, seed, shape=SHAPE):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return (field / field.std() * 100).astype(np.int16)


def scan(path, pixels, spacing=(1, 1, 1)):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_scan(path, pixels, et.Image(pixels, spacing=spacing))
    return str(path)


def cohort(root, spacing=lambda place: (1, 1, 1)):
    for place in range(12):
        name = f"{'ab'[place % 2]}/{place}.nii.gz"
        scan(root / "images" / name, volume(0.3 + place % 2, place), spacing(place))
        scan(root / "masks" / name, LABELS, spacing(place))
    return root


def run(*words):
    with pytest.raises(SystemExit, match="0"):
        main([str(word) for word in words])


def test_predict_takes_files_that_number_their_regions_and_channels_otherwise(tmp_path):
    model = et.train(cohort(tmp_path / "own"), ENTROPY, "logistic", mask_label=1)
    model.save(tmp_path / "model")
    pixels = np.stack([volume(0.3, 20), volume(1.3, 21)], axis=-1)
    write_scan(
        both := tmp_path / "both.nii.gz", pixels, et.Image(pixels[..., 0], spacing=(1, 1, 1))
    )
    mask = scan(tmp_path / "mask.nii.gz", LABELS * 7)
    options = "--masks", mask, "--mask-label", 7, "--channel", 1, "--out", tmp_path / "out"
    run("predict", tmp_path / "model", both, *options)
    expected = model.predict_proba(et.Image(pixels[..., 1], spacing=(1, 1, 1)), [LABELS])
    assert pd.read_csv(tmp_path / "out" / "predictions.csv")["p_b"][0] == pytest.approx(
        expected[0, 1]
    )
    with pytest.raises(ParameterError, match="none are used"):
        et.predict(model, both, map=True, mask_label=7, out=tmp_path / "out")


def test_maps_are_named_after_scans_without_their_suffixes(tmp_path):
    model = et.train(([volume(k % 2, k) for k in range(8)], [0, 1] * 4), ENTROPY, "logistic")
    scans = [scan(tmp_path / "a.1.nii.gz", volume(1, 0)), series(tmp_path / "1.2.3", volume(1, 1))]
    done = et.predict(model, scans, map=True, window=18, out=tmp_path / "out")
    assert sorted(file.name for file in done.maps.iterdir()) == ["1.2.3.nii.gz", "a.1.nii.gz"]
    assert sorted(file.name for file in done.overlays.iterdir()) == ["1.2.3.png", "a.1.png"]


def test_all_gives_a_row_a_region_with_the_lists_columns(tmp_path):
    pixels = volume(1, 0)
    files = (
        scan(tmp_path / "a.nrrd", pixels, (2, 1, 1)),
        scan(tmp_path / "m.nii", LABELS, (2, 1, 1)),
    )
    (tmp_path / "list.csv").write_text("Image,Mask,Patient,age\na.nrrd,m.nii,007,61\n")
    feature = "fuzzy_entropy(m=1, scales=3)"
    for _ in range(2):
        run(
            "extract",
            tmp_path / "list.csv",
            "--mask-label",
            "all",
            "--feature",
            feature,
            "--out",
            tmp_path / "t.csv",
        )
    table = et.extract(tmp_path / "list.csv", feature, mask_label="all")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv", dtype={"Patient": str}), table)
    assert table.iloc[1, :9].to_dict() == {
        "path": files[0],
        "mask": files[1],
        "region": 2,
        "pixels": 3200,
        "spacing_slice": 2,
        "spacing_row": 1,
        "spacing_col": 1,
        "Patient": "007",
        "age": 61,
    }
    for row, label in enumerate((1, 2)):
        expected = et.fuzzy_entropy(pixels, m=1, scales=3, mask=label == LABELS)
        np.testing.assert_array_equal(table.iloc[row, -3:].to_numpy(float), expected)
    with pytest.raises(ImageError, match="--mask-label"):
        et.extract(tmp_path / "list.csv", feature)


@pytest.mark.parametrize("composite", [None, "refined"])
def test_cutting_out_a_region_changes_no_scale(composite):
    pixels, mask = volume(1, 0, (50, 60, 70)), np.zeros((50, 60, 70), bool)
    mask[23:41, 19:40, 37:58] = True
    feature = et.make_feature("dispersion_entropy", c=2, scales=4, composite=composite)
    found = et.extract([pixels], feature, masks=[mask]).iloc[0, -4:].to_numpy(float)
    expected = et.dispersion_entropy(pixels, c=2, scales=4, composite=composite, mask=mask)
    np.testing.assert_array_equal(found, expected)


def test_spacing_and_range_choose_the_voxels():
    image = et.Image(volume(1, 0), spacing=(2, 1, 1))
    table = et.extract(image, "intensity", masks=[LABELS == 1], spacing=1, range=(-50, np.inf))
    fine = resample(image.within(LABELS == 1), 1)
    kept = fine.pixels[fine.region & (fine.pixels >= -50)]
    assert table[["pixels", "spacing_slice", "intensity_mean"]].iloc[0].tolist() == pytest.approx(
        [len(kept), 1, kept.mean()]
    )
    with pytest.raises(ImageError, match="spacing is unknown"):
        et.extract([image.pixels], "intensity", spacing=1)


def test_every_command_works_on_volumes_with_no_options(tmp_path):
    images = cohort(tmp_path / "set") / "images"
    run("evaluate", images, "--out", tmp_path / "report")
    assert et.evaluate(images).metrics["accuracy"].iloc[0] == 1
    assert et.study(images, None, "naive_bayes").recommendation.accuracy == 1
    run("train", images, "--out", tmp_path / "a.model")
    new = [scan(tmp_path / "new" / f"{n}.nrrd", volume(0.3 + n, 99)) for n in (0, 1)]
    run("predict", tmp_path / "a.model", *new, "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "predictions.csv")["label"].tolist() == ["a", "b"]
    with pytest.raises(ImageError, match=r"it is a picture, .* volume"):
        et.load_model(tmp_path / "a.model").predict(et.Image(volume(1, 0)[0], spacing=(1, 1)))


def test_unequal_thick_scans_get_one_spacing_and_planar_templates(tmp_path):
    data = cohort(tmp_path / "set", lambda place: (4, *[(0.8, 1, 1.25)[place % 3]] * 2))
    model = et.train(data, ENTROPY, "logistic", mask_label=1, out=tmp_path / "a.model")
    assert any("resampled to their median, 4x1x1 mm" in note for note in model.notes)
    assert any("thick" in note for note in model.notes)
    loaded = et.load_model(tmp_path / "a.model")
    assert (loaded.recipe.sampling.spacing, loaded.features[0].planar) == ((4, 1, 1), True)
    expected = model.fitted.predict(model.table).values
    np.testing.assert_array_equal(loaded.predict_proba(data), expected)
    assert (
        not et.train(data, "dispersion_entropy(c=2, planar=False)", mask_label=1).features[0].planar
    )
    assert not et.train(data, ENTROPY, mask_label=1, spacing=1).features[0].planar
    result = et.evaluate(data, ENTROPY, "logistic", mask_label=1, out=tmp_path / "out")
    first = (tmp_path / "out" / "held_out.csv").read_bytes()
    run(*shlex.split(result.run.command)[1:])
    assert (tmp_path / "out" / "held_out.csv").read_bytes() == first


def test_two_regions_of_one_scan_are_two_classes_on_one_side(tmp_path):
    mask = scan(tmp_path / "mask.nrrd", LABELS)
    rows = [
        (path, mask, region, "ab"[region - 1])
        for place in range(6)
        for path in [
            scan(
                tmp_path / f"{place}.nii",
                np.where(LABELS == 1, volume(0.3, place), volume(1, place)),
            )
        ]
        for region in (1, 2)
    ]
    listed = pd.DataFrame(rows, columns=["path", "mask", "region", "label"])
    for data, options in [(listed, {}), (listed[["path", "mask"]][::2], {"mask_label": "all"})]:
        result = et.evaluate(data, ENTROPY, "logistic", **options)
        assert result.metrics["accuracy"].iloc[0] == 1
        assert (result.tested.groupby("path")["fold"].nunique() == 1).all()


def test_pictures_beside_volumes_are_refused():
    images = [volume(1, seed) for seed in range(3)] + [volume(1, 9)[0]]
    with pytest.raises(DatasetError, match="image 3 is a picture but image 0 is a volume"):
        et.train((images, list("aabb")), ENTROPY)


def test_a_list_may_name_a_folder_of_slices(tmp_path):
    pixels = (volume(1, 0) + 1000).astype(np.uint16)
    for place, plane in enumerate(pixels):
        save(tmp_path / "core" / f"slice{place}.png", plane)
    table = et.extract(pd.DataFrame({"path": [tmp_path / "core"]}), ENTROPY)
    assert table.iloc[0, 1] == et.dispersion_entropy(pixels, c=2)


def test_the_masks_of_one_frame_are_united_for_its_tiles(tmp_path):
    path, (rows, _) = save(tmp_path / "a.png", np.eye(48, dtype=np.uint8)), np.indices((48, 48))
    table = et.extract([path, path], "intensity", masks=[rows < 16, rows >= 32], tile=16)
    assert table["label"].tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("name", ["map.nii.gz", "map.nrrd"])
def test_a_map_of_a_volume_lies_over_it(tmp_path, name):
    pixels = volume(1, 0)
    source = scan(tmp_path / "a.nii", pixels, (2, 1, 1))
    for _ in range(2):
        run(
            "map",
            source,
            "--feature",
            ENTROPY,
            "--window",
            7,
            "--step",
            4,
            "--out",
            tmp_path / name,
        )
    ours, theirs = SimpleITK.ReadImage(tmp_path / name), SimpleITK.ReadImage(source)
    assert theirs.TransformPhysicalPointToIndex(ours.TransformIndexToPhysicalPoint((3, 2, 1))) == (
        15,
        11,
        7,
    )
    assert ours[3, 2, 1] == np.float32(et.dispersion_entropy(pixels[4:11, 8:15, 12:19], c=2))
    assert (tmp_path / "map.png").is_file()
    SimpleITK.WriteImage(theirs, tmp_path / name)
    with pytest.raises(ParameterError, match="did not write"):
        et.entropy_map(source, ENTROPY, window=7, step=4, out=tmp_path / name)


def test_joint_colour_has_its_reference_value():
    k, i, j = np.indices((3, 10, 12))
    picture = np.moveaxis(
        (11 * k * k + 7 * i * i + 13 * j * j + 5 * i * j + 3 * i * k) % 251, 0, -1
    )
    feature = et.make_feature("fuzzy_entropy", color="joint")
    grey = picture[..., 0]
    found = feature.transform([picture.astype(np.uint8), np.dstack([grey] * 3), grey])[:, 0]
    assert found == pytest.approx([3.024436509445032, *[et.fuzzy_entropy(grey)] * 2], rel=1e-9)
    with pytest.raises(ParameterError, match="color must be"):
        et.make_feature("dispersion_entropy", color="joint").transform([picture])


def test_the_lung_tumour_is_one_value_as_dicom_and_as_nifti(data_dir):
    lung = data_dir / "scans" / "lung-ct"
    feature = ["intensity", "dispersion_entropy(c=3, scales=2)"]
    table = et.extract(
        [lung / "dicom", lung / "image.nii.gz"], feature, masks=[lung / "mask.nii.gz"] * 2
    )
    np.testing.assert_array_equal(*table.iloc[:, 2:].to_numpy())
    assert table[["pixels", "intensity_mean"]].iloc[0].tolist() == pytest.approx(
        [125256, -46.883], abs=1e-3
    )


def test_the_hippocampus_has_120_regions(data_dir):
    table = et.extract(data_dir / "hippocampus", "intensity", mask_label="all")
    assert table["region"].tolist() == [1, 2] * 60
