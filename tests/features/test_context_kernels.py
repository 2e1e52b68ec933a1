"""The kernels of tile context against Pillow, SciPy and naive twins."""

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from entrotex import _kernels
from entrotex.errors import ParameterError
from entrotex.features.context.frame_view import blur, shrink


@st.composite
def maps(draw, count=2, most=40):
    sides = draw(st.tuples(*[st.integers(1, most)] * 2))
    return np.random.default_rng(draw(st.integers(0, 99))).standard_normal((count, *sides), "f4")


def same(got, expected):
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


@given(maps(), st.integers(1, 9))
def test_shrink_is_pillows(values, factor):
    same(
        shrink(values, factor), [np.asarray(PIL.Image.fromarray(v).reduce(factor)) for v in values]
    )


@given(maps(), st.floats(0.1, 9))
def test_blur_is_scipys(values, sigma):
    expected = ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=3, axes=(1, 2))
    same(blur(values, sigma), expected)


def filled(sums, weight):
    own, trust = sums / np.maximum(weight, 1e-12), np.minimum(2 * weight, 1)
    if weight.size == 1:
        return own
    coarse = PIL.Image.fromarray(filled(shrink(sums, 2), shrink(weight, 2)))
    around = np.asarray(coarse.resize(weight.shape[::-1], PIL.Image.Resampling.BILINEAR))
    return trust * own + (1 - trust) * around


@given(maps(3), st.sampled_from([-9, 0, 2, 9]))
def test_holes_are_filled_from_coarser_maps(values, cut):
    weight = (values[2] - cut).clip(0, 1)
    sums = values[:2] * weight
    same(_kernels.fill_maps(sums, weight), [filled(each, weight) for each in sums])


def cues(edges, usual, down, right):
    gy, gx, yy, xy, xx, *hues = edges.astype(float)
    rise, change = gy * down + gx * right, np.array(hues[:2]) * down + np.array(hues[2:]) * right
    bend = yy * down**2 + 2 * xy * down * right + xx * right**2
    lighter = rise**3 / (3 * usual[0] * (gy**2 + gx**2))
    crease = (bend - abs(yy + xx - bend)) / usual[0]
    other = np.hypot(*change) ** 3 / (3 * usual[1] * np.square(hues).sum(axis=0))
    raw = np.stack([-lighter, lighter, crease, -change[0] / (3 * usual[1]), other])
    return raw / (abs(raw) + 1)


def rays(edges, usual, radii):
    """Give the strongest edges as (direction, ring, cue, row, column)."""
    found, far = np.zeros((16, 6, 5, *edges.shape[1:])), radii[-1]
    for rings, angle in zip(found, np.arange(16) * np.pi / 8, strict=True):
        way = np.array([np.sin(angle), np.cos(angle)])
        padded = np.pad(cues(edges, usual, *way), [(0, 0), (far, far), (far, far)])
        for radius in range(radii[0], far):
            top, left = far + np.rint(radius * way).astype(int)
            ring = rings[np.searchsorted(radii, radius, "right") - 1]
            np.maximum(ring, padded[:, top:, left:][:, : ring.shape[1], : ring.shape[2]], out=ring)
    return found[..., ::2, ::2]


@given(maps(9, 24), st.lists(st.integers(1, 4), min_size=7, max_size=7))
def test_rays_are_their_twins(edges, widths):
    usual, radii = (0.5, 2.0), np.cumsum(widths).tolist()
    rings = rays(edges, usual, radii)
    within = np.maximum.accumulate(rings, axis=1)[:, 1::2]
    rim, stopped = within[:, :, [0, 2, 3]].max(axis=2), rings[:, :, :4] ** 2
    passing = np.cumprod(1 - stopped.max(axis=2, keepdims=True), axis=1)
    first = stopped[:, 0] + (stopped[:, 1:] * passing[:, :-1]).sum(axis=1)
    each = np.maximum(rings[:, :-1], rings[:, 1:]), np.minimum(within[:8], within[8:])
    means = [part.mean(axis=0).reshape(-1, *rim.shape[2:]) for part in (*each, first, rim, rim**2)]
    same(_kernels.cast_rays(edges, usual, radii), np.concatenate(means))


@pytest.mark.parametrize(
    "call",
    [
        lambda ones: _kernels.shrink_maps(ones, 0),
        lambda ones: _kernels.shrink_maps(ones[:0], 2),
        lambda ones: _kernels.blur_maps(ones.T, [1.0]),
        lambda ones: _kernels.fill_maps(ones, ones),
        lambda ones: _kernels.cast_rays(ones, (1, 1), range(7)),
    ],
)
def test_maps_of_the_wrong_shape_are_refused(call):
    with pytest.raises(ParameterError):
        call(np.ones((2, 3, 4), np.float32))
