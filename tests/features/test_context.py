import numpy as np
import pandas as pd
import PIL.Image
import PIL.ImageDraw
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, transform

from entrotex.errors import ImageError
from entrotex.features.context import add_context, context_names, smooth_scores
from entrotex.features.context.frame_view import widen
from entrotex.images.arrays import open_array
from entrotex.images.image import Image

TISSUE = data.immunohistochemistry()[:140, :175]


def grid(shape, tile, step=None, edges=False):
    axes = [np.arange(0, side - tile + 1, step or tile) for side in shape[:2]]
    if edges:
        axes = [np.union1d(axis, [side - tile]) for axis, side in zip(axes, shape, strict=False)]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def context(frame, tile, values=None, **options):
    """Return a table indexed by origin; its one feature is, by default, a tile's first pixel."""
    origins = grid(frame.shape, tile, **options)
    values = np.atleast_3d(frame)[*origins.T, 0] * 1.0 if values is None else values
    table = add_context(
        np.c_[values], ["f"], open_array(frame), origins, tile, options.get("step", tile)
    )
    return pd.DataFrame(table, pd.MultiIndex.from_arrays(origins.T), context_names(["f"]))


def scene(centre=(120, 168), radius=22, shape=(240, 288)):
    """Return a reddish wall with a brighter, redder disc."""
    rows, columns = np.indices(shape)
    disc = np.hypot(rows - centre[0], columns - centre[1]) < radius
    noise = np.random.default_rng(0).normal(0, 1, (*shape, 3))
    return (np.where(disc[..., None], (200, 100, 90), (150, 90, 85)) + noise).astype(np.uint8)


def test_names_are_distinct():
    names = context_names(["mean", "grain"])
    assert names[:4] == ["mean", "grain", "mean vs frame", "grain vs frame"]
    assert len(set(names)) == len(names)


def test_a_tile_against_its_frame_and_its_neighbours():
    table = context(np.full((30, 50), 9), 10, values=15.0 * (np.arange(15) == 6))
    np.testing.assert_allclose(table["f vs frame"], table["f"] - 1)
    nearby = table["f nearby"].unstack().to_numpy()
    assert nearby[1, 1] == pytest.approx(15 / (1 + 2 * np.exp(-0.5)) ** 2)
    assert (nearby[:, :3] > 0).all()
    assert (nearby[:, 3:] == 0).all()


@example((25, 50), 50, 1, False)
@given(
    st.tuples(st.integers(0, 60), st.integers(0, 60)),
    st.integers(3, 40),
    st.sampled_from([1, 2, 4]),
    st.booleans(),
)
def test_edge_tiles_change_no_other_tile(spare, tile, overlap, colour):
    tile *= overlap
    frame = data.immunohistochemistry()[: tile + spare[0], : tile + spare[1]]
    frame = frame if colour else frame[..., 0]
    regular = context(frame, tile, step=tile // overlap)
    covering = context(frame, tile, step=tile // overlap, edges=True)
    assert np.isfinite(covering.to_numpy()).all()
    np.testing.assert_allclose(covering.loc[regular.index], regular, atol=1e-9)


@pytest.mark.parametrize(
    "store",
    [lambda x: x / 255, lambda x: x.astype(np.uint16) * 16, lambda x: x * 1e200, np.asfortranarray],
)
def test_surroundings_do_not_depend_on_storage(store):
    values = np.zeros(20)
    np.testing.assert_allclose(
        context(store(TISSUE), 32, values), context(TISSUE, 32, values), atol=2e-3
    )


def test_a_grey_frame_is_a_colourless_one():
    grey = data.gravel()[:96, :96]
    np.testing.assert_allclose(context(grey, 24), context(np.dstack([grey] * 3), 24), atol=2e-3)


@pytest.mark.parametrize("level", [0, 7])
def test_a_blank_frame_says_nothing_of_position(level):
    table = context(np.full((100, 120, 3), level, np.uint8), 20)
    np.testing.assert_allclose(table - table.iloc[0], 0, atol=5e-3)


@pytest.mark.parametrize("centre", [(120, 168), (72, 72)])
def test_the_tile_on_a_blob_is_the_most_enclosed(centre):
    table = context(scene(centre), 48)
    own = (centre[0] - 24, centre[1] - 24)
    assert table["max darker ring at 0.6 tiles"].idxmax() == own
    assert table["max less red ring vs frame"].idxmax() == own
    assert table["min least bend of redness at 0.5 tiles"].idxmin() == own


def test_sizes_are_in_tiles():
    doubled = transform.rescale(scene(), 2, channel_axis=2, order=0)
    small, large = context(scene(), 48), context(doubled, 96)
    rings = [name for name in small if " ring at" in name]
    np.testing.assert_allclose(large[rings], small[rings], atol=0.02)


def test_hue_on_either_side_of_red_is_one_colour():
    frame = np.full((96, 96, 3), (200, 100, 101), np.uint8)
    frame[:, 48:] = (200, 101, 100)
    assert context(frame, 24).filter(regex="(red|yellow)ness contrast").abs().max().max() < 0.01


def test_the_black_border_is_no_edge_and_no_part_of_the_frame():
    frame = np.pad(np.full((96, 96), 180, np.uint8), 48, constant_values=10)
    table = context(frame, 24)
    inside = table["f"] == 180
    assert (table["share in view"][inside] > 0.75).all()
    assert (table["share in view"][~inside] == 0).all()
    assert table["f vs frame"][inside].abs().max() < 1
    assert table.filter(like=" ring at").max().max() < 0.02


def test_a_highlight_is_counted_and_filled_in():
    clean = scene(radius=0)
    lit = clean.copy()
    lit[118:123, 166:171] = 255
    table = context(lit, 48)
    assert table["mean highlights vs frame"].idxmax() == (96, 144)
    bend = "min least bend of brightness at 0.2 tiles"
    np.testing.assert_allclose(table[bend], context(clean, 48)[bend], atol=2e-3)


def test_undefined_values_spread_to_no_other_tile():
    values = np.where(np.arange(20) == 3, np.nan, 2.0)
    table = context(TISSUE, 32, values)
    np.testing.assert_allclose(table["f nearby"], 2)
    np.testing.assert_allclose(table["f vs frame"], values - 2, atol=1e-12)
    assert context(TISSUE, 32, values * np.nan)["f nearby"].isna().all()


def test_smoothing_keeps_scores_a_distribution_and_does_not_depend_on_order():
    origins = grid((70, 90), 16, step=8, edges=True)
    rng = np.random.default_rng(0)
    scores, order = rng.dirichlet([1, 1], len(origins)), rng.permutation(len(origins))
    smoothed = smooth_scores(scores, origins, 16, 8)
    np.testing.assert_allclose(smoothed.sum(axis=1), 1)
    assert smoothed.std() < scores.std() / 2
    np.testing.assert_allclose(
        smooth_scores(scores[order, 1], origins[order], 16, 8), smoothed[order, 1]
    )


def test_a_lone_tile_keeps_its_score():
    assert smooth_scores(np.array([0.3]), np.array([[0, 0]]), 50, 50) == pytest.approx([0.3])


def test_a_volume_is_refused():
    with pytest.raises(ImageError, match="context measures pictures, not volumes"):
        add_context(np.zeros((1, 1)), ["f"], Image(TISSUE), np.zeros((1, 2), int), 20, 20)


def bordered(draw=lambda pen: None):
    picture = PIL.Image.fromarray(np.pad(scene(), ((0, 0), (96, 0), (0, 0))))
    draw(PIL.ImageDraw.Draw(picture))
    return context(np.asarray(picture), 32).filter(regex="^(?!f)")


def test_lettering_on_the_border_changes_no_surroundings():
    def write(pen):
        pen.text(
            (4, 8), "10/05/2021\n14:02:55\nCOMMENT\n" * 4, "white", font_size=13, stroke_width=0.3
        )

    assert (bordered(write) - bordered()).abs().to_numpy().mean() < 0.01


def test_an_inset_panel_is_out_of_view_but_a_round_object_of_its_colour_is_not():
    box, green = (64, 160, 160, 240), (20, 150, 120)
    assert bordered(lambda pen: pen.rectangle(box, green))["share in view"][192, 128] == 0
    round_one = bordered(lambda pen: pen.ellipse((288, 144, 383, 239), green))
    assert round_one["share in view"][192, 320] == 1


def test_a_patch_of_glare_is_no_ring():
    lit = scene(radius=0)
    lit[np.hypot(*(np.indices(lit.shape[:2]) - 112)) < 13] = 255
    rings = [context(frame, 32).filter(like=" ring at").max().max() for frame in (lit, scene())]
    assert rings[0] < rings[1] / 2


def test_sparse_objects_on_dark_ground_are_no_field_of_view():
    frame = np.zeros((192, 192), np.uint8)
    frame[40:100, 40:100] = 200
    assert (context(frame, 32)["share in view"] == 1).all()


@given(st.tuples(st.integers(1, 9), st.integers(1, 9)), st.integers(0, 11))
def test_widening_is_a_maximum_filter(shape, reach):
    maps = np.random.default_rng(0).random((2, *shape))
    expected = ndimage.maximum_filter(maps, 2 * reach + 1, axes=(1, 2))
    np.testing.assert_array_equal(widen(maps, reach), expected)
