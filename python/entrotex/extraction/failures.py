"""Images that could not be read or measured, and the file that lists them."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from entrotex._output import write_csv
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError, EntrotexWarning, ImageError

_MOST_LISTED = 1000


class FailedImage(NamedTuple):
    """An image that is missing from an output, and why."""

    path: str
    cause: str


class Failure(NamedTuple):
    """What went wrong with the image at one place of a data set.

    With the number of a `part`, only windows of that part are lost, and the rest is kept.
    """

    image: int
    cause: str
    kind: type[EntrotexError] = ImageError
    part: int = 0

    def named(self, dataset: Dataset) -> FailedImage:
        """Give the image's name with the cause."""
        cause = self.cause.encode(errors="backslashreplace").decode()  # like the name
        return FailedImage(dataset.name(self.image), cause)


def lost_images(failures: Iterable[Failure]) -> set[int]:
    """Give the images that failed whole."""
    return {failure.image for failure in failures if not failure.part}


def warn_of_damage(failures: Sequence[Failure], dataset: Dataset) -> list[Failure]:
    """Warn of the parts that were lost from images which are kept, and give the other failures."""
    lost = lost_images(failures)
    for failure in failures:
        if failure.image not in lost:
            message = f"{': '.join(failure.named(dataset))}; the rest is kept"
            warnings.warn(message, EntrotexWarning, stacklevel=3)
    return [failure for failure in failures if not failure.part]


def raise_failures(failures: Sequence[Failure], dataset: Dataset, advice: str = "") -> None:
    """Raise one error that lists the failures, if there are any."""
    if not (failures := [failure for failure in failures if not failure.part]):
        return
    lines = [": ".join(failure.named(dataset)) for failure in sorted(failures, key=_order)]
    if len(lines) == len(dataset) > 1:  # most likely for one cause
        lines = [f"none of the {len(lines)} images could be measured. The first: {lines[0]}"]
    elif len(lines) > 1:
        more = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
        heading = f"{len(lines):,} of the {len(dataset):,} images cannot be used:"
        lines = ["\n  ".join([heading, *lines[:_MOST_LISTED], *more])]
    raise failures[0].kind("\n".join([*lines, advice]).strip())


def record_failures(path: Path, failures: Sequence[Failure], dataset: Dataset) -> list[FailedImage]:
    """List the failures in a CSV file. If there are none, remove an earlier run's list."""
    failed = [failure.named(dataset) for failure in sorted(failures, key=_order)]
    if failed:
        write_csv(path, FailedImage._fields, failed)
    elif is_failure_list(path):
        path.unlink()
    return failed


def is_failure_list(path: Path) -> bool:
    """Tell whether a file is one that `record_failures` wrote."""
    with suppress(OSError), path.open("rb") as file:
        return file.readline(99).rstrip() == ",".join(FailedImage._fields).encode()
    return False


def _order(failure: Failure) -> tuple[int, int]:
    return failure.image, failure.part
