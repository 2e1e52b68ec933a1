"""Tell that a file has changed, without reading it."""

import os

from entrotex._output import FilePath

#: A file's size in bytes, its modification time and its change time.
Stamp = tuple[int, int, int]


def file_stamp(path: FilePath) -> Stamp:
    """Give what differs once a file has been written to or replaced."""
    state = os.stat(path)  # noqa: PTH116  (a folder may hold a million, and Path objects are slow)
    # The change time catches a file replaced by a copy that kept its modification time.
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns
