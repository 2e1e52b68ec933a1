"""Arrange DICOM frames, from one file or a folder, into a picture or an even stack of slices."""

import filecmp
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.geometry import Affine, make_affine, tilt_of
from entrotex.io.dicom_frames import (
    Frame,
    content_of,
    frames_of,
    links_of,
    padding_of,
    read_header,
    real_values,
    stored_values,
)
from entrotex.io.libraries import reading
from entrotex.io.reader import naming
from entrotex.io.scans import MAX_TILT, REGRID, StoredScan
from entrotex.io.stored import Pixels

# What FrameIncrementPointer names when frames are slices: slice, page and location vectors.
_SLICE_VECTORS = {0x00540080, 0x00182001, 0x00182005}
_SAME_PLACE = 0.01  # of a pixel
_TIMES = (
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "TriggerTime",
    "FrameReferenceTime",
)
_CONTRASTS = (
    *(("MREchoSequence", keyword) for keyword in ("EchoNumbers", "EchoTime", "EffectiveEchoTime")),
    *(("MRDiffusionSequence", f"Diffusion{name}") for name in ("BValue", "GradientOrientation")),
)
#: The private elements in which Siemens and United Imaging count the slices of a mosaic.
_MOSAIC_COUNTS = ((0x19, "SIEMENS MR HEADER", 0x0A), (0x65, "Image Private Header", 0x50))


def read_file(path: Path) -> StoredScan:
    """Read the header of a file of one frame or of many."""
    header = read_header(path)
    content = content_of(header)
    if content not in ("image", "dose"):
        advice = "; give it as the mask" if content in ("SEG", "RTSTRUCT") else ""
        raise ImageError(f"it is a DICOM {content}, not an image{advice}")
    return _arranged(frames_of(path, header), in_folder=False)


def read_series(paths: Sequence[Path]) -> StoredScan:
    """Read the headers of a folder's files. Reports, masks and copies among them are left out."""
    files: list[list[Frame]] = []
    doses: list[list[Frame]] = []
    seen: dict[str, Path] = {}
    for path in paths:
        with _in_file(path):
            header = read_header(path)
            content = content_of(header)
            if content in ("image", "dose"):
                frames = frames_of(path, header)
                place = np.ravel(frames[0].position).tolist()
                twin = seen.setdefault(f"{header.get('SOPInstanceUID')}{place}", path)
                if twin is path or not filecmp.cmp(twin, path, shallow=False):
                    (files if content == "image" else doses).append(frames)
    files = files or doses  # a plan's dose is exported beside its CT
    if not files:
        raise ImageError("none of its DICOM files is an image")
    kept = [f for f in files if "LOCALIZER" not in (f[0].header.get("ImageType") or ())] or files
    counts = Counter(frames[0].header.get("SeriesInstanceUID") for frames in kept)
    if len(counts) > 1:
        listed = ", ".join(str(count) for _, count in counts.most_common(8))
        raise ImageError(
            f"it holds {len(counts)} series (of {listed}{', ...' * (len(counts) > 8)} files); "
            "give each series its own folder"
        )
    if len(kept) > 1 and not all(has_place(frames[0]) for frames in kept):
        raise ImageError("its DICOM files state no positions, so they are pictures, not slices")
    return _arranged([frame for frames in kept for frame in frames], in_folder=True)


def are_slices(paths: Sequence[Path]) -> bool:
    """Tell whether most of these files are parallel slices that share a series with another."""
    stacks: list[Any] = []
    places: dict[Any, set[Any]] = {}
    for path in paths:
        with suppress(ImageError), reading("DICOM"):  # opening it will name the fault
            if content_of(header := read_header(path)) == "image":
                first, *others = frames_of(path, header)
                key: Any = path
                if has_place(first) and not others:
                    key = header.get("SeriesInstanceUID"), tuple(first.cosines.round(2))
                    places.setdefault(key, set()).add(tuple(first.position))
                stacks.append(key)
    return 2 * sum(len(places.get(key, ())) > 1 for key in stacks) > len(stacks)


def has_place(frame: Frame) -> bool:
    """Tell whether a frame says where its pixels lie."""
    return all(v is not None for v in (frame.position, frame.cosines, frame.pixel_spacing))


def plane_steps(frames: Sequence[Frame]) -> tuple[Pixels, Pixels, Pixels]:
    """Give the frames' unit normal, and their steps in millimetres to the next row and column."""
    cosines = np.array([frame.cosines for frame in frames])
    spacings = np.array([frame.pixel_spacing for frame in frames])
    if np.ptp(cosines, axis=0).max() > 2e-3:
        raise ImageError("its slices are not parallel; give each stack its own folder")
    if (np.ptp(spacings, axis=0) > 1e-3 * spacings[0]).any():
        raise ImageError("its slices differ in pixel spacing")
    along, down = (v / np.linalg.norm(v) for v in cosines[0].reshape(2, 3))
    return np.cross(along, down), down * spacings[0, 0], along * spacings[0, 1]


def _arranged(frames: list[Frame], in_folder: bool) -> StoredScan:
    first = frames[0]
    if _is_mosaic(first.header):
        raise ImageError("it is a mosaic of slices; convert it to NIfTI first, as dcm2niix can")
    if len(frames) > 1 and "TotalPixelMatrixColumns" in first.header:
        raise ImageError("its frames are tiles, but it is no slide that OpenSlide reads")
    if len({(frame.header.Rows, frame.header.Columns) for frame in frames}) > 1:
        raise ImageError("its slices differ in size")
    affine, spacing, in_order = None, None, True
    if all(map(has_place, frames)):
        stack, affine = _by_position(frames)
        by_number = sorted((at[0] for at in stack), key=_number)
        in_order = by_number == [at[0] for at in stack]
    else:
        pointer = set(np.ravel(first.header.get("FrameIncrementPointer") or []))
        stack = [[frame] for frame in frames] if pointer <= _SLICE_VECTORS else [frames]
        if first.pixel_spacing is not None:
            gap = first.length("SpacingBetweenSlices") or first.length("SliceThickness")
            spacing = (gap or np.nan, *first.pixel_spacing)

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        for path, run in groupby((at[time] for at in stack), lambda frame: frame.path):
            with _in_file(path) if in_folder else nullcontext():
                chosen = list(run)
                for frame, stored in zip(chosen, stored_values(chosen), strict=True):
                    yield real_values(stored, frame)

    shape = (len(stack), first.header.Rows, first.header.Columns)
    times, upright = len(stack[0]), len(stack) == 1
    scan = StoredScan(
        shape, planes, affine, spacing, times=times, upright=upright, in_order=in_order
    )
    links = links_of(first.header.get("FrameOfReferenceUID"), [first.header])
    return replace(scan, padding=padding_of(first), links=links)


def _is_mosaic(header: Any) -> bool:
    """Tell a picture that holds the slices of a volume side by side."""
    if {"MOSAIC", "VFRAME"}.intersection(np.ravel(header.get("ImageType") or ())):
        return True
    for group, creator, element in _MOSAIC_COUNTS:
        with suppress(KeyError):
            count = header.private_block(group, creator)[element].value
            if count and count not in (1, b"1 "):  # bytes, if the file does not say the type
                return True
    return False


def _by_position(frames: list[Frame]) -> tuple[list[list[Frame]], Affine]:
    """Sort frames into slices, each a list of its time points or echoes."""
    normal, down, along = plane_steps(frames)
    pixel = float(np.linalg.norm(along))
    positions = np.array([frame.position for frame in frames])
    order = np.argsort(positions @ normal, kind="stable")
    breaks = np.flatnonzero(np.diff(positions[order] @ normal) > _SAME_PLACE * pixel) + 1
    groups = np.split(order, breaks)
    if len({len(group) for group in groups}) > 1:
        raise ImageError(
            f"it has duplicate or missing slices: {len(frames)} images share {len(groups)} "
            "positions unequally"
        )
    stack = _in_volumes([[frames[k] for k in group] for group in groups])
    places = positions[[group[0] for group in groups]]
    if len(places) == 1:
        thickness = frames[0].length("SliceThickness") or 1
        return stack, make_affine([normal * thickness, down, along], places[0])

    step = (places[-1] - places[0]) / (len(places) - 1)
    affine = make_affine([step, down, along], places[0])
    gaps = np.diff(places @ normal)
    # Positions are decimal text, which some scanners round to a tenth of a millimetre.
    slack = min(0.2 * gaps.min(), max(0.101, 0.02 * gaps.min()))
    off = (
        positions[order] - places[0] - np.arange(len(places)).repeat(len(stack[0]))[:, None] * step
    )
    faults = []
    if np.ptp(gaps) > slack or np.abs(off @ normal).max() > 2 * slack:
        multiples = np.rint(gaps / gaps.min())
        is_missing = np.allclose(gaps, multiples * gaps.min(), rtol=0.02)
        cause = "slices are missing" if is_missing else "its slices are unevenly spaced"
        faults.append(f"{cause} (gaps of {gaps.min():.3g} to {gaps.max():.3g} mm)")
    if tilt_of(affine) > MAX_TILT:
        faults.append(f"the gantry is tilted by {tilt_of(affine):.1f}°")
    if not faults and np.linalg.norm(np.cross(off, normal), axis=1).max() > pixel / 2:
        faults.append("its slices are shifted against one another")
    if faults:
        raise ImageError(f"{' and '.join(faults)}; find any lost files, or {REGRID}")
    return stack, affine


def _in_volumes(stack: list[list[Frame]]) -> list[list[Frame]]:
    """Order the images of every position alike. Instance numbers may repeat, or be shuffled."""
    if len(stack[0]) == 1:
        return stack
    # An enhanced file numbers each frame along its dimensions. Those that vary within a position
    # tell its volumes apart, whatever they stand for.
    first = [_dimension_indices(frame) for frame in stack[0]]
    varying = [
        axis for axis, values in enumerate(zip(*first, strict=False)) if len(set(values)) > 1
    ]
    keys = {}
    for frame in chain(*stack):
        indices = _dimension_indices(frame)
        contrast = (*_contrast(frame), *(indices[axis] for axis in varying))
        keys[frame] = contrast, _moment(frame)
    if all(len({keys[frame] for frame in at}) == len(at) for at in stack):
        for key in (lambda frame: keys[frame][::-1], keys.__getitem__):
            stack = [sorted(at, key=key) for at in stack]
            if len({tuple(keys[frame][0] for frame in at) for at in stack}) == 1:
                return stack
    raise ImageError(
        "it has duplicate slices, which cannot be sorted into volumes by their times, echoes "
        "or numbers; give each volume its own folder"
    )


def _contrast(frame: Frame) -> tuple[Any, ...]:
    numbers = [frame.numbers(*place) for place in _CONTRASTS]
    directions = frame.get("MRDiffusionSequence", "DiffusionGradientDirectionSequence")
    numbers.append(
        np.array(directions[0].get("DiffusionGradientOrientation") or (), float)
        if directions
        else None
    )
    kind = frame.get("MRImageFrameTypeSequence", "FrameType") or frame.header.get("ImageType")
    return *(() if n is None else tuple(n.ravel().round(2)) for n in numbers), str(kind)


def _dimension_indices(frame: Frame) -> list[float]:
    indices = frame.numbers("FrameContentSequence", "DimensionIndexValues")
    return [] if indices is None else indices.ravel().tolist()


def _moment(frame: Frame) -> tuple[Any, ...]:
    def stated(*keywords: str) -> Iterator[float]:
        return (float(frame.get("FrameContentSequence", keyword) or 0) for keyword in keywords)

    clock = str(frame.header.get("AcquisitionTime"))
    return *stated(*_TIMES), *_number(frame), *stated("AcquisitionNumber"), clock


def _number(frame: Frame) -> tuple[int, int]:
    return int(frame.header.get("InstanceNumber") or 0), frame.index


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    with naming(path.name), reading("DICOM"):
        yield
