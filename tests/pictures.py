"""Small data sets cut from scikit-image's bundled textures."""

from functools import cache

import numpy as np
from PIL import Image
from skimage import data

TEXTURES = ("brick", "grass", "gravel")


@cache
def texture(name):
    return getattr(data, name)()


def patches(name, count, side=32, seed=0):
    corners = np.random.default_rng(seed).integers(0, 512 - side, (count, 2))
    return [texture(name)[row : row + side, col : col + side].copy() for row, col in corners]


def labelled(count=6, side=32, seed=0):
    """Give (images, labels), `count` of each texture."""
    images = [patch for name in TEXTURES for patch in patches(name, count, side, seed)]
    return images, [name for name in TEXTURES for _ in range(count)]


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def class_folders(root, count=6, side=32, seed=0):
    for place, (image, label) in enumerate(zip(*labelled(count, side, seed), strict=True)):
        save(root / label / f"{place}.png", image)
    return root


def frames(count=6, shape=(70, 90), seed=0):
    """Give (images, masks): bricks with a square of gravel, on the grid of 16-pixel tiles."""
    rng = np.random.default_rng(seed)
    images, masks = [], []
    for brick, gravel in zip(*(patches(n, count, 96, seed) for n in TEXTURES[::2]), strict=True):
        mask = np.zeros(shape, dtype=bool)
        row, col = 16 * rng.integers(0, 3, 2)
        mask[row : row + 32, col : col + 32] = True
        images.append(np.where(mask, *(p[: shape[0], : shape[1]] for p in (gravel, brick))))
        masks.append(mask)
    return images, masks


def frame_folders(root, count=6, seed=0):
    for place, (image, mask) in enumerate(zip(*frames(count, seed=seed), strict=True)):
        save(root / "images" / f"{place}.png", image)
        save(root / "masks" / f"{place}.png", mask)
    return root
