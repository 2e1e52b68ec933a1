"""Pictures of maps: values over an image, and scores laid over their frame."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 12

# Cyan stands out from grey and from red or stained tissue, for colour-blind readers too.
TINT = np.array([0, 230, 255], dtype=np.float32)
_MOST_OPACITY = 0.55
_BAND_PIXELS = 2**22

Scores = NDArray[np.floating[Any]]


def overlay(
    frame: NDArray[Any],
    scores: Scores | Callable[[slice], Scores],
    mask: NDArray[np.bool_] | None = None,
) -> NDArray[np.uint8]:
    """Tint a frame by its scores, and outline a mask, or else where they pass 0.5.

    Parameters
    ----------
    frame : ndarray of shape (H, W) or (H, W, 3)
    scores : ndarray of shape (H, W), or a function that gives a slice of its rows
        From 0 to 1. NaN is left untinted.
    mask : ndarray of shape (H, W), optional

    Returns
    -------
    ndarray of uint8, shape (H, W, 3)
    """
    height, width = frame.shape[:2]
    paint = scores if callable(scores) else scores.__getitem__
    line, rows = max(1, min(height, width) // 400), max(1, _BAND_PIXELS // width)
    picture, ends = np.empty((height, width, 3), dtype=np.uint8), _display_range(frame)
    for top in range(0, height, rows):  # so that no array of floats is of the frame's size
        first, band = max(0, top - 2 * line), picture[top : top + rows]
        near = paint(wider := slice(first, min(height, top + rows + 2 * line)))
        own = slice(top - first, top - first + len(band))
        shown = for_display(frame[top : top + rows], ends)
        opacity = np.nan_to_num(near[own]).astype(np.float32) * _MOST_OPACITY
        for channel, tint in enumerate(TINT):
            plane = shown if shown.ndim == 2 else shown[..., channel]
            band[..., channel] = plane + opacity * (tint - plane) + 0.5
        inner = _shrunk(found := near > 0.5 if mask is None else mask[wider], line)
        band[(found & ~inner)[own]] = 0
        band[(inner & ~_shrunk(inner, line))[own]] = 255
    return picture


def plot_map(
    values: NDArray[np.floating[Any]],
    *,
    window: int = 1,
    step: int = 1,
    title: str = "",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a map with a colour bar, each value at its window's centre in the image's pixels."""
    from matplotlib import colormaps

    from entrotex.plots.style import axes_or_new, literal

    ax = axes_or_new(ax)
    start = (window - step) / 2
    bottom, right = (start + count * step for count in values.shape)
    # A few flat windows must not squeeze all the others into one colour.
    defined = values[np.isfinite(values)]
    low, high = np.percentile(defined, [0.5, 99.5]) if defined.size else (0, 1)
    clipped = low < high and defined.size >= 200
    drawn = ax.imshow(
        values,
        cmap=colormaps["viridis"].with_extremes(bad="#dddddd"),
        extent=(start, right, bottom, start),
        vmin=low if clipped else None,
        vmax=high if clipped else None,
    )
    ax.figure.colorbar(drawn, ax=ax, shrink=0.85, extend="both" if clipped else "neither")
    ax.set(xlabel="column", ylabel="row")
    ax.set_title(literal(title, 60), fontsize="medium")
    return ax


def map_figure(
    pages: NDArray[np.floating[Any]],
    names: Sequence[str],
    place: int | None = None,
    *,
    window: int,
    step: int,
) -> "Figure":
    """Draw the first `MOST_PANELS` maps of a (maps, rows, cols) stack in one figure.

    Those of a volume lie at this `place` along its slices.
    """
    from matplotlib.figure import Figure

    count = min(len(pages), MOST_PANELS)
    columns = int(np.ceil(np.sqrt(count)))
    rows = -(-count // columns)
    side = 6 if count == 1 else 4
    tallness = float(np.clip(pages.shape[1] / pages.shape[2], 0.4, 1.6))
    size = columns * (side + 1.2), rows * (side * tallness + 0.4)
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    for page in range(count):
        ax = figure.add_subplot(rows, columns, page + 1)
        plot_map(pages[page], window=window, step=step, title=names[page], ax=ax)
    notes = [f"The first {count} of {len(pages)} maps"] * (count < len(pages))
    if place is not None:
        notes.append(f"Slices {place * step} to {place * step + window - 1}")
    if notes:
        figure.suptitle(". ".join(notes))
    return figure


def fullest_slice(known: NDArray[np.bool_]) -> int:
    """Choose the slice of a volume to show: the middle one of those of which most is known."""
    fullest = np.flatnonzero((sizes := known.sum(axis=(1, 2))) == sizes.max())
    return int(fullest[len(fullest) // 2])


def for_display(frame: NDArray[Any], ends: tuple[float, float] | None = None) -> NDArray[Any]:
    """Bring pixels of any type to 0..255, from their own range or from that between `ends`."""
    frame = np.ma.getdata(frame)
    if frame.dtype == np.uint8:
        return frame
    low, high = ends or _display_range(frame)
    values = np.nan_to_num(frame.astype(np.float32), posinf=0, neginf=0) - np.float32(low)
    return values * np.float32(255 / (high - low or 1))


def _display_range(frame: NDArray[Any]) -> tuple[float, float]:
    values = np.ma.getdata(frame)
    finite: Any = np.isfinite(values) if values.dtype.kind == "f" else True
    return float(values.min(where=finite, initial=0)), float(values.max(where=finite, initial=0))


def _shrunk(region: NDArray[np.bool_], by: int) -> NDArray[np.bool_]:
    padded = np.pad(region, by)
    rows = padded[: -2 * by] & padded[by:-by] & padded[2 * by :]
    return rows[:, : -2 * by] & rows[:, by:-by] & rows[:, 2 * by :]
