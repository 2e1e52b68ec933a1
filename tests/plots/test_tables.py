import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from entrotex.plots.bars import plot_bars
from entrotex.plots.curves import plot_curves
from entrotex.plots.matrices import plot_confusion, plot_matrix
from entrotex.plots.style import series_style


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_matrix_prints_each_defined_value_in_readable_ink(ax):
    assert plot_matrix(pd.DataFrame([[0.0, np.nan], [0.25, 1.0]]), ax, digits=2) is ax
    found = [(text.get_text(), text.get_color()) for text in ax.texts]
    assert found == [("0.00", "white"), ("0.25", "white"), ("1.00", "black")]


def test_a_large_matrix_has_a_colour_bar_instead_of_numbers(ax):
    plot_confusion(np.eye(200, dtype=int), range(200), ax)
    assert (len(ax.texts), len(ax.figure.axes), len(ax.get_xticks())) == (0, 2, 50)


def test_confusion_is_shaded_by_share_of_the_true_class(ax):
    plot_confusion([[90, 10], [1, 1]], ["many", "few"], ax)
    assert ax.images[0].get_array().tolist() == [[0.9, 0.1], [0.5, 0.5]]


def test_curves_show_the_table(ax):
    plot_curves(pd.DataFrame({"a": [1, 2], "b": [4, 3]}, index=[1, 5]), ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 1], [5, 2]], [[1, 4], [5, 3]]]


def test_forty_curves_differ_without_colour():
    styles = [series_style(index) for index in range(40)]
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == 40


def test_bars_show_values_and_intervals(ax):
    plot_bars(pd.DataFrame({"value": [3, 1], "low": [2, 0], "high": [4, 2]}, ["a", "b"]), ax)
    assert [bar.get_width() for bar in ax.patches] == [3, 1]
    assert ax.collections[0].get_segments()[0].tolist() == [[2, 0], [4, 0]]
