"""Files of named structures: DICOM SEG and 3D Slicer's segmentations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.geometry import make_affine
from entrotex.images.image import Image
from entrotex.io.scans import StoredScan
from entrotex.io.stored import Pixels


@dataclass(frozen=True)
class Structure:
    """One region of a segmentation. `draw` gives it as a scan of booleans, for an image."""

    number: int
    name: str
    draw: Callable[[Image], StoredScan]
    links: frozenset[int] = frozenset()

    def on(self, image: Image) -> StoredScan:
        """Draw it, unless its coordinates are those of another scan."""
        known = image.placement and image.placement.links
        if known and self.links and known.isdisjoint(self.links):
            raise ImageError(
                f"{self.name!r} was drawn in another frame of reference than the image's; give "
                "its own scan or, if the two are known to be aligned, the image as NIfTI"
            )
        return self.draw(image)


def labels_of(structures: Sequence[Structure]) -> list[int | str]:
    """Call each structure by its name, or by its number if the name could mean something else."""
    names = Counter([structure.name for structure in structures] + ["", "any", "all"])
    return [s.name if names[s.name] == 1 else s.number for s in structures]


def choose(structures: Sequence[Structure], label: int | str | None) -> Sequence[Structure]:
    """Find the structures that a label means."""
    if not structures:
        raise ImageError("it holds no structure that encloses a region")
    if label == "any" or (label is None and len(structures) == 1):
        return structures
    found = [s for s in structures if s.name == label]
    found = found or [s for s in structures if str(s.number) == str(label)]
    found = found or [s for s in structures if label and s.name.lower() == str(label).lower()]
    if len(found) == 1:
        return found
    listed = ", ".join(f"{s.number} {s.name!r}" for s in found or structures)
    if found:
        raise ImageError(f"several structures have that name ({listed}); give the number")
    if label is None:
        raise ImageError(
            f"the mask holds several structures ({listed}); "
            "name the one that is inside with --mask-label (mask_label= in Python)"
        )
    raise ImageError(f"the mask has no structure {label!r}, only {listed}")


def slicer_structures(scan: StoredScan) -> list[Structure]:
    """List the segments of a .seg.nrrd file, whose overlaps lie in separate layers."""
    segments: dict[int, dict[str, str]] = defaultdict(dict)
    for key, value in scan.notes.items():
        if match := re.fullmatch(r"Segment(\d+)_(\w+)", key):
            segments[int(match[1])][match[2]] = value

    def draw(layer: int, value: int | None, image: Image) -> StoredScan:
        def planes(channel: int, time: int) -> Iterator[Pixels]:
            if not 0 <= layer < scan.channels * scan.times:
                raise ImageError("the segmentation is damaged: a segment's layer is missing")
            for plane in scan.planes(*divmod(layer, scan.times)):
                yield plane != 0 if value is None else plane == value

        return replace(scan, planes=planes)

    # Before Slicer 4.11 each segment had a layer to itself, and no value.
    values = {k: int(s["LabelValue"]) if "LabelValue" in s else None for k, s in segments.items()}
    are_distinct = len(set(values.values())) == len(values)
    return [
        Structure(
            (are_distinct and values[k]) or k + 1,
            segment.get("Name", ""),
            partial(draw, int(segment.get("Layer", k if values[k] is None else 0)), values[k]),
        )
        for k, segment in sorted(segments.items())
        if segment.get("Extent", "").split()[:2] != ["0", "-1"]
    ]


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
