"""Draw the tutorial's pictures into docs/images."""

from pathlib import Path

from matplotlib.figure import Figure

import entrotex as et
from entrotex.workflows.demo import texture_crops

IMAGES = Path(__file__).parents[1] / "images"


def panels(count, size, **options):
    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(1, count, **options)


def save(figure, name):
    figure.savefig(IMAGES / f"tutorial-{name}.png", dpi=80, pil_kwargs={"optimize": True})


def show(pictures, titles, size, name):
    figure, axes = panels(len(titles), size)
    for ax, picture, title in zip(axes, pictures, titles, strict=True):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
        ax.set(title=title, xticks=[], yticks=[])
    save(figure, name)


def main():
    crops = texture_crops()
    some = crops.take(range(5, len(crops), 32))
    show(some.images, some.labels, (8, 1.6), "crops")

    result = et.evaluate(crops, "fuzzy_entropy(m=1, scales=4)", "svm")
    figure, (left, right) = panels(2, (8, 2.5), width_ratios=[3, 2])
    result.plot_metric(ax=left)
    result.plot_confusion(ax=right)
    save(figure, "evaluation")

    grid = "dispersion_entropy(m=[2, 3], c=[3, 4, 5], scales=4)"
    found = et.study(crops, grid, ["svm", "knn"], crop=24)
    figure, (left, middle, right) = panels(3, (10, 2.6), width_ratios=[3, 4, 4])
    found.plot_parameters(classifier="svm", ax=left)
    found.plot_scales(ax=middle)
    found.plot_curves(ax=right)
    save(figure, "study")


if __name__ == "__main__":
    main()
