import pickle
import sys

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import NearestCentroid

import entrotex as et
from crops import crop, disc
from entrotex.errors import ParameterError, PluginError
from entrotex.plugins import registry

IMAGE = crop()


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch):
    monkeypatch.setattr(registry, "_FEATURES", registry._Registry("feature"))
    monkeypatch.setattr(registry, "_CLASSIFIERS", registry._Registry("classifier"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one feature on the path."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(distribution, name, source):
        info = tmp_path / f"{distribution}-2.5.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 2.5\n"
        )
        (info / "entry_points.txt").write_text(f"[entrotex.features]\n{name} = {distribution}:f\n")
        (tmp_path / f"{distribution}.py").write_text(source)
        monkeypatch.delitem(sys.modules, distribution, raising=False)

    return install


def problems():
    return {(row.name, row.origin): row.error for row in registry.describe_plugins() if row.error}


def test_a_plugin_is_imported_only_when_asked_for(install):
    install("lazy_one", "peak", "def f(image): return image.max()")
    assert "peak" in et.list_features()
    assert registry.name_of(et.make_feature("intensity")) == "intensity"
    assert "lazy_one" not in sys.modules
    assert et.make_feature("peak").transform([IMAGE]) == IMAGE.max()


@pytest.mark.parametrize("source", ["raise OSError('no GPU')", "import sys; sys.exit('no GPU')"])
def test_a_plugin_that_fails_to_import_harms_no_other(install, source):
    install("fragile", "shiny", source)
    with pytest.raises(PluginError, match=r"'shiny' \(fragile 2.5\) failed to import: .*no GPU"):
        et.make_feature("shiny")
    assert list(problems()) == [("shiny", "fragile 2.5")]


def test_two_plugins_of_one_name_are_both_refused(install):
    install("first", "twice", "def f(image): return 1")
    install("second", "twice", "def f(image): return 2")
    with pytest.raises(PluginError, match=r"first 2.5.* same name as one from second 2.5"):
        et.make_feature("twice")
    assert len(problems()) == 2


def test_a_built_in_keeps_its_name(install):
    install("usurper", "intensity", "def f(image): return 1")
    with pytest.warns(et.EntrotexWarning, match="usurper 2.5"):
        assert et.make_feature("intensity").transform([IMAGE]).shape == (1, 2)
    assert list(problems()) == [("intensity", "usurper 2.5")]
    with pytest.raises(PluginError, match="choose another name"):
        et.register_feature("lbp", np.mean, replace=True)


def test_unknown_names_list_the_choices():
    with pytest.raises(ParameterError, match=r"did you mean 'fuzzy_entropy'.*glcm, intensity"):
        et.make_feature("fuzy_entropy")
    with pytest.raises(ParameterError, match=r"no classifier 'cnn'.*svm"):
        et.make_classifier("cnn")
    with pytest.raises(ParameterError, match=r"no parameter 'tau'; its parameters are .*delay"):
        et.make_feature("sample_entropy", tau=2)


def test_registering_again():
    def make(value):
        def cell(image):
            return value

        return cell

    et.register_feature("mine", make(1))
    et.register_feature("mine", make(2))
    assert et.make_feature("mine").transform([IMAGE]) == 2
    with pytest.raises(PluginError, match="replace=True"):
        et.register_feature("mine", lambda image: 3)
    et.register_feature("mine", lambda image: 3, replace=True)
    assert et.make_feature("mine").transform([IMAGE]) == 3


def test_a_classifier_is_a_class_or_a_factory():
    et.register_classifier("centroid", NearestCentroid)
    et.register_classifier("manhattan", lambda: NearestCentroid(metric="manhattan"))
    et.register_classifier("nothing", lambda: 3)
    assert registry.name_of(et.make_classifier("centroid", shrink_threshold=0.1)) == "centroid"
    assert et.make_classifier("manhattan").metric == "manhattan"
    with pytest.raises(PluginError, match="not a scikit-learn estimator"):
        et.make_classifier("nothing")


def test_a_function_gets_grids_scales_and_colour():
    def spread(image, quantiles=(25, 75), transform=1):
        return transform * np.percentile(image, quantiles)

    et.register_feature("spread", spread)
    feature = et.make_feature(
        "spread", quantiles=[10, 50, 90], transform=[1, 2], scales=2, color="rgb"
    )
    colour = np.dstack([IMAGE, IMAGE // 2, IMAGE // 3])
    table = clone(feature).set_output(transform="pandas").transform([colour])
    assert table.shape == (1, 3 * 2 * 2 * 3)
    expected = 2 * np.median(et.coarse_grain(IMAGE // 2, 2))
    assert table.loc[0, "spread_1_quantiles=10x50x90_transform=2_scale=2_G"] == expected


def test_a_function_with_open_or_required_parameters():
    et.register_feature("open", lambda image, **params: params.get("a", 0))
    et.register_feature("needy", lambda image, level: level)
    assert clone(et.make_feature("open", a=[1, 2])).transform([IMAGE]).tolist() == [[1, 2]]
    assert et.make_feature("needy", level=4).transform([IMAGE]) == 4
    with pytest.raises(ParameterError, match=r"missing a required .*argument: 'level'"):
        et.make_feature("needy")


def test_a_notebook_function_reaches_workers():
    offset = 5
    et.register_feature("shifted", lambda image, gain=1: gain * image.mean() + offset)
    feature = pickle.loads(pickle.dumps(et.make_feature("shifted", gain=2)))
    assert registry.name_of(feature) == "shifted"
    (table,) = joblib.Parallel(2)([joblib.delayed(feature.transform)([IMAGE])])
    assert table == 2 * IMAGE.mean() + 5


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: image[0], "returned 40 values for this image and 64 for another"),
        (lambda image: {len(image): 1}, r"returned the keys \['40'\]"),
        (lambda image: 1 / (len(image) - 40), "raised ZeroDivisionError"),
        (lambda image: image.nope, "raised on a trial image AttributeError"),
        (lambda image: image, "must return a number, a vector or a dict"),
        (lambda image: None, "must return a number"),
    ],
)
def test_a_function_that_breaks_the_contract_is_named(function, message):
    et.register_feature("odd", function)
    with pytest.raises(PluginError, match=rf"'odd' \(registered from .*\) {message}"):
        et.make_feature("odd").fit_transform([IMAGE])


def test_a_function_must_heed_the_mask():
    inside = disc(IMAGE.shape)
    region = [np.ma.array(IMAGE, mask=~inside)]
    et.register_feature("by_masked_array", lambda image: image.mean())
    et.register_feature(
        "by_mask", lambda image, mask=None: image[... if mask is None else mask].mean()
    )
    et.register_feature("heedless", lambda image: np.asarray(image).mean())
    for name in ("by_masked_array", "by_mask"):
        assert et.make_feature(name).transform(region) == pytest.approx(IMAGE[inside].mean())
    with pytest.raises(PluginError, match="reads pixels outside the mask"):
        et.make_feature("heedless").transform(region)
