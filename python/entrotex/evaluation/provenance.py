"""What a report needs to let someone repeat its run: versions, and a command to paste."""

import os
import platform
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

from entrotex.datasets.dataset import Dataset

_LIBRARIES = ("entrotex", "numpy", "scipy", "scikit-learn", "scikit-image", "pillow")


@dataclass(frozen=True)
class Run:
    """How a result came about.

    Attributes
    ----------
    dataset : str or None
        The folder or CSV file; None for images in memory.
    settings : dict
        Each option, with defaults filled in.
    command : str
        Repeats the run.
    versions : dict
    inputs : list of str
        The files that were read, which saving never replaces.
    """

    dataset: str | None
    settings: dict[str, Any]
    command: str
    versions: dict[str, str]
    inputs: list[str] = field(repr=False)

    @classmethod
    def of(
        cls, verb: str, dataset: Dataset, settings: dict[str, Any], typed: dict[str, Any]
    ) -> "Run":
        """Record a run. `typed` holds the options that the command spells otherwise."""
        command = command_line(verb, dataset, settings | typed)
        given = {name: value for name, value in settings.items() if value is not None}
        return cls(dataset.source, given, command, dict(versions()), dataset.files)


@cache
def versions() -> dict[str, str]:
    """Give the versions of everything that can change a result."""
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def command_line(verb: str, dataset: Dataset, options: Mapping[str, Any]) -> str:
    """Write an ``entrotex`` command that a shell reads back word for word.

    An option that is None is left out, True and False make a switch, and a list repeats it.
    Images that came from memory are written as ``DATASET``.
    """
    source = dataset.source or "DATASET"
    words = ["entrotex", verb, f"./{source}" if source.startswith("-") else source]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", str(item)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
