"""Run tasks through joblib, on local processes or on a Dask cluster."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from entrotex.errors import EntrotexError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def configured_workers() -> int:
    """Count the workers of the caller's ``joblib.parallel_config``: 1 if there is none."""
    if "joblib" not in sys.modules:  # nobody can have configured it
        return 1
    from joblib import effective_n_jobs

    return max(int(effective_n_jobs(None)), 2 if on_cluster() else 1)


def on_cluster() -> bool:
    """Tell whether joblib is sending its tasks to Dask."""
    from joblib.parallel import get_active_backend

    return hasattr(get_active_backend()[0], "client")


def run_tasks(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield ``function(*task)`` for each task, from joblib's workers.

    Unlike a bare `joblib.Parallel` on Dask, this survives the death of a worker: joblib would
    scatter each large argument to a single worker, and wait for ever once that one is gone.
    A tuple is never scattered.
    """
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import MultiprocessingBackend, get_active_backend

    calls = (delayed(_call)((function, task)) for task in tasks)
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


def _call(call: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    function, arguments = call
    return function(*arguments)
