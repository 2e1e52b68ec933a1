"""Draw the README's picture from the bundled textures."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import entrotex as et
from entrotex.plots.maps import overlay
from entrotex.workflows.demo import texture_mosaics


def main(path: Path) -> None:
    mosaics = texture_mosaics()
    model = et.train(
        mosaics.take(range(12)), classifier="logistic", tile=32, step=16, min_mask_share=0.5
    )
    unseen = mosaics.images[12]
    panels = {
        "Gravel in grass": (unseen, "gray"),
        "Its dispersion entropy": (
            et.entropy_map(unseen, "dispersion_entropy", window=32, step=2),
            "viridis",
        ),
        "What a trained model finds": (
            overlay(unseen, model.score_map(unseen), model.mask(unseen)),
            None,
        ),
    }
    figure = Figure(figsize=(8.4, 3.2), layout="constrained")
    for ax, (title, (picture, colours)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        ax.imshow(picture, cmap=colours)
        ax.set_title(title)
        ax.set_axis_off()
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    main(Path(__file__).parents[1] / "images" / "readme.png")
