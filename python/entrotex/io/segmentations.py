"""Masks whose regions may overlap: DICOM SEG, 3D Slicer's segmentations, and plain layers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.geometry import make_affine
from entrotex.images.image import Image
from entrotex.io.label_values import labels_in
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels
from entrotex.io.structures import Structure


def slicer_structures(scan: StoredScan) -> list[Structure]:
    """List the segments of a .seg.nrrd file, whose overlaps lie in separate layers."""
    segments: dict[int, dict[str, str]] = defaultdict(dict)
    for key, text in scan.notes.items():
        if match := re.fullmatch(r"Segment(\d+)_(\w+)", key):
            segments[int(match[1])][match[2]] = text

    # Before Slicer 4.11 each segment had a layer to itself, and no value.
    values = {k: int(s["LabelValue"]) if "LabelValue" in s else None for k, s in segments.items()}
    are_distinct = len(set(values.values())) == len(values)
    structures = []
    for k, segment in sorted(segments.items()):
        if segment.get("Extent", "").split()[:2] == ["0", "-1"]:  # nothing was painted
            continue
        value = values[k]
        layer = int(segment.get("Layer", k if value is None else 0))
        number = value if value and are_distinct else k + 1
        draw = partial(_in_layer, scan, value, layer)
        structures.append(
            Structure(number, segment.get("Name", ""), draw, place=(value or 1, layer))
        )
    return structures


def slicer_offset(scan: StoredScan, image: Image) -> tuple[int, ...] | None:
    """Give the slice, row and column of an image at which a cropped segmentation starts.

    None if it states none, or counts it on a grid of another size than the image's.
    """
    offset = scan.notes.get("Segmentation_ReferenceImageExtentOffset")
    parameters = scan.notes.get("Segmentation_ConversionParameters", "")
    # The grid is a matrix of 16 numbers, and then the first and last index along x, y and z.
    grid = re.search(r"Reference image geometry\|(?:[^;|]+;){16}((?:-?\d+;){6})", parameters)
    if grid:
        ends = np.array(grid[1].split(";")[:-1], int).reshape(3, 2)
        if tuple(np.ptp(ends, axis=1)[::-1] + 1) != (1, *image.shape)[-3:]:
            return None
    return tuple(map(int, reversed(offset.split()))) if offset else None


def layer_structures(scan: StoredScan) -> list[Structure]:
    """List the labels of a mask with a fourth axis, numbered as Slicer's segments are."""
    places = []
    for layer in range(scan.channels * scan.times):
        planes = scan.planes(*divmod(layer, scan.times))
        places += [(value, layer) for value in labels_in(planes)]
    are_distinct = len({value for value, _ in places}) == len(places)
    return [
        Structure(
            place[0] if are_distinct else k, "", partial(_in_layer, scan, *place), place=place
        )
        for k, place in enumerate(places, 1)
    ]


def _in_layer(scan: StoredScan, value: int | None, layer: int, image: Image) -> StoredScan:
    """Draw one value of a layer, or all that it holds."""

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        if not 0 <= layer < scan.channels * scan.times:
            raise ImageError("the segmentation is damaged: a segment's layer is missing")
        for plane in scan.planes(*divmod(layer, scan.times)):
            yield plane != 0 if value is None else plane == value

    return replace(scan, planes=planes)


def seg_structures(path: Path, header: Any) -> list[Structure]:
    """List the segments of a DICOM SEG: binary, fractional, or a label map."""
    from entrotex.io.dicom_frames import frames_of, links_of, stored_values

    frames = frames_of(path, header)
    is_map = header.get("SegmentationType") == "LABELMAP"
    half = header.get("MaximumFractionalValue", 1) / 2
    affine, slices = _grid(frames)
    owners = [f.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") for f in frames]
    by_place = defaultdict(list)
    for frame, owner, k in zip(frames, owners, slices, strict=True):
        by_place[None if is_map else owner, k].append(frame)
    shape = (max(slices) + 1, header.Rows, header.Columns)

    def draw(number: int, image: Image) -> StoredScan:
        def planes(channel: int, time: int) -> Iterator[Pixels]:
            for k in range(shape[0]):
                plane = np.zeros(shape[1:], bool)
                own = by_place.get((None if is_map else number, k))
                for values in stored_values(own) if own else ():
                    plane |= values == number if is_map else values > half
                yield plane

        return StoredScan(shape, planes, affine)

    used = set(owners)
    if is_map:
        used = {n for plane in stored_values(frames) for n in np.unique(plane).tolist()}
        used -= {header.get("PixelPaddingValue", 0)}
    links = links_of(header.get("FrameOfReferenceUID"), header.get("ReferencedSeriesSequence", ()))
    return [
        Structure(number, str(segment.get("SegmentLabel", "")), partial(draw, number), links)
        for segment in header.SegmentSequence
        if (number := int(segment.SegmentNumber)) in used
    ]


def _grid(frames: Sequence[Any]) -> tuple[Any, list[int]]:
    """Find the grid of a SEG, which leaves its empty slices out, and each frame's slice."""
    from entrotex.io.dicom import has_place, plane_steps

    if not all(map(has_place, frames)):
        owners = {f.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") for f in frames}
        if len(owners) < len(frames):
            raise ImageError("the segmentation does not say where its frames lie")
        return None, [0] * len(frames)
    normal, down, along = plane_steps(frames)
    positions = np.array([frame.position for frame in frames])
    origin = positions[np.argmin(positions @ normal)]
    heights = (positions - origin) @ normal
    gaps = np.diff(np.sort(heights))
    pixel = np.linalg.norm(along)
    stated = [frames[0].length(key) for key in ("SpacingBetweenSlices", "SliceThickness")]
    for gap in filter(None, [*stated, min(gaps[gaps > 0.01 * pixel], default=1)]):
        slices = np.rint(heights / gap)
        last = slices.argmax()
        step = (positions[last] - origin) / slices[last] if slices[last] else normal * gap
        off = positions - origin - slices[:, None] * step
        is_even = np.abs(off @ normal).max() < 0.15 * gap and abs(step @ normal / gap - 1) < 0.015
        if is_even and np.linalg.norm(np.cross(off, normal), axis=1).max() < pixel / 2:
            return make_affine([step, down, along], origin), slices.astype(int).tolist()
    raise ImageError("the segmentation's frames do not lie on an even grid")
