"""The files of one image's class map: its label image, its outlines and its overlay."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from PIL.PngImagePlugin import PngInfo

from entrotex._output import MARK, atomic_file
from entrotex.images.cells import Cells
from entrotex.images.image import Image
from entrotex.images.slide import Slide
from entrotex.io import write_scan
from entrotex.io.geojson import write_annotations
from entrotex.measures.inputs import Array
from entrotex.plots.class_maps import class_colours, class_overlay
from entrotex.plots.maps import fullest_slice
from entrotex.workflows.overlays import named_like, write_picture

MAPS = "maps"
MAP_SUFFIXES = (".png", ".tif", ".geojson", ".nii.gz")

_SLIDE_MAP_SIDE, _OVERLAY_SIDE, _SMALL_SLICE_SIDE = 4096, 2048, 512


def write_map(
    folder: Path,
    overlay_name: Path,
    image: Image,
    cells: Cells,
    codes: Array,
    classes: Sequence[str],
    numbers: Array | None,
    with_overlay: bool,
) -> Path:
    """Write the windows' `codes`, 0 where skipped, or else their `numbers`; give the map's name."""
    suffix = ".nii.gz" if image.is_volume else ".png" if numbers is None else ".tif"
    name = named_like(overlay_name, MAPS).with_suffix(suffix)
    zoom, colours = (
        _slide_zoom(cells) if isinstance(image, Slide) else 1,
        class_colours(len(classes)),
    )
    painted = cells.paint(
        codes if numbers is None else numbers, [-(-n // zoom) for n in cells.shape]
    )
    if image.is_volume:
        write_scan(folder / name, painted, image)
    elif numbers is not None:
        with atomic_file(folder / name) as file:
            tifffile.imwrite(file, painted, compression="zlib", software=MARK)
    else:
        _write_labels(folder / name, painted, colours, zoom)
        outlines = (folder / name).with_suffix(".geojson")
        write_annotations(outlines, codes, cells.edges, classes, colours)
    if not with_overlay:
        return name
    title = overlay_name.stem
    if image.is_volume:
        place = fullest_slice(painted > 0 if numbers is None else np.isfinite(painted))
        title, times = f"{title}, slice {place}", max(1, _SMALL_SLICE_SIDE // max(image.shape[1:]))
        ground, shown = (
            v[place].repeat(times, 0).repeat(times, 1) for v in (image.pixels, painted)
        )
    else:
        pixels = image.overview().pixels
        step = -(-max(pixels.shape[:2]) // _OVERLAY_SIDE)
        ground = (
            pixels[step // 2 :: step, step // 2 :: step] if min(pixels.shape[:2]) > step else pixels
        )
        shown = cells.paint(codes if numbers is None else numbers, ground.shape[:2])
    areas = cells.areas(codes, len(classes))
    write_picture(folder / overlay_name, class_overlay(ground, shown, classes, areas, title))
    return name


def _slide_zoom(cells: Cells) -> int:
    """Reduce by a power of two, but never so far that a usual cell is less than a pixel."""
    usual = min(np.median(np.diff(edges)) for edges in cells.edges)
    wanted = np.ceil(np.log2(max(cells.shape) / _SLIDE_MAP_SIDE))
    return 1 << int(max(0, min(wanted, np.floor(np.log2(max(usual, 1))))))


def _write_labels(path: Path, codes: Array, colours: Array, zoom: int) -> None:
    picture, text = PIL.Image.fromarray(codes), PngInfo()
    if codes.dtype == np.uint8:
        picture.putpalette(colours.tobytes())
    text.add_text("Software", MARK)
    text.add_text("Downsample", str(zoom))
    with atomic_file(path) as file:
        picture.save(file, pnginfo=text, compress_level=3, bits=8)
