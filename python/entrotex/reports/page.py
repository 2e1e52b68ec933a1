"""What every report shares: the templates, and plots embedded in the page."""

import base64
import io
import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context, style
from matplotlib.figure import Figure

from entrotex._warnings import filtered

# Text stays text, so the browser finds a font for any script; the salt makes pages repeatable.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "entrotex", "font.size": 9}
_MISSING_GLYPH = "Glyph .* missing from|Matplotlib currently does not"
_STYLE_LOCK = threading.Lock()  # Matplotlib's settings are the whole process's


def render(template: str, **context: Any) -> str:
    """Fill in a template. Every value is escaped."""
    return _environment().get_template(template).render(**context)


def picture(draw: Callable[..., object], width: float, height: float, *arguments: Any) -> str:
    """Call ``draw(*arguments, ax=...)`` on a figure of this size in inches; give it as a URL."""
    svg = io.BytesIO()
    no_glyph_warnings = filtered("ignore", message=_MISSING_GLYPH)
    with _STYLE_LOCK, no_glyph_warnings, style.context("default"), rc_context(_SVG):
        figure = Figure((width, height))
        draw(*arguments, ax=figure.add_axes((0, 0, 1, 1)))
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def matrix_side(cells: int) -> float:
    """Give the inches that a row of a matrix needs."""
    return min(max(0.38 * cells, 1.8), 8)


def _number(value: float, digits: int = 3, factor: float = 1) -> str:
    return f"{factor * value:z.{digits}f}" if math.isfinite(value) else "\N{EN DASH}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("entrotex.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "percent": lambda value: _number(value, 1, 100),
        "thousands": "{:,}".format,
    }
    environment.globals |= {"picture": picture, "matrix_side": matrix_side}
    return environment
