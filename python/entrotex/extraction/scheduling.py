"""Run many fits: here while they are quick, on joblib's workers once that pays."""

import itertools
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from entrotex._checks import integer
from entrotex._threads import default_threads
from entrotex.extraction.parallel import configured_workers, run_tasks

Result = TypeVar("Result")
Remark = tuple[type[Warning], str]

_TRIAL_SECONDS = 0.5
_WORTH_WORKERS_SECONDS = 5.0  # a new worker takes a second or two to import scikit-learn


def spread(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    count: int,
    n_jobs: int | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield ``(place, function(*task))`` for each of `count` tasks, in any order.

    `n_jobs`, or else the caller's ``joblib.parallel_config``, fixes the workers. Each distinct
    warning is raised once, in this process.
    """
    calls = ((function, place, task, os.getpid()) for place, task in enumerate(tasks))
    if n_jobs is None and configured_workers() == 1:
        outcomes = _here_then_on_workers(calls, count)
    else:
        outcomes = run_tasks(_recorded, calls, n_jobs=n_jobs, ordered=False)
    seen: set[Remark] = set()
    for place, result, remarks in outcomes:
        for category, message in remarks - seen:
            warnings.warn(message, category, stacklevel=2)
        seen |= remarks
        yield place, result


def check_jobs(n_jobs: int | None) -> int | None:
    """Check a number of worker processes; -1 and any larger number mean one a core."""
    if n_jobs is None:
        return None
    from joblib import cpu_count

    return int(cpu_count() if n_jobs == -1 else min(integer("n_jobs", n_jobs, 1), cpu_count()))


def _here_then_on_workers(
    calls: Iterator[tuple[Any, ...]], count: int
) -> Iterator[tuple[int, Any, set[Remark]]]:
    start, cores = time.perf_counter(), default_threads()
    for done, outcome in enumerate(itertools.starmap(_recorded, calls), 1):
        yield outcome
        spent, left = time.perf_counter() - start, count - done
        is_long = spent > _TRIAL_SECONDS and spent / done * left > _WORTH_WORKERS_SECONDS
        if is_long and (workers := min(cores, left)) > 1:
            yield from run_tasks(_recorded, calls, n_jobs=workers, ordered=False)


def _recorded(
    function: Callable[..., Result], place: int, task: tuple[Any, ...], caller: int
) -> tuple[int, Result, set[Remark]]:
    if os.getppid() == caller != os.getpid():
        _exit_with(caller)
    with _RECORDER.listening() as remarks:
        result = function(*task)
    return place, result, remarks


class _Recorder:
    """Collects each thread's warnings. ``catch_warnings`` would mix up those of all threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._remarks: dict[int, list[set[Remark]]] = {}
        self._show_others: Any = warnings.showwarning

    def __call__(self, message: Warning | str, category: type[Warning], *where: Any) -> None:
        if nested := self._remarks.get(threading.get_ident()):
            nested[-1].add((category, str(message)))
        else:
            self._show_others(message, category, *where)

    @contextmanager
    def listening(self) -> Iterator[set[Remark]]:
        """Give the set that this thread's warnings go to, until the block ends."""
        thread = threading.get_ident()
        with self._lock:
            if not self._remarks and not self._is_installed():
                self._show_others, warnings.showwarning = warnings.showwarning, self  # type: ignore[assignment]
            (nested := self._remarks.setdefault(thread, [])).append(set())
        try:
            yield nested[-1]
        finally:
            with self._lock:
                nested.pop()
                if not nested:
                    del self._remarks[thread]
                if not self._remarks and self._is_installed():
                    warnings.showwarning = self._show_others

    def _is_installed(self) -> bool:
        return warnings.showwarning is self


_RECORDER = _Recorder()


@cache
def _exit_with(parent: int) -> None:
    """End this worker if its parent is killed; joblib would leave it waiting for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
