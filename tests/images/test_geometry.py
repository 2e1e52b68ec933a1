from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import find_objects
from scipy.spatial.transform import Rotation

from entrotex.errors import ImageError
from entrotex.images.geometry import Turn, make_affine, spacing_of, standard_turn
from entrotex.measures.packing import bounding_box

TURNS = [Turn(*turn) for turn in product(permutations(range(3)), product([False, True], repeat=3))]


@given(
    st.tuples(*[st.sampled_from([0, 10, 45, 77, 135])] * 3),
    st.tuples(*[st.sampled_from([0.5, 1, 1.2, 5])] * 3),
    st.sampled_from([(3, 4, 5), (3, 1, 5)]),
)
def test_all_48_ways_to_store_a_scan_come_to_one(angles, spacing, shape):
    cosines = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    affine, found = make_affine(cosines * np.c_[list(spacing)], (3, 2, 1)), []
    for turn in TURNS:
        stored, sizes = turn.of_affine(affine, shape), tuple(shape[k] for k in turn.order)
        found.append(standard_turn(stored, sizes).of_affine(stored, sizes)[:, int(1 in shape) :])
    np.testing.assert_allclose(found, [found[0]] * 48, atol=1e-9)


@pytest.mark.parametrize(
    ("xyz", "expected"),
    [
        ((5, 1, 1), (5, 1, 1)),
        ((1, 1.2, 1), (1.2, 1, 1)),
        ((0.8, 0.5, 0.8), (0.5, 0.8, 0.8)),
        ((4, 0.5, 0.7), (4, 0.7, 0.5)),
        ((1.001, 1, 0.999), (0.999, 1, 1.001)),
        ((1.2, 1.1, 1), (1, 1.1, 1.2)),
    ],
)
def test_slices_are_the_acquired_planes(xyz, expected):
    affine = make_affine(np.diag(xyz))
    assert spacing_of(standard_turn(affine, (4, 4, 4)).of_affine(affine, (4, 4, 4))) == expected


@pytest.mark.parametrize("steps", [np.zeros((3, 3)), np.ones((3, 3)), np.diag([1, 1, np.nan])])
def test_axes_must_span_a_volume(steps):
    with pytest.raises(ImageError, match="geometry is damaged"):
        make_affine(steps)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3)))
def test_bounding_box(region):
    assert bounding_box(region) == find_objects(region.astype(int), 1)[0]
