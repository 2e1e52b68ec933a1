"""Read stacks of pictures: ImageJ and OME files, TIFF of many pages, and numbered slices."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from entrotex.errors import ImageError
from entrotex.images.colour import is_grey
from entrotex.images.geometry import MAX_SIDE, check_voxels
from entrotex.io.masks import painted
from entrotex.io.reader import decode, naming
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels, StoredImage, upright
from entrotex.io.tiff import as_imagej_measures, check_page, decode_page
from entrotex.io.tiff_spacing import plane_spacing, tiff_spacing
from entrotex.io.volumes import Block, data_file

_MOST_PAGES = 16 * MAX_SIDE


def read_stack(path: Path, labels: bool) -> StoredScan | None:
    """Read the header of a TIFF stack; give None for a single picture.

    With `labels`, planes hold a mask's numbers instead of what a viewer shows.
    """
    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages:
            return None
        first = tiff.pages.first
        is_described = tiff.is_imagej or tiff.is_ome or first.is_shaped or first.is_stk
        count = _count_pages(tiff)
        if count == 1 and not is_described and not has_channels(first):
            return None
        check_page(first)
        spacing = tiff_spacing(tiff)
        # tifffile calls each page a series if they were written one by one.
        if tiff.is_imagej or tiff.is_ome or has_channels(first) or _is_one_array(tiff, count):
            scan = _described(path, tiff, labels)
        else:
            scan = _pages(path, tiff, labels)
        return scan and replace(scan, spacing=spacing)


def picture_spacing(path: Path) -> tuple[float, ...] | None:
    """Give the spacing that a TIFF picture states."""
    with tifffile.TiffFile(path) as tiff:
        return plane_spacing(tiff)


def read_slices(paths: Sequence[Path], labels: bool) -> StoredScan:
    """Read a folder's numbered pictures as slices, in the order of their numbers."""
    paths = _numbered(paths)
    first = _decoded(paths[0])
    shape = upright(first.pixels, first.orientation).shape[:2]
    kind = first.pixels.shape, first.pixels.dtype.name

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        for path in paths:
            stored = _decoded(path)
            with naming(path.name):
                plane = _plane(stored, labels)
                is_alike = labels or (stored.pixels.shape, stored.pixels.dtype.name) == kind
                if plane.shape[:2] != shape or not is_alike:
                    raise ImageError(f"it differs from {paths[0].name} in size, depth or colour")
            yield plane

    return StoredScan((len(paths), *shape), planes)


def _decoded(path: Path) -> StoredImage:
    with naming(path.name):
        return decode(path)


def _numbered(paths: Sequence[Path]) -> list[Path]:
    """Find the one run of names that differ only in a number. Lone others are previews."""
    runs = defaultdict(list)
    for path in paths:
        parts = re.split(r"([0-9]+)", path.name.lower())
        runs[tuple(parts[::2])].append(([int(number) for number in parts[1::2]], path))
    found = [sorted(run) for run in runs.values() if len(run) > 1]
    if 2 * sum(map(len, found)) <= len(paths):
        raise ImageError("its pictures are not slices, whose names differ only in a number")
    varying = [column for column in zip(*(n for n, _ in found[0]), strict=True) if np.ptp(column)]
    if len(found) > 1 or len(varying) != 1:
        raise ImageError("its pictures are numbered in several runs; give each its own folder")
    ordered = [path for _, path in found[0]]
    gaps = np.diff(varying[0])
    if gaps.min() == 0 or gaps.max() > gaps.min():
        k, fault = (gaps.argmax(), "are missing") if gaps.min() else (gaps.argmin(), "repeat")
        raise ImageError(f"slices {fault}: {ordered[k + 1].name} follows {ordered[k].name}")
    return ordered


def _plane(stored: StoredImage, labels: bool) -> Pixels:
    plane = stored.pixels
    if labels and (stored.lossy or stored.outside.any()):
        plane = painted(stored)
    elif labels and stored.numbers is not None:
        plane = stored.numbers
    elif labels and plane.ndim == 3 and is_grey(plane):
        plane = plane[..., 0]
    elif stored.outside.any():
        raise ImageError("a slice has transparent or no-data pixels; give the region as a mask")
    return upright(plane, stored.orientation)


def _count_pages(tiff: Any) -> int:
    """Count the pages. tifffile stops at a broken link, which would pass for the last slice."""
    count = len(tiff.pages)
    if count > _MOST_PAGES:
        raise ImageError(f"it has {count:,} pages, over the limit of {_MOST_PAGES:,}")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if any(link := tiff.filehandle.read(tiff.tiff.offsetsize)) or (count > 1 and not link):
        raise ImageError(f"the TIFF file is damaged or truncated after page {count}")
    return count


def has_channels(page: Any) -> bool:
    """Tell whether a page's samples are neither colours nor opacity."""
    is_plain = all(extra == EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples)
    is_minisblack = page.photometric == PHOTOMETRIC.MINISBLACK
    return is_minisblack and is_plain and page.samplesperpixel not in (1, 3)


def is_preview(series: Any) -> bool:
    """Tell a smaller copy of a picture, or a photograph of its slide, from a second picture."""
    is_named = re.match("(label|macro|overview|thumbnail)( image)?$", series.name, re.IGNORECASE)
    return bool(is_named or series.keyframe.is_reduced)


def file_of(page: Any, tiff: Any) -> Path:
    """Give the file that holds a page of a series, which OME may spread over several."""
    if page is None:
        raise ImageError(
            "some of its slices are missing, or lie in a missing file or outside its folder"
        )
    own = Path(tiff.filehandle.path)
    return own if page.parent is tiff else data_file(own, page.parent.filehandle.path)


def _is_one_array(tiff: Any, count: int) -> bool:
    first = tiff.pages.first
    if not (first.is_shaped or first.is_stk or tiff.is_lsm):
        return False
    return tiff.is_lsm or count == 1 or len(tiff.series) == 1


def _pages(path: Path, tiff: Any, labels: bool) -> StoredScan | None:
    pages = (page.aspage() for page in tiff.pages)
    kept = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if len(kept) < 2:
        return None
    if len({(page.shape, page.dtype) for page in kept}) > 1 or kept[0].imagedepth > 1:
        raise ImageError(f"its {len(kept)} pages differ in size or depth, so they are not slices")
    indices = [page.index for page in kept]

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        with path.open("rb") as file, tifffile.TiffFile(file) as reopened:
            for index in indices:
                yield _plane(decode_page(file, reopened.pages[index].aspage()), labels)

    shape = kept[0].imagelength, kept[0].imagewidth
    is_turned = kept[0].tags.valueof("Orientation") in range(5, 9)
    return StoredScan((len(kept), *shape[:: -1 if is_turned else 1]), planes)


def _described(path: Path, tiff: Any, labels: bool) -> StoredScan | None:
    """Read a file that names its axes."""
    series, notes = tiff.series[0], tiff.imagej_metadata or {}
    page = series.keyframe
    if tiff.is_ome and not all(map(is_preview, tiff.series[1:])):
        raise ImageError(f"it holds {len(tiff.series)} series; save each as its own file")
    count = math.prod(series.shape) // page.size
    if count < int(notes.get("images", 1)):
        raise ImageError("the TIFF file is truncated: it holds fewer slices than it says")
    if count == 1 and page.imagedepth == 1 and not has_channels(page):
        return None

    if tiff.is_ome and series.kind != "ome" and count > 1:
        raise ImageError(
            "its axes are described in another file, or not at all; save it as one file"
        )

    # The axes before the page's own say which page to read. Unnamed ones are slices, and
    # wavelengths, lifetimes, angles and the like are channels.
    names = page.axes.replace("S", "C" if has_channels(page) or tiff.is_lsm else "S")
    outer = [(a, n) for a, n in zip(series.axes, series.shape, strict=True) if n > 1]
    outer = outer[: len(outer) - sum(n > 1 for n in page.shape)]
    axes = "".join("C" if a in "EHAPRM" else a if a in "CT" else "Z" for a, _ in outer) + names
    sizes = (*(n for _, n in outer), *page.shape)
    size = dict(zip(axes, sizes, strict=True))
    if len(size) < len(axes):
        raise ImageError(f"its axes, of sizes {sizes}, are not named; save it as ImageJ or OME")
    check_voxels(page.shape)
    is_display = tiff.is_imagej or tiff.is_ome  # their tables only colour the display
    is_plain = page.photometric == PHOTOMETRIC.MINISBLACK and page.bitspersample >= 8
    as_stored = "C" in names or "Z" in names or (page.ndim == 2 and (is_display or is_plain))
    block = None
    if series.is_truncated:  # one page, followed by the other slices' bare numbers
        dtype = page.dtype.newbyteorder(tiff.byteorder)
        block = Block(path, dtype, axes, sizes, series.dataoffset)

    def from_pages(channel: int, time: int) -> Iterator[Pixels]:
        picks = {"C": channel, "T": time}
        with tifffile.TiffFile(path) as reopened:
            pages, chosen = reopened.series[0], []
            for z in range(1 if "Z" in names else size.get("Z", 1)):
                index = [picks.get(axis, z) for axis in axes[: len(outer)]]
                one: Any = pages[int(np.ravel_multi_index(index, sizes[: len(outer)]))]
                chosen.append((one, file_of(one, reopened)))
                if (one.shape, one.dtype) != (page.shape, page.dtype):
                    raise ImageError("its pages differ in size or depth, so they are not slices")
            for one, source in chosen:
                if not as_stored:
                    with source.open("rb") as file:
                        yield _plane(decode_page(file, one.aspage()), labels)
                    continue
                values = one.asarray().reshape(page.shape)
                values = values[tuple(picks.get(axis, slice(None)) for axis in names)]
                yield from values if "Z" in names else [values]

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        stored = (block.planes if block else from_pages)(channel, time)
        if not (block or as_stored):  # `decode_page` has done it
            return stored
        return (as_imagej_measures(plane, page) for plane in stored)

    shape = (size.get("Z", 1), size["Y"], size["X"])
    return StoredScan(shape, planes, channels=size.get("C", 1), times=size.get("T", 1))
