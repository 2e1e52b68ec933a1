"""Draw the pictures of docs/tiles.md and docs/entropy-maps.md from the bundled textures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import entrotex as et
from entrotex.plots.maps import overlay, plot_map
from entrotex.workflows.demo import texture_mosaics


def save_small(picture: Image.Image, path: Path) -> None:
    picture.convert("RGB").quantize(128).save(path, optimize=True)


def main(folder: Path) -> None:
    mosaics = texture_mosaics()
    images, masks = mosaics.images, mosaics.masks
    detector = et.TileDetector(32, step=16, min_mask_share=0.5, classifier="logistic")
    detector.fit(images[:12], masks[:12], mosaics.groups[:12])
    image, mask = images[12], masks[12]

    gap = np.full((len(image), 8, 3), 255, dtype=np.uint8)
    frame, truth = (np.dstack([grey] * 3) for grey in (image, mask * np.uint8(255)))
    found = overlay(image, detector.score_map(image), detector.predict([image])[0])
    panels = np.hstack([frame, gap, truth, gap, found])
    save_small(Image.fromarray(panels), folder / "tiles-overlay.png")

    figure = Figure(figsize=(7.4, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(image, cmap="gray")
    left.set(xlabel="column", ylabel="row")
    values = et.entropy_map(image, "dispersion_entropy", window=32, step=4)
    plot_map(values, window=32, step=4, title="dispersion_entropy", ax=right)
    path = folder / "tiles-entropy-map.png"
    figure.savefig(path)
    save_small(Image.open(path), path)


if __name__ == "__main__":
    main(Path(__file__).parents[1] / "images")
