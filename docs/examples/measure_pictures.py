"""Draw the picture of docs/measures.md."""

from pathlib import Path

from matplotlib.figure import Figure
from skimage import data

import entrotex as et
from entrotex.plots.style import COLOURS

TEXTURES = {name: getattr(data, name)()[:128, :128] for name in ("brick", "grass", "gravel")}
MEASURES = (et.fuzzy_entropy, et.dispersion_entropy, et.permutation_entropy)

figure = Figure(figsize=(8, 4.6), layout="constrained")
pictures, plots = figure.subplots(2, 3)
for picture, (name, image), colour, marker in zip(
    pictures, TEXTURES.items(), COLOURS, "os^", strict=False
):
    picture.imshow(image, cmap="gray")
    picture.set(title=name, xticks=[], yticks=[])
    for plot, measure in zip(plots, MEASURES, strict=True):
        values = measure(image, scales=10, composite="refined")
        plot.plot(range(1, 11), values, color=colour, marker=marker, markersize=4, label=name)
        plot.set(xlabel="scale", title=measure.__name__)
figure.legend(handles=plots[0].lines, loc="outside lower center", ncols=3, frameon=False)
figure.savefig(Path(__file__).parents[1] / "images" / "measures-scales.png", dpi=90)
