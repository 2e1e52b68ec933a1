"""Change the process's warning filters only for a while, also when several threads do.

`warnings.catch_warnings` is not thread-safe: it saves all the filters and puts them back, so two
blocks that overlap restore each other's changes.
"""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@contextmanager
def filtered(
    action: str, category: type[Warning] = Warning, *, message: str = "", module: str = ""
) -> Iterator[None]:
    """Add one filter for the length of the block, and touch no other."""
    entry = (action, re.compile(message), category, re.compile(module), 0)
    filters: Any = warnings.filters
    filters.insert(0, entry)
    try:
        yield
    finally:
        with suppress(ValueError):  # someone has reset the filters
            filters.remove(entry)


class _OverlappingCalls:
    """Restores the filters once the last of some calls that ran side by side has returned."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._threads: set[int] = set()
        self._saved: tuple[Any, list[Any], Any] = ([], [], None)

    def __enter__(self) -> None:
        with self._lock:
            if not self._running:
                self._threads.clear()
                self._saved = warnings.filters, list(warnings.filters), warnings.showwarning
            self._running += 1
            self._threads.add(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._running -= 1
            if not self._running and len(self._threads) > 1:
                filters, entries, warnings.showwarning = self._saved
                filters[:] = entries
                warnings.filters = filters


_CALLS = _OverlappingCalls()


def restores_filters(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Let threads call a function whose libraries use `catch_warnings`, as scikit-learn does."""

    @wraps(function)
    def guarded(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        with _CALLS:
            return function(*arguments, **options)

    return guarded
