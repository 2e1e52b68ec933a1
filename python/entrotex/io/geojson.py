"""Read and write annotations as QuPath does: GeoJSON, in pixels of the full resolution."""

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from entrotex._output import MARK, atomic_file
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.images.image import Image, dimensions
from entrotex.images.layout import Layout
from entrotex.images.slide import blocks
from entrotex.measures.inputs import Array, Floats

MAX_BYTES = 2**28
_UNNAMED = "annotation"
#: QuPath leaves out the plane of what lies on the first slice and time point, in every channel.
_DEFAULT_PLANE = {"z": 0, "t": 0, "c": -1}
_BLOCK_CELLS = 512
#: Corners are cut by this many pixels, so that no outline touches itself, which QuPath refuses.
_CHAMFER = 0.1


class _Polygon(NamedTuple):
    """An outer ring and its holes, each of (row, column) points, and what its object says."""

    rings: list[Floats]
    properties: dict[str, Any]
    plane: dict[str, Any] | None

    @property
    def area(self) -> float:
        outer, *holes = map(_ring_area, self.rings)
        return outer - sum(holes)

    @property
    def edges(self) -> Floats:
        return np.vstack([np.stack([ring, np.roll(ring, 1, 0)], 1) for ring in self.rings])


@dataclass(frozen=True, eq=False)
class Annotations:
    """Polygons with their classes, the largest first, so that one within another shows.

    Attributes
    ----------
    names : list of str
    edges : list of ndarray of shape (edges, 2, 2)
        For each polygon and its holes, both ends of each edge as (row, column).
    boxes : ndarray of shape (polygons, 2, 2)
        The least and the greatest row and column of each.
    planes : ndarray of shape (polygons, 3), optional
        The slice, time point and channel of each, if the file states any. -1 is every channel.
    """

    names: list[str]
    edges: list[Floats]
    boxes: Floats
    planes: Array | None = None

    @property
    def classes(self) -> list[str]:
        """The names, but for those that QuPath ignores, which end in an asterisk."""
        return sorted({name for name in self.names if not name.endswith("*")})

    def codes(self, label: int | str | None) -> dict[str, int]:
        """Give the code 1 to the classes that a label means."""
        if label == "any" or not self.names or (label is None and len(self.classes) < 2):
            return dict.fromkeys(self.classes, 1)
        found = [name for name in set(self.names) if name == str(label)]
        found = found or [n for n in self.classes if label and n.lower() == str(label).lower()]
        if len(found) == 1:
            return {found[0]: 1}
        listed = ", ".join(map(repr, self.classes[:20]))
        if label is None:
            raise ImageError(
                f"the annotations are of several classes ({listed}); "
                "name the one that is inside with --mask-label (mask_label= in Python)"
            )
        raise ImageError(f"the annotations have no class {label!r}, only {listed}")

    def on(self, image: Image) -> "Annotations":
        """Keep the polygons of the time point and the channel that an image was read at."""
        if self.planes is None:
            if image.is_volume:
                raise ImageError("the image is a volume, but no annotation states its slice")
            return self
        layout = image.layout or Layout()
        slices, times, channels = self.planes.T
        if not image.is_volume and np.ptp(slices):
            raise ImageError("the annotations lie on several slices, but the image has one")
        if layout.times == 1 and np.ptp(times):
            raise ImageError("the annotations lie at several time points, but the image has one")
        kept = np.ones(len(self.planes), bool)
        if layout.times > 1:
            kept &= times == layout.time
        if layout.channels > 1:
            kept &= (channels < 0) | (channels == layout.channel)
        return self._take(kept)

    def slices(self, image: Image, label: int | str | None, name: str) -> Iterator[Array]:
        """Draw the region that a label means on each slice of an image; `name` is the file's."""
        codes = self.codes(label)
        drawn = self.on(image)
        drawn.check_fit(image.shape[-2:], name)
        rows, cols = (np.arange(0.5, side, dtype=np.float64) for side in image.shape[-2:])
        if drawn.planes is None or not image.is_volume:
            yield drawn.draw(codes, rows, cols) > 0
            return
        slices = drawn.planes[:, 0]
        if ((slices < 0) | (slices >= image.shape[0])).any():
            raise ImageError(
                f"some annotations lie beyond the image's {image.shape[0]} slices; are they "
                "another image's?"
            )
        for index in range(image.shape[0]):
            yield drawn._take(slices == index).draw(codes, rows, cols) > 0

    def _take(self, kept: Array) -> "Annotations":
        planes = None if self.planes is None else self.planes[kept]
        names, edges = list(compress(self.names, kept)), list(compress(self.edges, kept))
        return Annotations(names, edges, self.boxes[kept], planes)

    def check_fit(self, shape: Sequence[int], name: str) -> None:
        """Refuse annotations that miss a picture, as those of another slide may."""
        missed = int(((self.boxes[:, 0] >= shape) | (self.boxes[:, 1] <= 0)).any(axis=1).sum())
        outside = (
            f"of its {len(self.names):,} annotations lie outside the {dimensions(shape)} image"
        )
        if missed and missed == len(self.names):
            raise ImageError(f"all {outside}; are they another image's?")
        if missed:
            warnings.warn(f"{name}: {missed:,} {outside}", EntrotexWarning, stacklevel=2)

    def draw(self, codes: dict[str, int], rows: Floats, cols: Floats) -> Array:
        """Give the code at each point of a grid, or 0 if it lies in none of these classes."""
        drawn = np.zeros((len(rows), len(cols)), np.int16)
        is_near = (self.boxes[:, 0] <= [rows[-1], cols[-1]]) & (
            self.boxes[:, 1] >= [rows[0], cols[0]]
        )
        for place in np.flatnonzero(is_near.all(axis=1)):
            spans = zip((rows, cols), self.boxes[place].T, strict=True)
            box = tuple(slice(*np.searchsorted(axis, ends)) for axis, ends in spans)
            inside = _filled(self.edges[place], rows[box[0]], cols[box[1]])
            drawn[box][inside] = codes.get(self.names[place], 0)
        return drawn


def is_geojson(source: object) -> bool:
    """Tell annotations from other masks, by their suffix."""
    return isinstance(source, str | Path) and str(source).lower().endswith((".geojson", ".json"))


def read_annotations(path: Path) -> Annotations:
    """Read the areas of a file. Points and lines enclose nothing, and are passed over.

    An object's class is its ``classification``. Those with none are left out, unless no object
    has one, and their names then serve. Cells and other detections count only if they are alone.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ImageError(f"it is over the limit of {MAX_BYTES:,} bytes; export no detections")
        return _annotations(list(_polygons(json.loads(path.read_bytes()), {})))
    except ImageError:
        raise
    except OSError as error:
        raise ImageError(f"the file cannot be read ({error.strerror})") from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise ImageError("it is not GeoJSON, or is damaged or truncated") from None


def _annotations(polygons: list[_Polygon]) -> Annotations:
    polygons = [each for each in polygons if not _is_detection(each.properties)] or polygons
    polygons.sort(key=lambda polygon: -polygon.area)
    names = [_class_of(each.properties) for each in polygons]
    if not any(names):
        names = [str(each.properties.get("name") or _UNNAMED) for each in polygons]
    polygons = list(compress(polygons, names))
    printable = [name.encode(errors="backslashreplace").decode() for name in names if name]
    edges = [each.edges for each in polygons]
    boxes = np.reshape(
        [(own[:, 0].min(axis=0), own[:, 0].max(axis=0)) for own in edges], (-1, 2, 2)
    )
    planes = None
    if any(each.plane for each in polygons):
        stated = [_DEFAULT_PLANE | (each.plane or {}) for each in polygons]
        planes = np.array([[plane[axis] for axis in _DEFAULT_PLANE] for plane in stated], np.int64)
    return Annotations(printable, edges, boxes, planes)


def _is_detection(properties: dict[str, Any]) -> bool:
    """Tell a cell, a tile or the like from what someone drew."""
    kind = properties.get("objectType", properties.get("object_type"))
    return kind is not None and "annotation" not in str(kind).lower()


def _ring_area(ring: Floats) -> float:
    """Apply the shoelace formula."""
    rows, cols = (ring - ring[0]).T
    return abs(float(rows[:-1] @ cols[1:] - rows[1:] @ cols[:-1])) / 2


def write_annotations(
    path: Path, cells: Array, edges: Sequence[Floats], names: Sequence[str], colours: Array
) -> None:
    """Outline each class of a grid, whose cells hold 1 for the first name and 0 for none.

    `edges` bound its rows and its columns. A large grid is outlined in blocks.
    """
    with atomic_file(path) as temporary, temporary.open("w", encoding="ascii") as file:
        file.write(f'{{"type": "FeatureCollection", "generator": "{MARK}", "features": [')
        for count, (code, polygons) in enumerate(_outlines(cells, edges)):
            named = {"name": names[code - 1], "color": colours[code].tolist()}
            feature = {
                "type": "Feature",
                "geometry": {"type": "MultiPolygon", "coordinates": polygons},
                "properties": {"objectType": "annotation", "classification": named},
            }
            file.write(f"{',' * bool(count)}\n{json.dumps(feature, separators=(',', ':'))}")
        file.write("\n]}\n")


def _outlines(cells: Array, edges: Sequence[Floats]) -> Iterator[tuple[int, list[Any]]]:
    from contourpy import contour_generator

    for _, _, box in blocks(cells.shape, _BLOCK_CELLS):
        # Each cell has a point just inside each corner, so the contour follows its sides.
        lines = []
        for axis, side in zip(edges, box, strict=True):
            ends = axis[side.start : side.stop + 1]
            inset = min(_CHAMFER, np.diff(ends).min() / 4)
            inner = np.add.outer(ends[1:-1], [-inset, inset]).ravel()
            lines.append(np.r_[ends[0], inner, ends[-1]])
        doubled = cells[box].repeat(2, axis=0).repeat(2, axis=1)
        for code in np.setdiff1d(cells[box], [0]).tolist():
            contours = contour_generator(
                lines[1], lines[0], doubled == code, fill_type="OuterOffset"
            )
            filled: Any = contours.filled(0.5, 2)
            rings = (np.split(points, cuts[1:-1]) for points, cuts in zip(*filled, strict=True))
            yield code, [list(map(_corners, polygon)) for polygon in rings]


def _corners(ring: Floats) -> list[Any]:
    points = ring[:-1].round(2)
    is_straight = (np.roll(points, 1, axis=0) == points) & (np.roll(points, -1, axis=0) == points)
    kept = points[~is_straight.any(axis=1)].tolist()
    return [*kept, *kept[:1]]


def _polygons(item: Any, properties: Any, plane: Any = None) -> Iterator[_Polygon]:
    kind = "list" if isinstance(item, list) else item["type"]
    plane = plane if kind == "list" else item.get("plane", plane)
    if kind in ("list", "FeatureCollection", "GeometryCollection"):
        for each in item if kind == "list" else item.get("geometries") or item["features"]:
            yield from _polygons(each, properties, plane)
    elif kind == "Feature":
        properties = item.get("properties") or {}
        # QuPath 0.2 gave the kind of object as its id, such as PathCellObject.
        if re.fullmatch(r"(Path\w+|TMACore)Object", str(item.get("id"))):
            properties = {"object_type": item["id"]} | properties
        yield from _polygons(item["geometry"] or [], properties, plane)
    elif kind in ("Polygon", "MultiPolygon"):
        for polygon in [item["coordinates"]] if kind == "Polygon" else item["coordinates"]:
            rings = [np.array(ring, dtype=float)[:, [1, 0]] for ring in polygon if ring]
            if not all((np.abs(ring) < 1e9).all() for ring in rings):
                raise ValueError("a coordinate is not finite")
            if rings:
                yield _Polygon(rings, properties, plane)
    elif kind not in ("Point", "MultiPoint", "LineString", "MultiLineString"):
        raise ValueError("the type is unknown")


def _class_of(properties: Any) -> str:
    given = properties.get("classification") or ""
    if isinstance(given, dict):
        given = given.get("name") or given.get("names") or ""
    return ": ".join(given) if isinstance(given, list) else str(given)


def _filled(edges: Floats, rows: Floats, cols: Floats) -> Array:
    """Mark the points of a grid that have an odd number of edges to their left."""
    low, high = np.sort(np.searchsorted(rows, edges[..., 0]), axis=1).T
    crossings = np.zeros((len(rows), len(cols) + 1), np.uint8)
    ends = np.cumsum(high - low)
    for some in np.split(np.arange(len(edges)), np.flatnonzero(np.diff(ends >> 20)) + 1):
        counts = (high - low)[some]
        row = np.arange(counts.sum()) + np.repeat(high[some] - np.cumsum(counts), counts)
        (y0, x0), (y1, x1) = edges[np.repeat(some, counts)].transpose(1, 2, 0)
        col = np.searchsorted(cols, x0 + (rows[row] - y0) * (x1 - x0) / (y1 - y0))
        np.bitwise_xor.at(crossings, (row, col), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)
