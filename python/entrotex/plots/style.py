"""What every plot shares: colours that colour-blind readers can tell apart, and literal text."""

from typing import Any

from matplotlib.axes import Axes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, without the yellow that vanishes on paper."""

GREY = "#666666"
SEQUENTIAL = "cividis"

_MARKERS = "osD^vPX*<>h"
_DASHES = ("-", "--", "-.", ":")


def literal(text: object, width: int = 48) -> str:
    """Make a user's text draw as it is written, never as mathtext, in at most `width` letters."""
    letters = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    if len(letters) > width:
        letters = f"{letters[: width // 2]}\N{HORIZONTAL ELLIPSIS}{letters[1 - width // 2 :]}"
    return letters.replace("$", r"\$")


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure, `size` inches large."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def series_style(index: int) -> dict[str, Any]:
    """Give a line its own colour, marker and dashes, so that it can be told apart in grey too."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "markersize": 4.5,
        "linewidth": 1.3,
    }


def open_frame(ax: Axes) -> None:
    """Drop the top and right edges, and put a faint grid behind the data."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e4e4e4", linewidth=0.6)
    ax.set_axisbelow(True)
