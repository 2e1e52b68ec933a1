"""Which part of its file an image is: one channel and time point, turned upright."""

from dataclasses import dataclass, field
from typing import Any

from entrotex.errors import ImageError
from entrotex.images.geometry import Turn


@dataclass(frozen=True, eq=False)
class Layout:
    """How an image lies in its file. Masks are matched to it, and maps written back to it.

    Attributes
    ----------
    time, times : int
        The time point that was read, and how many the file has.
    channel, channels : int
        Likewise. Red, green and blue count as one channel.
    turn : Turn
        From the file's order of axes to the image's.
    nifti : nibabel header, optional
        That of a NIfTI file.
    """

    time: int = 0
    times: int = 1
    channel: int = 0
    channels: int = 1
    turn: Turn = field(default_factory=Turn)
    nifti: Any = None


def choose_plane(sizes: tuple[int, ...], channel: int | None, time: int | None) -> Layout:
    """Check the choice of a channel and a time point in (times, channels, slices, rows, columns).

    If there is one channel, `channel` may still mean red, green or blue, which the caller checks.
    """
    times, channels = sizes[:2]
    missing = []
    if channel is None and channels > 1:
        missing.append("channel")
    if time is None and times > 1:
        missing.append("time")
    if missing:
        names = ("time", "channel", "slice", "row", "column")
        listed = ", ".join(f"{name} ({n})" for name, n in zip(names, sizes, strict=True) if n > 1)
        options = " and ".join(f"--{name}" for name in missing)
        raise ImageError(
            f"its axes are {listed}; choose with {options}, counting from 0 "
            f"({', '.join(f'{name}=' for name in missing)} in Python)"
        )
    time = check_choice("time point", time, times)
    channel = check_choice("channel", channel, channels) if channels > 1 else 0
    return Layout(time, times, channel, channels)


def check_choice(name: str, index: int | None, count: int) -> int:
    """Give the index of a channel or a time point, if there is such a one."""
    if not 0 <= (index or 0) < count:
        raise ImageError(f"it has no {name} {index}: it has {count}, numbered from 0")
    return index or 0
