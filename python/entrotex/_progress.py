"""The callback through which every workflow reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called as ``progress(stage, done, total)``, from the calling thread."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
