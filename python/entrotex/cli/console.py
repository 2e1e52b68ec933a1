"""Terminal output. Text from users and files is never read as markup or as control codes."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from entrotex._progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    """Print a result to standard output."""
    print(plain(text))


def tell(text: object) -> None:
    """Print a warning or an error to standard error."""
    print(plain(text), file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Give a progress callback that shows a bar a stage, with the time remaining.

    In a log or a pipe it prints a line now and then instead.
    """
    if not sys.stderr.isatty():
        from entrotex.cli.progress_log import ProgressLog

        yield ProgressLog(tell)
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        refresh_per_second=4,
        speed_estimate_period=120,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = display.add_task(plain(stage), total=total, completed=done)
        display.update(tasks[stage], completed=done, total=total)

    with display:
        yield show
