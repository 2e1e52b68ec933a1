"""The parameters that several commands share, described once and written into each docstring."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from entrotex.images.sampling import Sampling

Command = TypeVar("Command", bound=Callable[..., Any])

_SAMPLING = (inspect.getdoc(Sampling) or "").partition("----------")[2]
_SHARED = {
    "dataset": """
group : str, optional
    The column whose groups, such as patients, are never split between training and testing, or
    ``"none"``. By default it is found by its name, and subfolders of class folders are groups.
classes : sequence or str, optional
    The classes to keep, as ``["a", "b"]`` or ``"a,b"``.
skip_bad : bool, default=False
    Leave out the images that cannot be read or measured, rather than refuse them.""",
    "target": """
target : str, optional
    The column of a number to predict, in place of a class.""",
    "model": """
select : SPEC or selector, optional
    Keeps some of the features, chosen on the training data, such as ``"centre_distance"``.
context : bool, optional
    Also set each tile against its frame and neighbours. By default, if no feature is named.
smooth : bool, optional
    Average each tile's score with its neighbours'. By default, as `context`.
seed : int, default=0
    For every random choice.""",
    "force": """
force : bool, default=False
    Replace any file in an output's place, except an input.""",
    "jobs": """
n_jobs : int, optional
    Worker processes for the fits. Default: those of ``joblib.parallel_config``, or else one a
    core if the fits are slow.""",
    "progress": """
progress : callable, optional
    Called as ``progress(stage, done, total)``.""",
    "sampling": _SAMPLING,
    "reading": _SAMPLING[_SAMPLING.index("mask_label :") :],
}


def documented(command: Command) -> Command:
    """Fill in each ``{name}`` of a command's docstring."""
    text = inspect.cleandoc(command.__doc__ or "")
    for name, parameters in _SHARED.items():
        text = text.replace(f"{{{name}}}", textwrap.dedent(parameters).strip())
    command.__doc__ = text
    return command
