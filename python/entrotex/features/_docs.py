"""A transformer's docstring, composed from its function's so that no text is written twice."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from entrotex.measures.pairwise import fuzzy_entropy

_ENTRY = re.compile(r"^(\w[\w, ]*) : (.*\n(?:    .*\n)+)", re.MULTILINE)
_LAYOUT = """{summary}

{formula}

``transform`` takes a stack, or a list of images or paths, and gives one row an image. A masked
array is measured where it is not masked. A list for a parameter gives columns for each value.

Parameters
----------
{parameters}
Examples
--------
>>> image = [[row * column % 7 for column in range(20)] for row in range(20)]
>>> feature = {name}(scales=2).set_output(transform="pandas")
>>> list(feature.transform([image]))
['{prefix}_scale=1', '{prefix}_scale=2']
"""
_COLOR = '{"grey", "rgb", "hsv"}\n    The channels, each measured alone. Grey is the luma.\n'


def compose(feature: type, function: Callable[..., Any]) -> str:
    """Join the class's summary, the function's formula and the text of each parameter."""
    own = inspect.cleandoc(feature.__doc__ or "") + "\n"
    entries = {"color": _COLOR} | _described(function) | _entries(own)
    formula = re.split(r"\n\n\w+\n-+\n", inspect.getdoc(function) or "")[0]
    names = [name for name in inspect.signature(feature).parameters if name in entries]
    return _LAYOUT.format(
        summary=own.partition("\n")[0],
        formula=formula,
        parameters="".join(f"{name} : {entries[name]}" for name in names),
        name=feature.__name__,
        prefix=function.__name__,
    )


def with_color_and_scales(doc: str) -> str:
    """Write out the two parameters that every feature of grey images has."""
    text = f"color : {_COLOR}scales : {_described(fuzzy_entropy).get('scales')}"
    return inspect.cleandoc(doc).replace("{color_and_scales}\n", text)


def _described(function: Callable[..., Any]) -> dict[str, str]:
    return _entries((inspect.getdoc(function) or "") + "\n")


def _entries(doc: str) -> dict[str, str]:
    return {name: text for names, text in _ENTRY.findall(doc) for name in names.split(", ")}
