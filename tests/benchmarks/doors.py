"""Every feature and classifier through each interface: function, transformer and command."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import studies
from bench import ENTROTEX, dithered, lung, run, run_parts, seconds, seconds_and_megabytes, spec
from PIL import Image
from skimage import data

import entrotex as et

TEXTURES = ("brick", "grass", "gravel")
EXACT_PAIRS = ("fuzzy_entropy", "sample_entropy", "espinosa_entropy", "distribution_entropy")


def patches(name, side, count):
    image = np.pad(getattr(data, name)(), (0, side), "symmetric")
    corners = np.random.default_rng(0).integers(0, 512, (count, 2))
    return np.array([image[row : row + side, column : column + side] for row, column in corners])


def as_folders(root, side, each):
    for name in TEXTURES:
        Path(root, name).mkdir(parents=True)
        for index, patch in enumerate(patches(name, side, each)):
            Image.fromarray(patch).save(Path(root, name, f"{index}.png"))
    return root


def features():
    warnings.simplefilter("ignore", et.EntrotexWarning)
    print(f"{'ms an image':27} function: 32, 100 px | batch: 32, 100 | command: 50")
    with tempfile.TemporaryDirectory() as scratch:
        folder = as_folders(Path(scratch, "images"), 50, 700)
        for name in et.list_features():
            transform = et.make_feature(name).transform
            function = getattr(et, name, lambda image, transform=transform: transform([image]))
            times = [seconds(function, patches("gravel", side, 1)[0]) for side in (32, 100)]
            times += [
                seconds(transform, patches("gravel", s, n)) / n for s, n in [(32, 1000), (100, 50)]
            ]
            out = Path(scratch, f"{name}.csv")
            times.append(
                seconds(run, *ENTROTEX, "extract", folder, "--feature", name, "--out", out) / 2100
            )
            print(f"{name:27}", *(f"{time * 1e3:9.3f}" for time in times), flush=True)


def kinds():
    warnings.simplefilter("ignore", et.EntrotexWarning)
    grey, colour, volume = (
        next(studies.cuts(source, shape, 1))
        for source, shape in [
            (data.gravel(), (1024, 1024)),
            (data.immunohistochemistry(), (1024, 1024)),
            (lung()[0], (64, 128, 128)),
        ]
    )
    inputs = {
        "grey": grey,
        "16-bit": (dithered(grey) * 65535).astype(np.uint16),
        "floats": dithered(grey),
        "masked": et.Image(grey, region=studies.ball(grey.shape)),
        "colour": colour,
        "volume": volume,
    }
    print(f"{'ms for a million pixels':27}", *(f"{kind:>9}" for kind in inputs))
    for name in et.list_features():
        feature = et.make_feature(name, **{"precision": 1e-2} if name in EXACT_PAIRS else {})
        times = [
            np.nan  # it takes pictures only
            if (name, kind) == ("tile_descriptor", "volume")
            else seconds(feature.transform, [image], repeats=5)
            for kind, image in inputs.items()
        ]
        print(f"{name:27}", *(f"{time * 1e3:9.2f}" for time in times), flush=True)


def jobs(root, out):
    """Each command on a data set of `studies`, with default features and classifier."""
    listed, model = root / "list.csv", out / "model"
    first = min(
        path for path in root.glob("a0*") if "mask" not in path.name and path.suffix != ".geojson"
    )
    is_slide = first.suffix == ".svs"
    tiles = ["--tile", "128"] * is_slide
    window = ["--feature", "dispersion_entropy", "--window", "32", "--step", "16"]
    return {
        "extract": ["extract", listed, *tiles, "--out", out / "table.csv"],
        "compare": None if is_slide else ["compare", listed, "--out", out / "compared"],
        "evaluate": None if is_slide else ["evaluate", listed, "--out", out / "report"],
        "train": ["train", listed, *tiles, "--out", model],
        "predict": ["predict", model, first if is_slide else listed, "--out", out / "predicted"],
        "map": ["map", first, *window, "--out", out / "map.tif"],
    }


def commands():
    for make in studies.KINDS:
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as out:
                make(Path(root), times)
                costs = [
                    "{} {:.1f} s, {:.0f} MB".format(name, *seconds_and_megabytes(*ENTROTEX, *words))
                    for name, words in jobs(Path(root), Path(out)).items()
                    if words
                ]
            print(f"{make.__name__} × {times}:", "; ".join(costs), flush=True)


def classifiers():
    print(f"{'seconds':18} fit, predict: 2,100 × 32 | commands: train, predict")
    grid = {"m": [2, 3], "c": [3, 4, 5, 6], "scales": 4}
    with tempfile.TemporaryDirectory() as scratch:
        folder = as_folders(Path(scratch, "images"), 50, 700)
        images = np.concatenate([patches(name, 50, 700) for name in TEXTURES])
        table, labels = (
            et.make_feature("dispersion_entropy", **grid).transform(images),
            np.repeat(TEXTURES, 700),
        )
        feature = spec("dispersion_entropy", grid)
        for name in et.list_classifiers():
            classifier, model = et.make_classifier(name), Path(scratch, name)
            times = [
                seconds(classifier.fit, table, labels),
                seconds(classifier.predict, table),
                seconds(
                    run,
                    *ENTROTEX,
                    "train",
                    folder,
                    "--feature",
                    feature,
                    "--classifier",
                    name,
                    "--out",
                    model,
                ),
                seconds(
                    run, *ENTROTEX, "predict", model, folder, "--out", Path(scratch, f"{name}-out")
                ),
            ]
            print(f"{name:18}", *(f"{time:8.3f}" for time in times), flush=True)


def main():
    run_parts(features, kinds, classifiers, commands)
