"""Read Aperio SVS, Philips TIFF, pyramidal OME-TIFF and plain tiled TIFF files by region."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from entrotex._stamps import Stamp, file_stamp
from entrotex.images.layout import check_choice, choose_plane
from entrotex.images.slide import Read, Slide, check_sides
from entrotex.io.libraries import reading
from entrotex.io.stacks import file_of, has_channels, is_preview
from entrotex.io.stored import JPEG2K_START, jpeg2k_size
from entrotex.io.tiff_spacing import plane_spacing
from entrotex.io.vendor_slides import open_vendor_slide
from entrotex.measures.inputs import Array

_MOST_TILE_PIXELS = 4096 * 4096
_JPEG2K = (33003, 33004, 33005, 34712)
_JPEG_SIZE = re.compile(rb"\xff[\xc0-\xc3\xc9-\xcb]\0..(..)(..)", re.DOTALL)


@dataclass(frozen=True)
class TiffLevel:
    """One resolution of one channel and time point. It holds no open file."""

    path: Path
    #: The file of its tiles, which in OME may be another.
    source: Path
    #: That file's size and times, so that nothing remembered of it outlasts a change.
    stamp: Stamp
    number: int
    page: int
    samples: tuple[int, ...]
    has_alpha: bool
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _opened: list[Any] = field(default_factory=list, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": []}

    def read(self, origin: Sequence[int], shape: Sequence[int]) -> Read:
        """Decode the tiles under a box."""
        wanted = [*self.samples, *[-1] * self.has_alpha]
        pixels, region, damaged = np.zeros((*shape, len(wanted)), self.dtype), None, []
        with reading("TIFF"), self.source.open("rb") as file:
            page = self._page()
            size = page.keyframe.tilelength, page.keyframe.tilewidth
            spans = zip(origin, shape, size, strict=True)
            for corner in product(*(range(a - a % side, a + n, side) for a, n, side in spans)):
                first = np.maximum(corner, origin)
                last = np.minimum(np.add(corner, size), np.add(origin, shape))
                box, own = (tuple(map(slice, first - at, last - at)) for at in (origin, corner))
                try:
                    if (tile := _tile(file, page, corner, self.stamp[0])) is not None:
                        is_all = tile.shape[2] == len(wanted)
                        pixels[box] = tile[own] if is_all else tile[own][..., wanted]
                        continue
                except (ImportError, MemoryError):
                    raise
                except Exception:  # decoders raise almost anything on damaged bytes
                    damaged.append(f"row {corner[0]} col {corner[1]} of level {self.number}")
                region = np.ones(shape, bool) if region is None else region
                region[box] = False
        if self.has_alpha and not (opaque := pixels[..., -1] > 0).all():
            region, pixels = opaque, pixels * opaque[..., None]
        return pixels[..., :3] if self.shape[2:] else pixels[..., 0], region, damaged

    def _page(self) -> Any:
        if not self._opened:
            with tifffile.TiffFile(self.path) as tiff:
                page: Any = tiff.series[0].levels[self.number][self.page]
                _ = page.keyframe.decode  # made while the file is open
                self._opened.append(page)
        return self._opened[0]


def open_slide(path: Path, channel: int | None, time: int | None) -> Slide | None:
    """Read a TIFF file's header; None unless it is one tiled plane of grey, RGB or channels."""
    with tifffile.TiffFile(path) as tiff:
        if tiff.pages and _needs_openslide(tiff.pages.first):
            return open_vendor_slide(path, channel, time)
        if not _is_slide(tiff):
            return None
        series, page = tiff.series[0], tiff.series[0].keyframe
        check_sides((page.imagelength, page.imagewidth))
        outer = {a: n for a, n in zip(series.axes, series.shape, strict=True) if a not in page.axes}
        inner = page.samplesperpixel if has_channels(page) else 1
        sizes = outer.get("T", 1), outer.get("C", 1) * inner, 1, page.imagelength, page.imagewidth
        layout = choose_plane(sizes, channel, time)
        picks = {"C": layout.channel // inner, "T": layout.time}
        index = 0
        for axis, length in outer.items():
            index = index * length + picks.get(axis, 0)
        colours = 3 if inner == 1 and page.samplesperpixel >= 3 else 1
        samples = tuple(range(colours)) if inner == 1 else (layout.channel % inner,)
        if channel is not None and sizes[1] == 1:
            samples = (check_choice("channel", channel, colours),)
        has_alpha = inner == 1 and page.samplesperpixel > colours
        levels: list[TiffLevel] = []
        for number, level in enumerate(series.levels):
            own = level.keyframe
            shape = (own.imagelength, own.imagewidth, 3)[: 2 + (len(samples) == 3)]
            is_copy = (own.dtype, own.samplesperpixel) == (page.dtype, page.samplesperpixel)
            if not levels or (is_copy and _is_tiled(own) and shape < levels[-1].shape):
                source = file_of(level[index], tiff)
                place = path.absolute(), source, file_stamp(source), number, index
                levels.append(TiffLevel(*place, samples, has_alpha, shape, np.dtype(page.dtype)))
        return Slide(levels, plane_spacing(tiff), layout=layout)


def _needs_openslide(page: Any) -> bool:
    """Tell the TIFF of Hamamatsu, Leica, Ventana and Trestle, whose pages are not the slide."""
    return bool(page.is_ndpi or page.is_scn or page.is_bif or page.software.startswith("MedScan"))


def _is_slide(tiff: Any) -> bool:
    if not tiff.pages or not _is_tiled(tiff.pages.first):
        return False
    series, *others = tiff.series
    page, notes = series.keyframe, tiff.imagej_metadata or {}
    is_jpeg = page.compression in (COMPRESSION.JPEG, *_JPEG2K)
    is_jpeg &= page.planarconfig == PLANARCONFIG.CONTIG
    kinds = [PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, *[PHOTOMETRIC.YCBCR] * is_jpeg]
    axes = zip(series.axes, series.shape, strict=True)
    is_named = tiff.is_svs or tiff.is_ome  # their labels and thumbnails are series too
    return (
        _is_tiled(page)
        and page.photometric in kinds
        and (
            has_channels(page)
            or set(page.extrasamples) <= {EXTRASAMPLE.UNASSALPHA}
            or page.samplesperpixel == 3
        )
        and (has_channels(page) or page.samplesperpixel <= 4)
        and all(axis in "CTYXS" or length == 1 for axis, length in axes)
        and all(
            not other.keyframe.is_mask
            and (is_preview(other) or (is_named and not other.keyframe.is_tiled))
            for other in others
        )
        # What changes the meaning of the stored numbers is left to the reader of whole pictures.
        and page.tags.valueof("Orientation", 1) == 1
        and "GDAL_NODATA" not in page.tags
        and "cf" not in notes
    )


def _is_tiled(page: Any) -> bool:
    if not page.is_tiled or page.imagedepth > 1 or page.dtype is None:
        return False
    return bool(
        page.dtype.name in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32")
        and page.bitspersample >= 8
        and page.compression in tifffile.TIFF.DECOMPRESSORS
        and 0 < page.tilelength * page.tilewidth <= _MOST_TILE_PIXELS
        and len(page.dataoffsets) == len(page.databytecounts) == math.prod(page.chunked) > 0
    )


def _tile(file: Any, page: Any, corner: Sequence[int], file_size: int) -> Array | None:
    """Decode all samples of the tile that starts at `corner`; None if it was never scanned."""
    key = page.keyframe
    down, across = -(-key.imagelength // key.tilelength), -(-key.imagewidth // key.tilewidth)
    first, planes = corner[0] // key.tilelength * across + corner[1] // key.tilewidth, []
    for index in range(first, len(page.dataoffsets), down * across):
        start, length = page.dataoffsets[index], page.databytecounts[index]
        if not length:
            return None
        file.seek(start)
        if start + length > file_size:
            raise ValueError("the tile is cut short")
        planes.append(_decoded(file.read(length), page, index))
    return np.asarray(np.dstack(planes) if planes[1:] else planes[0])


def _decoded(data: bytes, page: Any, index: int) -> Any:
    key, size = page.keyframe, (0, 0)
    if key.compression in _JPEG2K:
        size = jpeg2k_size(data)
    elif key.compression == COMPRESSION.JPEG:
        # libjpeg fills in what a cut stream lacks, with no error.
        if b"\xff\xd9" not in data[-64:] or not (stated := _JPEG_SIZE.search(data)):
            raise ValueError("the tile is cut short")
        size = int.from_bytes(stated[1]), int.from_bytes(stated[2])
    if size[0] > key.tilelength or size[1] > key.tilewidth:
        raise ValueError("the stream claims to be larger than its tile")
    if key.compression not in _JPEG2K:
        return key.decode(data, index, jpegtables=page.jpegtables)[0][0]
    # tifffile would refuse a YCbCrSubSampling tag, though the stream describes itself.
    tile = np.atleast_3d(imagecodecs.jpeg2k_decode(data))
    is_aperio = key.is_svs and key.compression == COMPRESSION.APERIO_JP2000_YCBC
    if (is_aperio or key.photometric == PHOTOMETRIC.YCBCR) and _is_left_as_stored(data):
        return np.asarray(PIL.Image.frombytes("YCbCr", size[::-1], tile.tobytes()).convert("RGB"))
    return tile


def _is_left_as_stored(stream: bytes) -> bool:
    """Tell a bare JPEG 2000 stream of three whole 8-bit components with no colour transform.

    Those of any other kind come out of the decoder as RGB.
    """
    is_whole = stream.startswith(JPEG2K_START) and stream[40:51] == b"\0\3" + b"\7\1\1" * 3
    return is_whole and not stream[stream.index(b"\xff\x52", 51) + 8]
