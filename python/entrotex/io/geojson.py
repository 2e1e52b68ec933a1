"""Read and write annotations as QuPath does: GeoJSON, in pixels of the full resolution."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._authorship import MARK
from entrotex._output import atomic_file
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.images.image import dimensions
from entrotex.images.slide import blocks
from entrotex.measures.inputs import Array, Floats

MAX_BYTES = 2**28
_UNNAMED = "annotation"
_BLOCK_CELLS = 512
#: Corners are cut by this many pixels, so that no outline touches itself, which QuPath refuses.
_CHAMFER = 0.1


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
    """

    names: list[str]
    edges: list[Floats]
    boxes: Floats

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

    def check_fit(self, shape: Sequence[int], name: str) -> None:
        """Refuse annotations that miss an image, as those of another slide may."""
        if len(shape) != 2:
            raise ImageError("GeoJSON annotates pictures and slides, not volumes")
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
        found = list(_polygons(json.loads(path.read_bytes()), {}))
        kinds = [own.get("objectType", own.get("object_type")) for own, _ in found]
        found = [f for f, kind in zip(found, kinds, strict=True) if kind == "annotation"] or found
        names = [_class_of(own) for own, _ in found]
        names = names if any(names) else [str(own.get("name") or _UNNAMED) for own, _ in found]
    except ImageError:
        raise
    except OSError as error:
        raise ImageError(f"the file cannot be read ({error.strerror})") from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise ImageError("it is not GeoJSON, or is damaged or truncated") from None
    kept = [(name, edges) for name, (_, edges) in zip(names, found, strict=True) if name]
    kept.sort(key=lambda each: -np.ptp(each[1][:, 0], axis=0).prod())
    boxes = [(edges[:, 0].min(axis=0), edges[:, 0].max(axis=0)) for _, edges in kept]
    printable = [name.encode(errors="backslashreplace").decode() for name, _ in kept]
    return Annotations(printable, [edges for _, edges in kept], np.reshape(boxes, (-1, 2, 2)))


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


def _polygons(item: Any, properties: Any) -> Iterator[tuple[Any, Floats]]:
    kind = "list" if isinstance(item, list) else item["type"]
    if kind in ("list", "FeatureCollection", "GeometryCollection"):
        for each in item if kind == "list" else item.get("geometries") or item["features"]:
            yield from _polygons(each, properties)
    elif kind == "Feature":
        yield from _polygons(item["geometry"] or [], item.get("properties") or {})
    elif kind in ("Polygon", "MultiPolygon"):
        for polygon in [item["coordinates"]] if kind == "Polygon" else item["coordinates"]:
            rings = [np.array(ring, dtype=float)[:, [1, 0]] for ring in polygon if ring]
            if not all((np.abs(ring) < 1e9).all() for ring in rings):
                raise ValueError("a coordinate is not finite")
            if rings:
                yield properties, np.vstack([np.stack([r, np.roll(r, 1, 0)], 1) for r in rings])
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
