"""Tell of the images that a command passed over."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from entrotex.cli.console import tell

if TYPE_CHECKING:
    from entrotex.extraction.failures import FailedImage

_MOST_SHOWN = 20


def exit_on_failures(failures: "list[FailedImage]", listed_in: Path) -> None:
    """List the failures, if there are any, and exit with status 1."""
    if not failures:
        return
    tell(f"Error: {len(failures)} image(s) failed and were left out; see {listed_in}")
    for path, cause in failures[:_MOST_SHOWN]:
        tell(f"  {path}: {cause}")
    if len(failures) > _MOST_SHOWN:
        tell(f"  and {len(failures) - _MOST_SHOWN} more")
    raise typer.Exit(1)
