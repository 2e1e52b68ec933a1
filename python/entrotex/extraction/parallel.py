"""Run tasks through joblib, on local processes or on a Dask cluster."""

import itertools
import logging
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from entrotex.errors import EntrotexError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_TASKS_A_THREAD = 4


def configured_workers() -> int:
    """Count the workers of the caller's ``joblib.parallel_config``: 1 if there is none."""
    if "joblib" not in sys.modules:  # nobody can have configured it
        return 1
    from joblib import effective_n_jobs

    count = int(effective_n_jobs(None))
    return count if _dask_client() is None else max(count, 2)  # 1 would mean this process


def run_tasks(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield ``function(*task)`` for each task, from joblib's workers.

    Results come in the order of the tasks, unless `ordered` is false.
    """
    client = _dask_client()
    if client is not None:
        yield from _on_cluster(client, function, tasks, ordered)
        return
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import MultiprocessingBackend, get_active_backend

    calls = (delayed(function)(*task) for task in tasks)
    backend, streamed = get_active_backend()[0], "generator" if ordered else "generator_unordered"
    if isinstance(backend, MultiprocessingBackend):
        # Its forked workers would inherit the kernels' locks, and take no plugin from a notebook.
        yield from Parallel(effective_n_jobs(n_jobs), "loky", return_as=streamed)(calls)
    elif backend.supports_return_generator:
        yield from Parallel(n_jobs, return_as=streamed)(calls)
    else:
        with Parallel(n_jobs) as parallel:
            while some := list(itertools.islice(calls, 4 * effective_n_jobs(n_jobs))):
                yield from parallel(some)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the block's joblib tasks to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise EntrotexError("a scheduler needs Dask: pip install distributed") from error
    from joblib import parallel_config

    # Dask would log the tracebacks of what it then raises, and we report. Its loggers take the
    # package's level, but for the two that it gives their own.
    for name in ("distributed", "distributed.client", "distributed.gc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise EntrotexError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        if not client.nthreads():
            try:
                client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
            except TimeoutError as error:
                raise EntrotexError(f"the Dask scheduler at {address} has no workers") from error
        yield


def _dask_client() -> Any:
    """Give the client to which joblib is sending its tasks, or None."""
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def _on_cluster(
    client: Any, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], ordered: bool
) -> Iterator[Result]:
    """Submit tasks to Dask itself, a few ahead.

    joblib would run them in this process if the cluster has one thread. It would also scatter
    each large argument to a single worker, and wait for ever once that one is gone.
    """
    from distributed import as_completed
    from distributed.comm.core import CommClosedError

    address = client.scheduler.address
    # Bound in a partial, the arguments are not searched for Dask's own objects.
    futures = (client.submit(partial(function, *task), pure=False) for task in tasks)
    try:
        ahead = _TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)
        if ordered:
            queue = deque(itertools.islice(futures, ahead))
            while queue:
                yield queue.popleft().result()
                queue.extend(itertools.islice(futures, 1))
        else:
            finished = as_completed(list(itertools.islice(futures, ahead)), loop=client.loop)
            for future in finished:
                yield future.result()
                finished.update(list(itertools.islice(futures, 1)))
    except Exception as error:
        # Dask raises one of several errors, depending on what the client was doing.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise EntrotexError(f"the Dask scheduler at {address} was lost") from error
