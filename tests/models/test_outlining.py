import numpy as np
import pytest

from entrotex.datasets.dataset import Dataset
from entrotex.extraction.loading import Frame
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.context.spreading import EdgeMap
from entrotex.images.arrays import open_array
from entrotex.images.image import Image
from entrotex.images.sampling import Sampling
from entrotex.models.outlining import Outliner, fit_outliner

SAMPLING = Sampling(tile=16)


def disc(centre, radius, shape=(96, 112)):
    mask = np.hypot(*(np.indices(shape) - np.reshape(centre, (2, 1, 1)))) < radius
    noise = np.random.default_rng(0).normal(0, 2, (*shape, 3))
    return open_array(
        np.uint8(np.where(mask[..., None], (200, 90, 80), (140, 95, 85)) + noise)
    ), mask


def tiles(mask, number=0):
    origins = SAMPLING.origins(mask.shape)
    samples = np.zeros(len(origins), SAMPLE)
    samples["image"], samples["origin"][:, 1:] = number, origins
    samples["shape"] = (1, *mask.shape)
    samples["label"] = SAMPLING.tile_labels(mask, origins)
    return SampleTable.of(np.empty((len(origins), 0)), [], samples)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def fitted(scenes, scores):
    table = SampleTable.joined([tiles(mask, place) for place, (_, mask) in enumerate(scenes)])
    dataset = Dataset([frame.pixels for frame, _ in scenes], None, [mask for _, mask in scenes])
    return fit_outliner(table, scores(table), table.image % 3, 0, SAMPLING, dataset)


def outline(outliner, frame, truth, score):
    """Give the mask for scores of `score` on the tiles that `truth` touches."""
    table = tiles(truth)
    scores = np.where(table.target[:, None], [1 - score, score], [0.95, 0.05])
    samples = outliner.with_cover(table, scores)
    predicted = SampleTable(scores, [], samples, scores.argmax(axis=1), table.unit)
    return outliner.mask(Frame(frame, frame, None), predicted, SAMPLING)


def test_spreading_solves_each_line_as_a_dense_solver_does():
    edges = EdgeMap.of(disc((9, 12), 7, (18, 26))[0], 16)
    expected = maps = np.random.default_rng(0).random((9, 13, 2), np.float32)
    for stiffness in (40, 10):
        for links in (edges.links[1], edges.links[0].T):
            steps = np.diff(np.eye(links.shape[1]), axis=0)
            systems = np.eye(links.shape[1]) + stiffness * (steps.T * links[:, None, :-1]) @ steps
            expected = np.linalg.solve(systems, expected).swapaxes(0, 1)
    np.testing.assert_allclose(edges.spread(maps, 100), expected, atol=1e-4)


@pytest.mark.parametrize("store", [lambda x: x / 255, lambda x: x.astype(np.uint16) * 16])
def test_edges_do_not_depend_on_storage(store):
    frame = disc((40, 50), 20)[0]
    links = EdgeMap.of(open_array(store(frame.pixels)), 16).links
    np.testing.assert_allclose(links, EdgeMap.of(frame, 16).links, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (16, 16), (16, 99)])
def test_a_blank_frame_of_any_size_keeps_an_even_map(shape):
    edges = EdgeMap.of(Image(np.zeros(shape, np.uint8)), min(shape))
    cells = edges.spread(edges.between_tiles(np.array([[0.7]]), np.zeros((1, 2), int)), 300)
    np.testing.assert_allclose(cells, 0.7, 1e-3)
    assert edges.above(cells[..., 0], 0.6, (5, 7)).sum() == 35


def test_the_outline_follows_the_picture_and_not_the_tiles():
    scenes = [disc((35 + 5 * place, 70 - 6 * place), 18 + place) for place in range(6)]
    outliner = fitted(scenes, lambda table: 0.05 + 0.9 * table.target)
    frame, truth = disc((50, 41), 21)
    blocks = tiles(truth).target.reshape(6, 7).repeat(16, 0).repeat(16, 1) > 0
    assert dice(blocks, truth) < 0.75
    assert dice(outline(outliner, frame, truth, 0.95), truth) > 0.95


def test_clear_training_frames_raise_the_floor_over_their_false_alarms():
    scenes = [disc((48, 56), radius) for radius in (24, 25, 26, 0, 0, 0)]
    outliner = fitted(scenes, lambda t: np.where(t.target, 0.95, 0.05 + 0.55 * (t.image > 2)))
    assert outline(outliner, *scenes[0], 0.95).any()
    assert not outline(outliner, *scenes[0], 0.6).any()


def test_a_frame_with_no_positive_tile_has_an_empty_mask():
    assert outline(Outliner(), *disc((48, 56), 20), 0.6).any()
    assert not outline(Outliner(), *disc((48, 56), 20), 0.4).any()


@pytest.mark.parametrize("change", [{"weights": [1, 2, 3]}, {"spreads": [0]}, {"cut": 0}])
def test_a_damaged_mask_step_is_refused(change):
    sound = vars(Outliner((0.0, 1.0), (0.0,), (1.0,)))
    assert vars(Outliner.from_dict(sound, 0)) == sound
    with pytest.raises(ValueError, match=r"mask step|cut"):
        Outliner.from_dict(sound | change, 0)
