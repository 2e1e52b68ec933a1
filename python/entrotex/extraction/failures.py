"""Images that a batch job passed over, and the file that lists them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from entrotex._authorship import is_ours
from entrotex._output import write_csv
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError
from entrotex.extraction.measuring import Failure

_HEADER = ("path", "cause")


class FailedImage(NamedTuple):
    """An image that is missing from an output, and why."""

    path: str
    cause: str


def failed_images(failures: Sequence[Failure], dataset: Dataset) -> list[FailedImage]:
    """Name each failure's image."""
    return [_failed(dataset.name(failure.index), str(failure.error)) for failure in failures]


def _failed(name: str, message: str) -> FailedImage:
    message = message.encode(errors="backslashreplace").decode()  # like the name
    absolute = Path(name).absolute()  # as a worker knows it
    return FailedImage(name, message.removeprefix(f"{absolute}: ").removeprefix(f"{name}: "))


def all_failed(failures: Sequence[Failure]) -> EntrotexError:
    """Give the one error for a job in which no image could be measured."""
    first = failures[0].error
    if len(failures) == 1:
        return first
    return type(first)(f"none of the {len(failures)} images could be measured. The first: {first}")


def record_failures(path: Path, failed: Sequence[FailedImage]) -> None:
    """List the failures in a CSV file. If there are none, remove an earlier run's list."""
    if failed:
        write_csv(path, _HEADER, failed)
    elif path.is_file() and is_ours(path):
        path.unlink()
