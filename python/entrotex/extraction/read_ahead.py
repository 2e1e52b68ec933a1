"""Read images a few at a time, the next ones while these are being measured."""

import itertools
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
_THREADED_PIXELS = 2**18  # smaller files are read faster by one thread


def read_ahead(
    read: Callable[[Item], tuple[Read, int]], items: Iterator[Item]
) -> Iterator[list[Read]]:
    """Yield, in rounds and in order, what `read` gives beside its count of pixels.

    Decoders and kernels both release the GIL, so they overlap.
    """
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(_round, read, items, _ROUND_PIXELS // 8)  # a quick start
        while found := ahead.result():
            ahead = reader.submit(_round, read, items, _ROUND_PIXELS)
            yield found


def _round(
    read: Callable[[Item], tuple[Read, int]], items: Iterator[Item], enough: int
) -> list[Read]:
    found: list[Read] = []
    threads, pixels, last = default_threads(), 0, 0
    with ThreadPoolExecutor(threads) as readers:
        while pixels < _MOST_PIXELS and len(found) < _ROUND_IMAGES:
            idle_threads = -len(found) % threads
            if pixels >= enough and not idle_threads:
                break
            together = _THREADED_PIXELS <= last <= _MOST_PIXELS // threads
            some = list(itertools.islice(items, (idle_threads or threads) if together else 1))
            if not some:
                break
            for each, last in readers.map(read, some) if together else map(read, some):
                found.append(each)
                pixels += last
    return found
