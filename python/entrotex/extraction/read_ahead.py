"""Read images a few at a time, the next ones while these are being measured."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from entrotex._threads import default_threads

Item = TypeVar("Item")
Read = TypeVar("Read")

# A round is large enough to keep every core busy, and small enough to lose little to a kill.
_ROUND_PIXELS = 2**19
_ROUND_IMAGES = 256
_MOST_PIXELS = 2**25
_THREADED_SECONDS = 1e-3  # files that take less are read faster by one thread


def read_ahead(
    read: Callable[[Item], tuple[Read, int]], items: Iterator[Item]
) -> Iterator[list[Read]]:
    """Yield, in rounds and in order, what `read` gives beside its count of pixels.

    Decoders and kernels both release the GIL, so they overlap.
    """
    threads = default_threads()
    with ThreadPoolExecutor(threads) as readers, ThreadPoolExecutor(1) as collector:
        rounds = _rounds(read, items, readers, threads)
        ahead = collector.submit(next, rounds, None)
        while found := ahead.result():
            ahead = collector.submit(next, rounds, None)
            yield found


def _rounds(
    read: Callable[[Item], tuple[Read, int]],
    items: Iterator[Item],
    readers: ThreadPoolExecutor,
    threads: int,
) -> Iterator[list[Read]]:
    def timed(item: Item) -> tuple[Read, int, float]:
        start = time.thread_time()  # which leaves out waiting for the GIL
        return *read(item), time.thread_time() - start

    found: list[Read] = []
    pixels, together, enough = 0, 1, _ROUND_PIXELS // 8  # a quick start
    while some := list(itertools.islice(items, together - len(found) % together)):
        for each, size, seconds in (readers.map if some[1:] else map)(timed, some):
            found.append(each)
            pixels += size
            fitting = min(threads, max(_MOST_PIXELS // max(size, 1), 1))
            together = fitting if seconds >= _THREADED_SECONDS else 1
        fills_threads = pixels >= enough and not len(found) % threads
        if fills_threads or pixels >= _MOST_PIXELS or len(found) >= _ROUND_IMAGES:
            yield found
            found, pixels, enough = [], 0, _ROUND_PIXELS
    yield found
