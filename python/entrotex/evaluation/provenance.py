"""What a report says of its run: the data's size, the versions, and a command to paste."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.assessment import Assessment
from entrotex.extraction.failures import FailedImage
from entrotex.extraction.keys import versions
from entrotex.extraction.survey import Survey


@dataclass(frozen=True)
class DataSummary:
    """The size of a data set, as it was sampled and split.

    Attributes
    ----------
    images, samples : int
    classes : dict
        The number of samples of each label.
    units : int
        The number of independent parts, which are never divided.
    unit : {"group", "frame", "image"}
        What those parts are.
    copies : int
        Images that repeat another.
    tested : int
        Samples that were tested at least once.
    regions : bool
        Whether only the pixels inside masks were measured.
    skipped : list of FailedImage
        The bad images that were left out, each with ``path`` and ``cause``.
    skipped_by_class : dict
    trained_on : int
        Images left out because the saved model that was tested had learned from them.
    notes : list of str
        Sentences on how the data set was read, and what was left out.
    """

    images: int
    samples: int
    classes: dict[Any, int]
    units: int
    unit: str
    copies: int
    tested: int
    regions: bool
    skipped: list[FailedImage]
    skipped_by_class: dict[Any, int]
    trained_on: int
    notes: list[str]

    @classmethod
    def of(cls, survey: Survey, test: Assessment | None = None) -> "DataSummary":
        """Count what was sampled, and what was tested if there was a test."""
        table, dataset = survey.table, survey.dataset
        images = table.samples[np.unique(table.image, return_index=True)[1]]
        classes = (
            test.classes if test else np.unique(table.target[: 0 if table.is_numeric else None])
        )
        return cls(
            len(images),
            samples=len(table),
            classes={each: int(np.sum(table.target == each)) for each in classes.tolist()},
            units=len(np.unique(table.unit)),
            unit="group" if dataset.groups else "frame" if len(table) > len(images) else "image",
            copies=len(images) - len(set(images[["digest", "region_digest"]].tolist())),
            tested=len(np.unique(np.concatenate([f.test for f in test.folds]))) if test else 0,
            regions=bool(table.samples["is_region"].any()),
            skipped=[failure.named(dataset) for failure in survey.skipped],
            skipped_by_class=survey.skipped_by_class(),
            trained_on=survey.trained_on,
            notes=survey.notes(),
        )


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


def reading_options(group: str | None, classes: Any, skip_bad: bool) -> dict[str, Any]:
    """Give the options that chose a data set's rows and groups, as a command spells them."""
    listed = classes if classes is None or isinstance(classes, str) else ",".join(map(str, classes))
    return {"group": group, "classes": listed, "skip_bad": bool(skip_bad) or None}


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
        elif isinstance(value, tuple):
            numbers = list(map(str, value))
            words += [f"--{flag}", *(numbers if name == "range" else [",".join(numbers)])]
        elif value is not None:
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", str(item)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
