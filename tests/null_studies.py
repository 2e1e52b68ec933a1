"""Simulated studies in which the classes do not differ in texture."""

import numpy as np

import entrotex as et
from entrotex.evaluation.covariates import size_covariate
from entrotex.evaluation.group_tests import group_tests
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.base import Column
from textures import texture

COLUMNS = 12


def table_of(values, target, unit=None, pixels=1000):
    values = np.asarray(values, float).reshape(len(target), -1)
    samples = np.zeros(len(values), SAMPLE)
    samples["image"], samples["pixels"] = np.arange(len(values)), pixels
    columns = [Column(f"c{place}", {}, None) for place in range(values.shape[1])]
    unit = samples["image"] if unit is None else np.asarray(unit)
    return SampleTable(values, columns, samples, np.asarray(target), unit)


def run_tests(table):
    return group_tests(table, size_covariate(table.samples["pixels"])).columns


def grouped(rng, classes, most=12, spread=1.0):
    """Groups of up to `most` like images. Each item of `classes` lists one group's classes."""
    cells = [(group, label) for group, own in enumerate(classes) for label in own]
    cell = np.repeat(np.arange(len(cells)), rng.integers(1, most + 1, len(cells)))
    unit, target = (np.array(each)[cell] for each in zip(*cells, strict=True))
    parts = [(2, unit), (0.5, cell), (0.5, np.arange(len(cell)))]
    values = sum(scale * rng.normal(size=(len(cell), COLUMNS))[own] for scale, own in parts)
    return table_of(values * np.where(target == target[0], spread, 1)[:, None], target, unit)


def sized(rng, logs, target, unit=None):
    """Entropies that rise with size and level off, and scatter more in small samples."""
    pixels = np.exp(logs).round()[:, None]
    bias = -np.log1p(np.geomspace(20, 2000, COLUMNS) / pixels)
    noise = rng.normal(size=bias.shape) / np.sqrt(pixels)
    return table_of(bias + noise, target, unit, pixels[:, 0])


def shifted(rng, shift, counts=(30, 30)):
    target = np.repeat(np.arange(len(counts)), counts)
    return sized(rng, rng.normal(7 + shift * target, 0.7), target)


def apart(rng, gap, strays=0):
    target = np.repeat([0, 1], 40)
    logs = rng.uniform(5, 7, 80) + (2 + gap) * target
    logs[:strays], logs[80 - strays :] = logs[80 - strays :].copy(), logs[:strays].copy()
    return sized(rng, logs, target)


def paired_sizes(rng):
    target, unit = np.tile([0, 1], 25), np.repeat(np.arange(25), 2)
    logs = rng.normal(7, 0.7, 25)[unit] + rng.normal(0.6 * target, 0.3)
    return sized(rng, logs, target, unit)


def sized_target(rng):
    logs = rng.normal(7, 1, 50)
    return sized(rng, logs, logs + rng.normal(0, 0.5, 50))


#: Each draws one study's table, whose columns are independent: the hardest case for q.
TABLES = {
    "10 + 10 groups": lambda rng: grouped(rng, ["a"] * 10 + ["b"] * 10),
    "3 + 3 groups": lambda rng: grouped(rng, ["a"] * 3 + ["b"] * 3),
    "5 + 25 groups, the few scatter more": lambda rng: grouped(rng, "a" * 5 + "b" * 25, spread=3),
    "6 + 6 groups, unequal scatter": lambda rng: grouped(rng, "a" * 6 + "b" * 6, spread=4),
    "8 pairs": lambda rng: grouped(rng, ["ab"] * 8),
    "3 pairs and 16 single groups": lambda rng: grouped(rng, ["ab"] * 3 + ["a", "b"] * 8),
    "12 pairs and 3 single groups": lambda rng: grouped(rng, ["ab"] * 12 + ["a", "a", "b"]),
    "4 classes": lambda rng: grouped(rng, "abcd" * 6),
    "a target": lambda rng: grouped(rng, rng.normal(size=(20, 1))),
    "a target that varies within groups": lambda rng: grouped(rng, rng.normal(size=(10, 3))),
    "sizes 1 deviation apart": lambda rng: shifted(rng, 0.7),
    "sizes 3 deviations apart": lambda rng: shifted(rng, 2.1),
    "sizes differ, 8 + 8 images": lambda rng: shifted(rng, 0.7, (8, 8)),
    "sizes differ, 12 + 100 images": lambda rng: shifted(rng, 1, (12, 100)),
    "sizes differ, 500 + 500 images": lambda rng: shifted(rng, 1.4, (500, 500)),
    "sizes differ, 3 classes": lambda rng: shifted(rng, 0.7, (20, 20, 20)),
    "sizes barely overlap": lambda rng: apart(rng, -0.3),
    "sizes only touch": lambda rng: apart(rng, 0),
    "sizes apart but for strays": lambda rng: apart(rng, 1, strays=2),
    "sizes differ within pairs": paired_sizes,
    "a target that follows size": sized_target,
}


def correlated_images(rng, groups=12):
    """Each patient has a grain of their own, in 2 to 6 images, and a class that means nothing."""
    patient = np.repeat(np.arange(groups), rng.integers(2, 7, groups))
    images = [texture(blur, rng, 32) for blur in rng.uniform(0.5, 1.5, groups)[patient]]
    return et.compare(et.Dataset(images, patient % 2, groups=patient))


def sized_images(rng, first=(24, 48), second=(32, 64), each=20):
    """One texture, in squares whose sides have another range in each class."""
    sides = np.concatenate([rng.integers(*ends, each) for ends in (first, second)])
    return et.compare(([texture(1, rng, side) for side in sides], np.repeat(["a", "b"], each)))


def sized_regions(rng, each=20):
    """One texture, in discs whose radii differ between the classes."""
    distance = np.hypot(*np.indices((64, 64)) - 31.5)
    radii = np.concatenate([rng.uniform(8, 24, each), rng.uniform(14, 31, each)])
    images, masks = [texture(1, rng, 64) for _ in radii], [distance < radius for radius in radii]
    return et.compare(et.Dataset(images, np.repeat(["a", "b"], each), masks))


#: Each measures and compares one study's images, with the default features.
IMAGES = {
    "correlated images in 12 groups": correlated_images,
    "images that differ in size": sized_images,
    "images whose sizes barely overlap": lambda rng: sized_images(rng, (24, 44), (40, 80), 30),
    "regions that differ in size": sized_regions,
}


def false_findings(name, count):
    """Give the shares of seeded studies with any q under 0.05: adjusted, and unadjusted."""
    found = []
    for rng in map(np.random.default_rng, range(count)):
        tests = run_tests(TABLES[name](rng)) if name in TABLES else IMAGES[name](rng).tests
        found.append((tests[["q", "q_unadjusted"]] < 0.05).any())
    return np.mean(found, axis=0)
