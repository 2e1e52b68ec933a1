"""Fill the contours of a DICOM RTSTRUCT."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.geometry import Affine, make_affine, spacing_of
from entrotex.images.image import Image
from entrotex.io.dicom_frames import links_of, parse_decimals
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels
from entrotex.io.structures import Structure

_SAME_PLANE = 0.05  # millimetres
_THICKEST = 10.01  # a wider gap between contours is a gap in the structure
_ON_CENTRE = 0.05  # of a voxel; writers round millimetres to two decimals


def contour_structures(header: Any) -> list[Structure]:
    """List the structures that have closed contours; points and lines enclose nothing."""
    described = {int(item.ROINumber): item for item in header.StructureSetROISequence}
    structures = []
    for item in header.ROIContourSequence:
        closed = [
            contour
            for contour in item.get("ContourSequence", ())
            if contour.ContourGeometricType in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
        ]
        if closed:
            about = described.get(number := int(item.ReferencedROINumber), {})
            name, frame = (
                str(about.get("ROIName") or ""),
                about.get("ReferencedFrameOfReferenceUID"),
            )
            links = links_of(frame, _series_in(header, frame))
            structures.append(Structure(number, name, partial(_drawn, closed), links))
    return structures


def _series_in(header: Any, frame: str | None) -> Iterator[Any]:
    for item in header.get("ReferencedFrameOfReferenceSequence", ()):
        if item.get("FrameOfReferenceUID") == frame:
            for study in item.get("RTReferencedStudySequence", ()):
                yield from study.get("RTReferencedSeriesSequence", ())


def _points(contour: Any) -> Pixels:
    # pydicom would make an object of each number, which takes seconds for a body's outline.
    text = contour.get_item("ContourData").value
    points = parse_decimals(text) if isinstance(text, bytes) else np.array(text, float)
    if len(points) != 3 * int(contour.NumberOfContourPoints) or not np.isfinite(points).all():
        raise ImageError("the DICOM file is damaged or truncated: a contour lacks points")
    return points.reshape(-1, 3)


def _drawn(contours: Sequence[Any], image: Image) -> StoredScan:
    """Fill contours on a grid of parallel planes. Each plane takes the nearest contours."""
    if image.placement is None:
        raise ImageError("contours need an image that states its position; this one does not")
    # A contour that was exported twice would cancel itself as a hole.
    outlines = list({points.tobytes(): points for points in map(_points, contours)}.values())
    affine = _grid(outlines, image.placement.affine)
    inverse = np.linalg.inv(affine)
    outlines = [points @ inverse[:3, :3].T + inverse[:3, 3] for points in outlines]
    thickness = spacing_of(affine)[0]
    if max(np.ptp(points[:, 0]) for points in outlines) > 0.5:
        raise ImageError("its contours do not lie in parallel planes")

    heights = np.array([points[:, 0].mean() for points in outlines])
    order = np.argsort(heights)
    levels = np.split(order, np.flatnonzero(np.diff(heights[order]) * thickness > _SAME_PLANE) + 1)
    heights = np.array([heights[level].mean() for level in levels])
    reach = _slab(heights, thickness) / 2
    every = np.concatenate(outlines)
    low = np.floor(every.min(axis=0) - [reach, 0, 0]).astype(int)
    shape = tuple((np.ceil(every.max(axis=0) + np.array([reach, 0, 0])) - low + 1).astype(int))

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        @lru_cache(maxsize=1)
        def filled(level: int) -> Pixels:
            return _filled([outlines[k][:, 1:] - low[1:] for k in levels[level]], shape[1:])

        for k in low[0] + np.arange(shape[0]) + 1e-3:  # a plane half-way goes to one side
            nearest = int(np.abs(heights - k).argmin())
            is_near = abs(heights[nearest] - k) <= reach
            yield filled(nearest) if is_near else np.zeros(shape[1:], bool)

    placed = make_affine(affine[:3, :3].T, affine[:3, :3] @ low + affine[:3, 3])
    return StoredScan(tuple(map(int, shape)), planes, placed)


def _grid(outlines: Sequence[Pixels], affine: Affine) -> Affine:
    """Take the image's grid if the contours lie in its planes; else a finer one that suits them."""
    steps = affine[:3, :3].T
    across = np.linalg.inv(affine[:3, :3])
    for axis in range(3):
        if all(np.ptp(points @ across[axis]) < 0.1 for points in outlines):
            return make_affine(np.roll(steps, -axis, axis=0), affine[:3, 3])
    areas = [np.cross(p - p[0], np.roll(p, -1, axis=0) - p[0]).sum(axis=0) for p in outlines]
    normal = max(areas, key=lambda area: float(area @ area))
    basis = np.linalg.svd(normal[None])[2]
    return make_affine(basis * min(spacing_of(affine)) / 2, outlines[0][0])


def _slab(heights: Pixels, thickness: float) -> float:
    """Give the thickness, in planes, that a contour stands for: that of its own scan's slices."""
    gaps = np.diff(heights)
    gaps = gaps[gaps * thickness < _THICKEST]
    is_on_grid = np.allclose(heights, np.rint(heights), rtol=0, atol=0.1)
    if not gaps.size or (is_on_grid and (gaps.size < 2 or gaps.min() < 1.5)):
        return 1
    return max(1, float(np.median(gaps)))


def _filled(outlines: Sequence[Pixels], shape: tuple[int, ...]) -> Pixels:
    """Mark the pixels that outlines enclose.

    An outline whose corners are all pixel centres was traced along a mask's rim, as OpenCV and
    rt-utils trace one, so the pixels that it runs through are inside too.
    """
    traced = [np.abs(points - np.rint(points)).max() < _ON_CENTRE for points in outlines]
    outlines = [np.rint(p) if snap else p for p, snap in zip(outlines, traced, strict=True)]
    inside = _enclosed(outlines, shape)
    for corners in compress(outlines, traced):
        inside[*_centres_along(corners.astype(int)).T] = True
    return inside


def _centres_along(corners: Pixels) -> Pixels:
    """List the pixel centres that lie exactly on the edges of a polygon with whole corners."""
    edges = np.roll(corners, -1, axis=0) - corners
    counts = np.maximum(np.gcd(*edges.T), 1)
    edge = np.repeat(np.arange(len(corners)), counts)
    along = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    return np.asarray(corners[edge] + along[:, None] * (edges // counts[:, None])[edge])


def _enclosed(outlines: Sequence[Pixels], shape: tuple[int, ...]) -> Pixels:
    """Mark the pixel centres inside an odd number of outlines, so that inner ones are holes."""
    start = np.concatenate(outlines).round(4)
    end = np.concatenate([np.roll(points, -1, axis=0) for points in outlines]).round(4)
    first, stop = np.ceil(np.sort([start[:, 0], end[:, 0]], axis=0)).astype(int)
    # Each edge crosses the rows from `first` to `stop`, and flips all pixels to its right.
    edge = np.repeat(np.arange(len(start)), stop - first)
    rows = np.arange(len(edge)) - (np.cumsum(stop - first) - stop)[edge]
    (y0, x0), (y1, x1) = start[edge].T, end[edge].T
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0) - 1e-9).astype(int)
    flips = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(flips, (rows, columns), True)
    return np.logical_xor.accumulate(flips, axis=1)[:, :-1]
