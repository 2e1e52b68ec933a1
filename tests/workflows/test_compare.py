import shlex

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, TransformerMixin

import entrotex as et
from entrotex.cli.app import main
from entrotex.errors import DatasetError, ParameterError
from null_studies import IMAGES, false_findings, sized_images
from textures import as_folders, frames, texture, textures

FEATURE = "dispersion_entropy(c=3, scales=2)"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def listing(tmp_path):
    data = et.load_dataset(as_folders(textures(("=fine", "<b>rough"), 10), tmp_path / "set"))
    rough = np.array(data.labels) == "<b>rough"
    columns = {"age": [f"{40 + i * 7 % 10},5" for i in range(20)], "scanner": list("AB" * 10)}
    columns |= {"ward": np.where(rough, "x", "y"), "ra": rough * 5 + np.arange(20) / 20}
    return pd.DataFrame({"path": data.paths, "label": data.labels, **columns})


def test_the_command_writes_what_its_own_command_repeats(listing, tmp_path, capsys):
    listing.to_csv(tmp_path / "list.csv", index=False)
    out = tmp_path / "out"
    found = et.compare(tmp_path / "list.csv", adjust=["age", "Scanner"], out=out)
    before = {path.name: path.read_text("utf-8") for path in out.iterdir()}
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(found.run.command)[1:])
    assert not stop.value.code
    assert before == {path.name: path.read_text("utf-8") for path in out.iterdir()}
    assert "Allowing for age and Scanner, " in capsys.readouterr().out
    tests = pd.read_csv(out / "tests.csv")
    assert list(tests)[:6] == ["column", "effect", "low", "high", "p", "q"]
    assert (tests["q"][0] < 1e-3, tests["contrast"][0]) == (True, "'=fine − <b>rough")
    assert "<b>" not in before["report.html"] + before["methods.md"]
    assert "age (as a natural cubic spline) and Scanner (as a factor)" in before["methods.md"]


def test_a_users_own_table_is_not_replaced(tmp_path):
    (tmp_path / "tests.csv").write_text("column,effect,low,high,p,q\n")
    with pytest.raises(ParameterError, match="did not write"):
        et.compare(textures(), out=tmp_path)


@pytest.mark.parametrize(
    ("cell", "message"), [("", "row 3.*is empty"), ("n/a", "row 3.*not a number")]
)
def test_a_bad_covariate_names_its_place(listing, cell, message):
    listing.loc[3, "age"] = cell
    with pytest.raises(DatasetError, match=message):
        et.compare(listing, adjust="age")


def test_a_covariate_that_is_the_class_is_named(listing):
    found = et.compare(listing, FEATURE, adjust="ward")
    assert found.tests["q"].isna().all()
    assert "class cannot be told apart from ward" in found.to_html()


def test_a_target_has_slopes_and_curves_of_its_thirds(listing):
    found = et.compare(listing, FEATURE, target="ra")
    assert found.tests["high"][0] < 0
    assert list(found.curves["groups"][:3]) == [7, 6, 7]
    assert "for each unit of ra" in found.to_html()
    assert list(found.samples["value"]) == list(listing["ra"])


def test_skipped_images_take_their_covariates_with_them(listing, tmp_path):
    sound = et.compare(listing.drop(2), FEATURE, adjust="age")
    (tmp_path / listing["path"][2]).write_bytes(b"")
    found = et.compare(listing, FEATURE, adjust="age", skip_bad=True)
    pd.testing.assert_frame_equal(found.tests, sound.tests)
    assert "the file is empty" in found.to_html()


def test_two_regions_of_one_picture_are_paired():
    data = frames(8)
    masks = [np.roll(mask, shift, 0) for mask in data.masks for shift in (0, 32)]
    found = et.compare(et.Dataset(np.repeat(data.images, 2, 0), ["in", "out"] * 8, masks), FEATURE)
    assert found.tests["df"][0] == pytest.approx(7)
    assert (found.data.units, found.data.copies, found.findings.paired) == (8, 0, 8)


def test_tiles_are_paired_within_their_frames():
    found = et.compare(frames(), tile=16)
    assert found.tests["df"][0] == pytest.approx(5)
    assert found.tests["q"][0] < 1e-3


@pytest.mark.parametrize(
    ("shape", "fuzzy", "dispersion"),
    [
        ((40, 40), "scales=4", "scales=4"),
        ((9, 900), "scales=3", "scales=3"),
        ((110, 110), "scales=10, precision=0.003", "scales=10"),
        ((20, 20, 3), 'scales=2, color="rgb"', 'scales=2, color="rgb"'),
        ((12, 12, 12), "m=1, scales=2", "c=2, scales=2"),
    ],
)
def test_the_defaults_suit_the_samples(rng, shape, fuzzy, dispersion):
    found = et.compare((list(rng.integers(0, 256, (4, *shape), np.uint8)), list("aabb")))
    expected = [f"fuzzy_entropy({fuzzy})", f"dispersion_entropy({dispersion})"]
    assert found.run.settings["feature"] == expected
    assert np.isfinite(found.table.values).all()
    assert "only 2 images in a class" in repr(found)


@pytest.mark.parametrize("name", IMAGES)
def test_images_of_one_texture_rarely_differ(name):
    adjusted, plain = false_findings(name, 4)
    assert adjusted <= 1 / 4
    assert plain == 1 or "size" not in name


def test_sizes_that_do_not_overlap_are_said_to_hide_the_class(rng):
    found = sized_images(rng, (24, 30), (50, 60), 8)
    assert "class cannot be told apart from size" in repr(found)
    assert "may reflect size alone" in found.to_html()


def test_size_need_not_be_adjusted_for(rng):
    data = [texture(1, rng, side) for side in range(20, 28)], list("aaaabbbb")
    found = et.compare(data, FEATURE, adjust_size=False)
    assert list(found.tests["p"]) == list(found.tests["p_unadjusted"])
    assert "--no-adjust-size" in found.run.command
    assert "The samples differ in size" in repr(found)


class Memory(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.labels_ = {image.tobytes(): label for image, label in zip(X, y, strict=True)}
        return self

    def transform(self, X):
        return [[self.labels_.get(image.tobytes(), 0) + image.mean() / 1000] for image in X]


def test_a_feature_that_learns_is_not_shown_the_classes():
    found = et.compare(textures((0, 1), 20, gap=0), Memory())
    assert found.tests["p"][0] > 0.01
    assert "Over the scales" not in found.to_html()
    with pytest.raises(ParameterError, match="no curves"):
        found.plot_curves()


def test_the_plots_draw_the_tables():
    found = et.compare(textures(), FEATURE)
    curves, effects, samples = Figure().subplots(3)
    found.plot_curves(ax=curves)
    assert list(curves.lines[2].get_ydata()) == list(found.curves["mean"][2::3])
    found.plot_effects(contrast="rough − medium", ax=effects)
    assert list(effects.lines[0].get_ydata()) == list(found.pairs["effect"][2::3])
    found.plot_samples(name := found.tests["column"][1], ax=samples)
    assert list(samples.lines[0].get_ydata()) == list(found.samples[name][:12])
    with pytest.raises(ParameterError, match="curve must be one of dispersion_entropy_c=3"):
        found.plot_curves("other")


@pytest.mark.filterwarnings("ignore:.*too small for scale")
def test_size_explains_the_differences_between_breast_lesions(data_dir):
    tests = et.compare(data_dir / "busi", "dispersion_entropy(scales=[8, 10])").tests
    assert tests["q_unadjusted"].max() < 0.001
    assert tests["q"].min() > 0.05


def test_regions_that_were_drawn_on_one_slice_are_compared():
    rng, mask = np.random.default_rng(0), np.zeros((6, 40, 40), bool)
    mask[3, 4:36, 4:36] = True
    noise = rng.normal(size=(12, *mask.shape))
    scans = [et.Image(each, spacing=(1, 1, 1)) for each in (*noise[:6], *noise[6:].cumsum(axis=3))]
    found = et.compare(et.Dataset(scans, ["noise"] * 6 + ["streaks"] * 6, [mask] * 12))
    assert (found.tests.q < 0.001).all()
