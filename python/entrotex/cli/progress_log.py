"""Progress as occasional lines, for logs and pipes."""

import time
from collections.abc import Callable
from datetime import timedelta

_SECONDS_BETWEEN_LINES = 10


class ProgressLog:
    """A progress callback that stays silent through short runs."""

    def __init__(
        self, write: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._write = write
        self._clock = clock
        self._last_line = clock()
        self._starts: dict[str, tuple[float, int]] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        """Write a line with the time remaining, if the last one is old enough."""
        now = self._clock()
        started, resumed = self._starts.setdefault(stage, (now, done))
        if done > resumed and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) * (total - done) / (done - resumed)))
            self._write(f"{stage}: {done}/{total}, {left} remaining")
            self._last_line = now
