"""Membership functions over the histograms of the classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from entrotex.errors import ParameterError
from entrotex.plots.style import literal, open_frame, series_style

_COLUMNS = 3


class Panel(NamedTuple):
    """One feature: its fuzzy sets as (class index, membership along `grid`), and any samples."""

    name: str
    grid: NDArray[np.float64]
    curves: Sequence[tuple[int, NDArray[np.float64]]]
    values: NDArray[np.float64] | None = None


def plot_memberships(
    panels: Sequence[Panel],
    classes: Sequence[str],
    labels: NDArray[np.str_] | None = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Draw one panel a feature, with each class's histogram scaled to a peak of 1.

    `labels` gives the class of each of a panel's values.
    """
    if not panels:
        raise ParameterError("there is no feature to plot")
    axes = _new_axes(len(panels)) if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    if len(axes) != len(panels):
        raise ParameterError(
            f"ax needs one Axes for each of {len(panels)} features, got {len(axes)}"
        )
    for panel, target in zip(panels, axes, strict=True):
        if labels is not None:
            _draw_histograms(target, panel, [labels == label for label in classes])
        for code, curve in panel.curves:
            target.plot(panel.grid, curve, **_line_style(code))
        target.set(xlabel=literal(panel.name), xlim=panel.grid[[0, -1]], ylim=(0, 1.05))
        target.locator_params(nbins=5)
        open_frame(target)
    axes[0].set_ylabel("membership")
    figure = cast(Figure, axes[0].figure)
    keys = [Line2D([], [], **_line_style(code)) for code in range(len(classes))]
    names = [literal(label, 24) for label in classes]
    if ax is None:
        figure.legend(keys, names, loc="outside upper center", ncols=5, frameon=False)
    else:
        axes[0].legend(keys, names, frameon=False)
    return figure


def _line_style(code: int) -> dict[str, Any]:
    return series_style(code) | {"marker": None, "linewidth": 1.8}


def _new_axes(count: int) -> list[Axes]:
    from matplotlib import pyplot

    columns = min(count, _COLUMNS)
    rows = -(-count // columns)
    figure = pyplot.figure(figsize=(max(5, 3.3 * columns), 0.5 + 2.2 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _draw_histograms(ax: Axes, panel: Panel, members: Sequence[NDArray[np.bool_]]) -> None:
    if panel.values is None or len(panel.values) != len(members[0]):
        raise ParameterError("the samples and their classes differ in number")
    bins = int(np.clip(2 * np.sqrt(len(panel.values)), 10, 100))
    edges = np.linspace(panel.grid[0], panel.grid[-1], bins + 1)
    for code, member in enumerate(members):
        counts = np.histogram(panel.values[member], edges)[0]
        colour = series_style(code)["color"]
        ax.stairs(counts / max(1, counts.max()), edges, fill=True, alpha=0.25, color=colour)
