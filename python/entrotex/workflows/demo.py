"""Two small jobs on scikit-image's bundled textures: classification, and detection by tiles.

Each texture is a single photograph, so crops of it are not independent. Every crop and mosaic
is cut from one quarter of the photographs, and that quarter is its group: no pixel that a model
is tested on was seen in training.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage import data

from entrotex._output import write_csv
from entrotex._overwriting import OutputFolder
from entrotex.datasets.dataset import Dataset, load_dataset
from entrotex.extraction.loading import load_samples
from entrotex.plots.maps import overlay
from entrotex.reports.evaluation import Evaluation
from entrotex.workflows.evaluate import evaluate
from entrotex.workflows.overlays import write_picture
from entrotex.workflows.train import train

Grey = NDArray[np.uint8]

_TEXTURES = ("brick", "grass", "gravel")
_FOUND = Path("found.png")
_CROP, _TILE, _MOSAICS_A_QUARTER = 64, 32, 4
_ENTROPIES = ["fuzzy_entropy(m=1, scales=4)", "dispersion_entropy(c=4, scales=4)"]
_TILES: dict[str, Any] = {
    "features": "tile_descriptor(color='grey')",
    "tile": _TILE,
    "min_mask_share": 0.5,
    "context": True,
    "smooth": False,
}


class Found(NamedTuple):
    """The true and the predicted label of each tile of one mosaic, as rows of tiles."""

    truth: list[list[bool]]
    predicted: list[list[bool]]


def texture_crops() -> Dataset:
    """Cut 64 crops from each texture, each with its own brightness and contrast."""
    rng = np.random.default_rng(0)
    rows = [
        (_relit(crop, rng), name, f"quarter-{place}")
        for name in _TEXTURES
        for place, quarter in enumerate(_cut(getattr(data, name)(), 256), 1)
        for crop in _cut(quarter, _CROP)
    ]
    images, labels, groups = zip(*rows, strict=True)
    return Dataset(images, labels, groups=groups)


def texture_mosaics() -> Dataset:
    """Lay an ellipse of gravel in grass, lit alike so that only texture tells them apart."""
    rng, rows = np.random.default_rng(0), []
    quarters = zip(_cut(data.grass(), 256), _cut(data.gravel(), 256), strict=True)
    for place, (grass, gravel) in enumerate(quarters, 1):
        for turn in range(_MOSAICS_A_QUARTER):
            centre, radii = rng.uniform(40, 216, (2, 1, 1)), rng.uniform(55, 100, (2, 1, 1))
            mask = (((np.indices(grass.shape) - centre) / radii) ** 2).sum(axis=0) < 1
            inside, outside = (np.rot90(_lit(part, 128, 36), turn) for part in (gravel, grass))
            rows.append((np.where(mask, inside, outside), mask, f"quarter-{place}"))
    images, masks, groups = zip(*rows, strict=True)
    return Dataset(images, masks=masks, groups=groups)


def demo_datasets(out: Path | None, force: bool = False) -> tuple[Dataset, Dataset]:
    """Give the crops and the mosaics; with `out`, as files listed by two CSV files there."""
    crops, mosaics = texture_crops(), texture_mosaics()
    if out is None:
        return crops, mosaics
    with OutputFolder(out, "demo data", force).writing() as folder:
        labels = crops.labels or ()
        paths = _saved(crops.images, [f"textures/{label}" for label in labels], folder)
        rows = zip(paths, labels, crops.groups or (), strict=True)
        write_csv(folder / "textures.csv", ["path", "label", "group"], rows)
        paths = _saved(mosaics.images, ["mosaics/images"] * len(mosaics), folder)
        masks = _saved(mosaics.masks, ["mosaics/masks"] * len(mosaics), folder)
        rows = zip(paths, masks, mosaics.groups or (), strict=True)
        write_csv(folder / "mosaics.csv", ["path", "mask", "group"], rows)
    return load_dataset(out / "textures.csv"), load_dataset(out / "mosaics.csv")


def classify(crops: Dataset, out: Path | None, force: bool = False) -> Evaluation:
    """Tell the textures apart by their multiscale entropies."""
    return evaluate(crops, _ENTROPIES, "svm", out=out and out / "textures-report", force=force)


def detect(mosaics: Dataset, out: Path | None, force: bool = False) -> Evaluation:
    """Tell the tiles of gravel from those of grass."""
    report = out and out / "mosaics-report"
    return evaluate(mosaics, classifiers="logistic", out=report, force=force, **_TILES)


def locate(mosaics: Dataset, out: Path | None, force: bool = False) -> Found:
    """Train on the first three quarters, and map a mosaic of the last."""
    seen = len(mosaics) - _MOSAICS_A_QUARTER
    model = train(mosaics.take(range(seen)), classifier="logistic", **_TILES)
    frame, tiles = load_samples(mosaics, seen, model.recipe.sampling)
    scores = model.score_map(frame.pixels)
    if out is not None:
        with OutputFolder(out, "demo map", force).writing() as staging:
            write_picture(staging / _FOUND, overlay(frame.pixels, scores))
    predicted = scores[::_TILE, ::_TILE] > 0.5
    truth = tiles["label"].astype(bool).reshape(predicted.shape)
    return Found(truth.tolist(), predicted.tolist())


def _cut(image: Grey, side: int) -> list[Grey]:
    starts = range(0, len(image), side)
    return [image[row : row + side, col : col + side] for row in starts for col in starts]


def _lit(image: Grey, mean: float, deviation: float) -> Grey:
    levels = (image - image.mean()) / image.std() * deviation + mean
    return np.asarray(levels.round().clip(0, 255), dtype=np.uint8)


def _relit(image: Grey, rng: np.random.Generator) -> Grey:
    return _lit(image, rng.uniform(95, 145), rng.uniform(18, 34))


def _saved(images: Any, folders: list[str], root: Path) -> list[str]:
    paths = [f"{folder}/{index:03}.png" for index, folder in enumerate(folders)]
    for image, path in zip(images, paths, strict=True):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / path, compress_level=1)
    return paths
