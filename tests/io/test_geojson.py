import json
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from matplotlib.path import Path

import entrotex as et
from entrotex.errors import ImageError
from entrotex.io import list_regions, open_mask
from entrotex.io.geojson import read_annotations, write_annotations
from entrotex.plots.class_maps import class_colours
from slide_files import annotate, annotation, ring

IMAGE = et.Image(np.zeros((40, 50)))


def test_a_polygon_holds_the_pixels_whose_centres_it_encloses(tmp_path):
    rng = np.random.default_rng(0)
    angles, radii = np.sort(rng.uniform(0, 2 * np.pi, 30)), rng.uniform(5, 30, 30)
    points = np.c_[25 + radii * np.cos(angles), 20 + radii * np.sin(angles)]
    path = annotate(tmp_path / "a.geojson", [annotation("a", points.tolist())])
    centres = np.indices(IMAGE.shape)[::-1].reshape(2, -1).T + 0.5
    assert (open_mask(path, IMAGE).ravel() == Path(points).contains_points(centres)).all()


def test_holes_nested_classes_and_what_is_no_class(tmp_path):
    features = [
        annotation("Tumor", ring(2, 2, 6, 6)),
        annotation("Stroma", ring(0, 0, 20, 20), ring(10, 10, 15, 15)),
        annotation("Ignore*", ring(0, 10, 2, 12)),
        annotation(None, ring(0, 0, 40, 50), name="frame"),
        annotation("Tumor", ring(30, 30, 33, 33), objectType="cell"),
    ]
    path = annotate(tmp_path / "a.geojson", features)
    assert list_regions(path) == ["Stroma", "Tumor"]
    assert [open_mask(path, IMAGE, n).sum() for n in ("Stroma", "tumor", "any")] == [355, 16, 371]
    with pytest.raises(ImageError, match="several classes"):
        open_mask(path, IMAGE)


def test_outlines_give_back_their_cells_and_never_touch_themselves(tmp_path):
    cells, names = np.random.default_rng(0).integers(0, 3, (12, 15)), ['="a"\n', "β"]
    edges = [np.arange(13) * 3, np.arange(16) * 2]
    write_annotations(path := tmp_path / "a.geojson", cells, edges, names, class_colours(2))
    codes = dict(zip(names, (1, 2), strict=True))
    drawn = read_annotations(path).draw(codes, np.arange(36) + 0.5, np.arange(30) + 0.5)
    np.testing.assert_array_equal(drawn, cells.repeat(3, 0).repeat(2, 1))
    for feature in json.loads(path.read_text())["features"]:
        rings = [ring for polygon in feature["geometry"]["coordinates"] for ring in polygon]
        points = [tuple(point) for ring in rings for point in ring[1:]]
        assert len(set(points)) == len(points)
        assert all(ring[0] == ring[-1] for ring in rings)


def test_cut_and_corrupt_annotations_give_a_mask_or_our_error(tmp_path):
    path = annotate(tmp_path / "a.geojson", [annotation("a", ring(1, 2, 30, 40), ring(5, 5, 9, 9))])
    sound, rng, read = path.read_bytes(), np.random.default_rng(0), 0
    for trial in range(400):
        data = bytearray(sound)
        data[rng.integers(len(data))] = rng.choice(list(b'0129e-[]{},"x \xff'))
        path.write_bytes(data[: rng.integers(len(data)) if trial % 4 == 0 else None])
        with suppress(ImageError):
            read += open_mask(path, IMAGE).shape == IMAGE.shape
    assert 20 < read < 300


def test_qupaths_own_files(data_dir):
    folder = data_dir / "scans" / "slides"
    assert list_regions(folder / "TD_01_verysmall_mIF.geojson") == ["class_1", "class_2"]
    assert list_regions(folder / "annotated_regions_Qupath.geojson") == ["Region1", "region2"]
    with pytest.raises(ImageError, match="another image's"):
        open_mask(folder / "objects.geojson", et.open_image(folder / "cmu-1-small-region.svs"))


def test_of_two_that_overlap_the_smaller_in_area_counts(tmp_path):
    sliver = [[0, 0], [2, 0], [50, 38], [50, 40], [48, 40], [0, 2], [0, 0]]
    features = [annotation("vessel", sliver), annotation("tumour", ring(10, 10, 30, 30))]
    both = annotate(tmp_path / "both.geojson", features)
    alone = annotate(tmp_path / "alone.geojson", features[:1])
    np.testing.assert_array_equal(open_mask(both, IMAGE, "vessel"), open_mask(alone, IMAGE))


def test_cells_as_older_qupath_marks_them_are_passed_over(tmp_path):
    features = [annotation("tumour", ring(0, 0, 20, 20)), annotation("immune", ring(2, 2, 6, 6))]
    for feature, kind in zip(features, ["PathAnnotationObject", "PathCellObject"], strict=True):
        feature["id"] = kind
        del feature["properties"]["objectType"]
    assert open_mask(annotate(tmp_path / "a.geojson", features), IMAGE).sum() == 400


def test_an_annotation_lies_on_its_own_slice_and_time_point(tmp_path):
    features = [annotation("a", ring(0, 0, side, side)) for side in (2, 3, 4)]
    features[1]["geometry"]["plane"] = {"c": -1, "z": 2, "t": 0}
    features[2]["geometry"]["plane"] = {"c": -1, "z": 1, "t": 1}
    path = annotate(tmp_path / "a.geojson", features)
    film = np.zeros((2, 3, 40, 50), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", film, imagej=True, metadata={"axes": "TZYX"})
    for time, areas in enumerate([[4, 0, 9], [0, 16, 0]]):
        volume = et.open_image(tmp_path / "a.tif", time=time)
        assert open_mask(path, volume).sum(axis=(1, 2)).tolist() == areas
    with pytest.raises(ImageError, match="several slices"):
        open_mask(path, IMAGE)
    with pytest.raises(ImageError, match="no annotation states its slice"):
        open_mask(annotate(path, features[:1]), volume)
