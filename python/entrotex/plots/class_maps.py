"""A map of classes, or of a number, laid over its image."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex.plots.maps import for_display

# Okabe and Ito's colours first, in an order that stands out from pink and purple stains.
_FIRST = "0072B2 F0E442 009E73 D55E00 56B4E9 E69F00 CC79A7 332288 88FF66 882255 00FFFF 996633"
_OPACITY, _MOST_IN_LEGEND, _DPI = 0.45, 30, 100


def class_colours(count: int) -> NDArray[np.uint8]:
    """Give black for the code 0, and then a colour for each class, of shape (count + 1, 3)."""
    first = [tuple(bytes.fromhex(code)) for code in _FIRST.split()]
    more = (
        colorsys.hsv_to_rgb(k * 0.618 % 1, 0.5 + k % 2 / 2, 255 - k % 3 * 60) for k in range(count)
    )
    return np.array([(0, 0, 0), *first, *more][: count + 1]).astype(np.uint8)


def class_overlay(
    ground: NDArray[Any],
    values: NDArray[Any],
    names: Sequence[str],
    areas: NDArray[Any],
    title: str,
) -> NDArray[np.uint8]:
    """Tint a picture by its classes, hatch what was skipped, and put a legend at its right.

    Parameters
    ----------
    ground : ndarray of shape (H, W) or (H, W, 3)
    values : ndarray of shape (H, W)
        Codes, with 1 for the first of `names` and 0 for skipped; or floats, with NaN for skipped,
        of the one quantity in `names`.
    names : sequence of str
    areas : ndarray of shape (len(names) + 1,)
        The size of each code.
    title : str

    Returns
    -------
    ndarray of uint8, shape (rows, columns, 3)
        The picture is at the top left, pixel for pixel.
    """
    from matplotlib import colormaps
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    from entrotex.plots.style import literal

    scale = max(1, max(values.shape) / 900)
    figure = Figure(figsize=(3.6, max(len(values) / _DPI / scale, 2.5)), dpi=_DPI * scale)
    entries: list[tuple[Patch, str]] = []
    if values.dtype.kind == "f":
        skipped, key = np.isnan(values), ScalarMappable(Normalize(), colormaps["viridis"])
        key.set_clim(*np.percentile(values[~skipped] if not skipped.all() else 0, [0, 100]))
        bar = figure.colorbar(key, figure.add_axes((0.08, 0.06, 0.07, 0.62)))
        bar.set_label(literal(names[0]))
        tint = key.to_rgba(values, bytes=True)[..., :3]
    else:
        colours, skipped = class_colours(len(names)), values == 0
        tint, largest = colours[values], np.argsort(-areas[1:], kind="stable")[:_MOST_IN_LEGEND]
        for code in np.sort(largest) + 1:
            label = f"{literal(names[code - 1], 28)}  {areas[code] / areas[1:].sum():.1%}"
            entries.append((Patch(facecolor=colours[code] / 255), label))
        figure.set_figheight(max(figure.get_figheight(), 0.23 * len(entries) + 0.8))
    if areas[0]:
        entries.append((Patch(facecolor="white", edgecolor="grey", hatch="////"), "skipped"))
    handles, labels = [each for each, _ in entries], [f" {label}" for _, label in entries]
    figure.legend(
        handles, labels, loc="upper left", title=literal(title, 36), frameon=False, alignment="left"
    )
    (canvas := FigureCanvasAgg(figure)).draw()
    legend = np.asarray(canvas.buffer_rgba())[..., :3]

    height, width = values.shape
    page = np.full((max(height, len(legend)), width + legend.shape[1], 3), 255, np.uint8)
    page[: len(legend), width:] = legend
    shown, picture = np.atleast_3d(for_display(ground)), page[:height, :width]
    picture[:] = shown * np.float32(1 - _OPACITY) + tint * np.float32(_OPACITY)
    np.copyto(picture, shown, "unsafe", skipped[..., None])
    diagonals = np.add.outer(np.arange(height, dtype="i4"), np.arange(width, dtype="i4"))
    picture[skipped & (diagonals % round(12 * scale) < scale)] = 150
    return page
