"""Open a mask of any format, and lay it on an image by its geometry."""

import os
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrotex.errors import EntrotexWarning, ImageError
from entrotex.images.arrays import open_array
from entrotex.images.colour import is_grey
from entrotex.images.drawing import Box, Cutout, Drawing, whole_box
from entrotex.images.image import Image
from entrotex.images.placing import lay
from entrotex.io.formats import ONE_PICTURE, dicom_files, format_of
from entrotex.io.geojson import Annotations, is_geojson, read_annotations
from entrotex.io.label_index import LabelIndex
from entrotex.io.label_values import as_labels, labels_in
from entrotex.io.libraries import reading
from entrotex.io.masks import Mask, labelled, painted
from entrotex.io.npy import map_npy
from entrotex.io.opening import opened
from entrotex.io.reader import FilePath, decode, naming
from entrotex.io.scans import StoredScan
from entrotex.io.segmentations import (
    layer_structures,
    seg_structures,
    slicer_offset,
    slicer_structures,
)
from entrotex.io.stored import Pixels, StoredImage, upright
from entrotex.io.structures import Structure, choose, labels_of, place_of
from entrotex.measures.inputs import check_finite

MaskSource = FilePath | Image | ArrayLike
Label = int | str | None


class _Structures(NamedTuple):
    """The structures of a file, and its number of layers if it does not say what they are."""

    structures: list[Structure]
    unnamed_layers: int = 0

    def chosen(self, image: Image, label: Label) -> Sequence[Structure]:
        """Find those that a label means."""
        lengths = (image.layout.times, image.layout.channels) if image.layout else ()
        if self.unnamed_layers in lengths and place_of(label) is None:
            raise ImageError(
                f"the mask has {self.unnamed_layers} layers and the image as many time points or "
                "channels, so each layer may belong to one of those; name a value and its layer, "
                'counted from 0, as in --mask-label "1 in layer 0"'
            )
        return choose(self.structures, label)


_Source = Annotations | _Structures | StoredScan | StoredImage


def open_mask(mask: MaskSource, image: Image, label: Label = None) -> Mask:
    """Give the region that a mask marks on an image.

    A mask with geometry is placed by it, so it may be cropped, flipped or of another spacing:
    each voxel of the image takes the mask's nearest. Any other mask has the image's shape.

    Parameters
    ----------
    mask : str, path-like, array or Image
        Anything that `open_image` opens, an RTSTRUCT, a DICOM SEG, a 3D Slicer segmentation or
        QuPath's GeoJSON. A single picture, in a file or an array, is read as by `read_mask`.
    image : Image
        The image that it belongs to.
    label : int or str, optional
        The region's number, a structure's name, or "any" for the union of all regions.
        A mask of several regions needs it.

    Returns
    -------
    ndarray of bool, of the shape ``image.shape``
        All False only if the mask is blank. If a part of the region lies outside the image,
        an `EntrotexWarning` gives its share.

    Raises
    ------
    ImageError
        If the mask lacks the label, misses the image, or could lie on it in several ways.

    Examples
    --------
    >>> open_mask(np.array([[0, 1, 2]]), Image(np.zeros((1, 3))), 2)
    array([[False, False,  True]])
    """
    return OpenedMask(mask).region(image, label).over(whole_box(image.shape))


def list_regions(mask: MaskSource) -> list[int | str]:
    """List a mask's regions, each as a `label` for `open_mask`.

    Structures are listed by name, and other regions by number. The one region of a picture
    with soft edges or in colour has no number, and is listed as "any".

    Examples
    --------
    >>> list_regions(np.array([[0, 5, 2, 2]]))
    [2, 5]
    """
    return OpenedMask(mask).labels()


class OpenedMask:
    """A mask whose file is parsed once, however many of its regions are asked for."""

    def __init__(self, mask: MaskSource) -> None:
        self._path: FilePath | None = None
        self._source: _Source
        if isinstance(mask, str | os.PathLike):
            self._path, (self._kind, self._source) = mask, _open(mask)
        else:
            self._source = _from_memory(mask)
        self._lock, self._asked = threading.Lock(), 0
        self._index: LabelIndex | None = None

    def region(self, image: Image, label: Label) -> Cutout:
        """Do as `open_mask`, but give only the box round the region."""
        with self._reading():
            with self._lock:
                drawings = self._drawings(image, label)
            region, outside = lay(drawings, image)
        if outside:
            share = f"{outside:.0%}" if outside >= 0.01 else "under 1%"
            message = f"{self._path or 'the mask'}: {share} of the region lies outside the image"
            warnings.warn(message, EntrotexWarning, stacklevel=3)
        return region

    def labels(self) -> list[int | str]:
        """Do as `list_regions`."""
        with self._reading():
            source = self._source
            if isinstance(source, Annotations):
                return list(source.classes)
            if isinstance(source, StoredImage):
                return _pictured(source)
            if isinstance(source, StoredScan):
                return list(_labels(source))
            return labels_of(source.structures)

    def _drawings(self, image: Image, label: Label) -> list[Drawing]:
        source = self._source
        if isinstance(source, Annotations):
            planes = source.slices(image, label, str(self._path))
            return [Drawing(planes, (1, *image.shape)[-3:], in_file_order=image.is_volume)]
        if isinstance(source, _Structures):
            return [self._drawing(each.on(image), image) for each in source.chosen(image, label)]
        number = _number(label)
        if isinstance(number, int):
            # One region is streamed, in little memory. Whoever asks for a second may want them all.
            self._asked += 1
            if self._asked == 2:
                self._index = _indexed(source)
            if self._index and number in self._index:
                return [self._drawing(self._index.scan, image, *self._index.find(number))]
        if isinstance(source, StoredScan):
            return [self._drawing(_selected(source, number), image)]
        return [self._drawing(_as_scan(_picture_region(source, number)), image)]

    def _drawing(
        self, scan: StoredScan, image: Image, held: Box | None = None, inside: Any = None
    ) -> Drawing:
        return Drawing(
            scan.planes(0, 0) if inside is None else inside,
            scan.shape,
            scan.affine,
            replace(scan, upright=True).image_spacing,
            held=held,
            offset=slicer_offset(scan, image),
            is_flat=scan.is_flat,
            in_file_order=self._path is not None,
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if self._path is None:
            yield
            return
        with naming(self._path), reading(self._kind):
            yield


def _open(mask: FilePath) -> tuple[str, _Source]:
    """Give a file's format, and its outlines, its structures, its grid of labels or its picture."""
    path = Path(mask)
    with naming(mask):
        if is_geojson(mask):
            return "GeoJSON", read_annotations(path)
        if (kind := format_of(path)) in ONE_PICTURE:
            return kind, _picture(path)
        if kind == "NumPy":
            with reading(kind):
                return kind, _from_memory(map_npy(path))
        # Archives give each series a folder, even a series of one structure set.
        if kind == "DICOM folder" and len(files := dicom_files(path)) == 1:
            kind, path = "DICOM", files[0]
        if kind == "DICOM":
            with reading(kind):
                if (structures := _dicom_structures(path)) is not None:
                    return kind, _Structures(structures)
    kind = kind.removesuffix(" folder")
    with opened(mask, labels=True) as (_, scan):
        if scan is None:
            return kind, _picture(path)
        if any(key.endswith(("_ID", "_Name")) for key in scan.notes):
            return kind, _Structures(slicer_structures(scan))
        layers = scan.channels * scan.times
        if layers > 1:
            return kind, _Structures(layer_structures(as_labels(scan)), layers)
        return kind, as_labels(scan)


def _picture(path: Path) -> StoredImage:
    check_finite((stored := decode(path)).pixels)
    return stored


def _indexed(source: StoredScan | StoredImage) -> LabelIndex | None:
    """Index a mask's labels, if it holds numbers that can be listed."""
    if isinstance(source, StoredImage):
        if (numbers := _picture_numbers(source)) is None:
            return None
        source = _as_scan(upright(numbers, source.orientation))
    try:
        return LabelIndex(source, _labels(source))
    except ImageError:
        return None


def _pictured(stored: StoredImage) -> list[int | str]:
    numbers = _picture_numbers(stored)
    try:
        region = painted(stored)
    except ImageError:
        if numbers is None:
            raise
        return list(_labels(_as_scan(numbers)))
    if not region.any():
        return []
    if numbers is not None and np.array_equal(region, numbers == (value := numbers[region][0])):
        return [int(value)] if value % 1 == 0 else ["any"]
    return ["any"]


def _dicom_structures(path: Path) -> list[Structure] | None:
    from entrotex.io.contours import contour_structures
    from entrotex.io.dicom_frames import content_of, read_header

    content = content_of(header := read_header(path))
    if content == "SEG":
        return seg_structures(path, header)
    return contour_structures(header) if content == "RTSTRUCT" else None


def _from_memory(mask: Image | ArrayLike) -> StoredScan | StoredImage:
    """Read an array as a file of the same pixels is read."""
    if isinstance(mask, Image):
        return as_labels(_as_scan(mask))
    values = np.ma.filled(open_array(mask).masked() if hasattr(mask, "dims") else mask, 0)
    values = np.asarray(values)
    if values.ndim not in (2, 3) or values.dtype.kind not in "buif":
        raise ImageError(
            "a mask must be a 2D or 3D array of numbers; "
            f"got shape {values.shape} of {values.dtype}"
        )
    if values.dtype.kind == "f" and not all(np.isfinite(plane).all() for plane in values):
        raise ImageError("the mask holds NaN or infinity")
    is_binary = values.dtype.kind in "bu" and values.max(initial=0) <= 1  # and so needs no judging
    return as_labels(_as_scan(values)) if is_binary or values.ndim == 3 else StoredImage(values)


def _as_scan(mask: Image | Pixels) -> StoredScan:
    image = mask if isinstance(mask, Image) else Image(mask)

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        for k in range(image.shape[0]) if image.is_volume else [...]:
            plane = image.pixels[k]
            yield plane if image.region is None else np.where(image.region[k].T, plane.T, 0).T

    affine = image.placement and image.placement.affine
    spacing = image.spacing and (1, *image.spacing)[-3:]
    return StoredScan((1, *image.shape)[-3:], planes, affine, spacing)


def _number(label: Label) -> Label:
    """Give the value that a label means in a mask of one layer, whose regions have no names."""
    if not isinstance(label, str):
        return None if label is None else int(label)
    if label == "any":
        return label
    value, layer = place_of(label) or (None, 0)
    if layer:
        raise ImageError(f"the mask has no layer {layer}: it has 1, numbered from 0")
    if value is None and not re.fullmatch(r"-?[0-9]+", label):
        raise ImageError(f"the mask's regions have numbers, not names such as {label!r}")
    return int(label) if value is None else value


def _selected(scan: StoredScan, label: Label) -> StoredScan:
    """Turn a grid of labels into one of booleans, in one pass unless the label is at fault."""

    def planes(channel: int, time: int) -> Iterator[Pixels]:
        wanted, is_blank, is_found = label, True, False
        for plane in scan.planes(0, 0):
            used = plane != 0
            if used.any():
                is_blank = False
                wanted = plane[used][0] if wanted is None else wanted
            inside = used if wanted is None or label == "any" else plane == wanted
            if label is None and not np.array_equal(inside, used):
                raise ImageError(
                    f"the mask holds several labels ({_listed(scan)}); "
                    "name the one that is inside with --mask-label (mask_label= in Python)"
                )
            is_found = is_found or bool(inside.any())
            yield inside
        if not (is_found or is_blank):
            raise ImageError(f"the mask has no label {label}, only {_listed(scan)}")

    return replace(scan, planes=planes)


def _labels(scan: StoredScan) -> list[int]:
    return labels_in(scan.planes(0, 0))


def _listed(scan: StoredScan) -> str:
    labels = _labels(scan)
    return ", ".join(map(str, labels[:8])) + ", ..." * (len(labels) > 8)


def _picture_numbers(stored: StoredImage) -> Pixels | None:
    """Give the numbers that `read_mask` compares with a label, if the picture has such."""
    values = stored.pixels if stored.numbers is None else stored.numbers
    if stored.lossy or not is_grey(values):
        return None
    return np.where(stored.outside, 0, np.atleast_3d(values)[..., 0])


def _picture_region(stored: StoredImage, label: Label) -> Mask:
    try:
        region = labelled(stored, label) if isinstance(label, int | np.integer) else painted(stored)
    except ImageError:
        if label != "any" or stored.lossy:
            raise
        values = stored.pixels if stored.numbers is None else stored.numbers
        region = np.atleast_3d(values).any(axis=2) & ~stored.outside
        if values.ndim == 3 and region[[0, -1]].mean() > 0.5:  # the ground is not black
            raise
    return upright(region, stored.orientation)
