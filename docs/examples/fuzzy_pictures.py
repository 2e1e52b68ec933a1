"""Draw the picture of the fuzzy classifiers' page into docs/images."""

from pathlib import Path

import entrotex as et
from entrotex.workflows.demo import texture_crops

IMAGES = Path(__file__).parents[1] / "images"


def main():
    crops = texture_crops()
    descriptor = et.make_feature("tile_descriptor", color="grey", subset=[3, 9, 13])
    table = descriptor.set_output(transform="pandas").transform(crops.images)
    rules = et.make_classifier("mamdani").fit(table, crops.labels).rule_base_
    figure = rules.plot(table, crops.labels)
    figure.savefig(IMAGES / "fuzzy-memberships.png", dpi=90)


if __name__ == "__main__":
    main()
