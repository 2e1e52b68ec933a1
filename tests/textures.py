"""Small labelled data sets for the tests of evaluate, study and their reports."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from entrotex.datasets.dataset import Dataset


def texture(blur, rng, side=24):
    """Noise blurred by `blur` pixels, with a brightness and contrast that tell nothing."""
    field = gaussian_filter(rng.normal(size=(side, side)), blur)
    field = (field - field.mean()) / field.std()
    return (field * rng.uniform(15, 30) + rng.uniform(100, 150)).clip(0, 255).astype(np.uint8)


def textures(names=("fine", "medium", "rough"), each=12, seed=0, gap=0.7, side=24):
    rng = np.random.default_rng(seed)
    images = [
        texture(0.3 + gap * place, rng, side) for place in range(len(names)) for _ in range(each)
    ]
    return Dataset(images, np.repeat(names, each).tolist())


def frames(count=6, seed=0):
    """Frames of 4 x 4 tiles of 16 pixels, with a smooth patch of 2 x 2 tiles somewhere."""
    rng, images, masks = np.random.default_rng(seed), [], []
    for row, col in rng.integers(0, 3, (count, 2)) * 16:
        mask = np.zeros((64, 64), bool)
        mask[row : row + 32, col : col + 32] = True
        images.append(np.where(mask, texture(1.5, rng, 64), texture(0.3, rng, 64)))
        masks.append(mask)
    return Dataset(images, masks=masks)


def as_folders(dataset, root):
    for place, (image, label) in enumerate(zip(dataset.images, dataset.labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / label / f"{place}.png")
    return root
