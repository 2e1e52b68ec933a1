import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from entrotex.classifiers.fuzzy import Mamdani
from entrotex.errors import ParameterError
from fuzzy_cases import blobs, surface_rules


def test_each_feature_gets_its_sets_over_the_class_histograms():
    X, y = blobs(3, 4)
    base = Mamdani(support="triangle").fit(X, y).rule_base_
    figure = base.plot(X, y)
    pyplot.close(figure)
    assert [ax.get_xlabel() for ax in figure.axes] == list(X)
    for condition, line in zip((r.when[2] for r in base.rules), figure.axes[2].lines, strict=True):
        assert np.interp(condition.triangle, *line.get_data()) == pytest.approx([0, 1, 0])
    assert [patch.get_data().values.max() for patch in figure.axes[2].patches] == [1] * 3


def test_names_are_drawn_as_written():
    X, y = blobs(2, 1)
    X.columns, y = [r"$\broken{$"], np.where(y == "c0", "_hidden", r"$\frac$")
    ax = Figure().add_subplot()
    Mamdani().fit(X, y).rule_base_.plot(X, y, ax=ax).draw_without_rendering()
    assert len(ax.get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": "roughnes"}, "closest: 'roughness'"),
        ({"ax": Figure().add_subplot()}, "one Axes for each of 2"),
        ({"X": [[0, 0]]}, "together"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ParameterError, match=message):
        surface_rules().plot(**arguments)
