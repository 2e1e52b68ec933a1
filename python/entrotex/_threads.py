"""How many threads the kernels use."""

import os
import sys

from entrotex import _kernels
from entrotex._checks import integer

MAX_THREADS = 1024
_CORES = _kernels.available_cores()


def default_threads() -> int:
    """Return the cores that this process may use, or its share of them inside a worker.

    joblib and Dask give each worker its share in ``OMP_NUM_THREADS``. The workers of a
    ``multiprocessing`` pool are told nothing, and take one thread each.
    """
    share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if share.isdecimal() and int(share) > 0:
        return min(int(share), _CORES)
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.current_process().daemon:
        return 1
    return _CORES


def resolve_threads(n_threads: object) -> int:
    """Check an ``n_threads`` parameter. None and -1 stand for the default."""
    if n_threads is None or (isinstance(n_threads, int) and n_threads == -1):
        return default_threads()
    return integer("n_threads", n_threads, 1, MAX_THREADS)
