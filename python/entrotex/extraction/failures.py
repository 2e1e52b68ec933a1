"""Images that could not be read or measured, and the file that lists them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from entrotex._authorship import is_ours
from entrotex._output import write_csv
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError, ImageError

_MOST_LISTED = 1000


class FailedImage(NamedTuple):
    """An image that is missing from an output, and why."""

    path: str
    cause: str


class Failure(NamedTuple):
    """What went wrong with the image at one place of a data set."""

    image: int
    cause: str
    kind: type[EntrotexError] = ImageError

    def named(self, dataset: Dataset) -> FailedImage:
        """Give the image's name with the cause."""
        cause = self.cause.encode(errors="backslashreplace").decode()  # like the name
        return FailedImage(dataset.name(self.image), cause)


def raise_failures(failures: Sequence[Failure], dataset: Dataset, advice: str = "") -> None:
    """Raise one error that lists the failures, if there are any."""
    if not failures:
        return
    lines = [": ".join(failure.named(dataset)) for failure in sorted(failures)]
    if len(lines) == len(dataset) > 1:  # most likely for one cause
        lines = [f"none of the {len(lines)} images could be measured. The first: {lines[0]}"]
    elif len(lines) > 1:
        more = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
        heading = f"{len(lines):,} of the {len(dataset):,} images cannot be used:"
        lines = ["\n  ".join([heading, *lines[:_MOST_LISTED], *more])]
    raise failures[0].kind("\n".join([*lines, advice]).strip())


def record_failures(path: Path, failures: Sequence[Failure], dataset: Dataset) -> list[FailedImage]:
    """List the failures in a CSV file. If there are none, remove an earlier run's list."""
    failed = [failure.named(dataset) for failure in sorted(failures)]
    if failed:
        write_csv(path, FailedImage._fields, failed)
    elif path.is_file() and is_ours(path):
        path.unlink()
    return failed
