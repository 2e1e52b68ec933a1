"""The default features beside their first edition: speed, accuracy, and blindness to size.

The parts on speed need ENTROTEX_PREVIOUS, the Python of an environment with release 0.1.0.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bench import centre, data, run, run_parts, seconds
from sklearn.model_selection import (
    LeaveOneGroupOut,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
)

import entrotex as et
from entrotex.testing import size_drift

VARIANTS = {"edition 2": {}, "entropies": {"entropy_only": True}, "edition 1": {"edition": 1}}
_TIMER = """import sys, timeit, numpy, entrotex
stack, feature = numpy.load(sys.argv[1]), entrotex.make_feature("texture", color=sys.argv[2])
print(min(timeit.repeat(lambda: feature.transform(stack), number=1, repeat=3)) / len(stack))"""


def pythons():
    if "ENTROTEX_PREVIOUS" not in os.environ:
        sys.exit("This benchmark needs the released version; set ENTROTEX_PREVIOUS.")
    return [sys.executable], ["env", "-u", "PYTHONPATH", os.environ["ENTROTEX_PREVIOUS"]]


def read(name, side=None):
    """A data set's pictures, perhaps as centre crops, and its labels."""
    paths = sorted(data(name).glob("*/*"))
    pictures = [et.read_image(path) for path in paths]
    crops = [centre(each, min(side, *each.shape[:2])) if side else each for each in pictures]
    return crops, np.array([path.parent.name for path in paths])


def unseen(labels, share):
    """Mark the images that had no part in choosing the columns."""
    random, marks = np.random.default_rng(0), np.ones(len(labels), bool)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        marks[random.permutation(own)[: int(len(own) * share)]] = False
    return marks


def compare(title, pictures, labels, splits, apart, given=None, **shared):
    """Print each variant's accuracy on the same splits: over all tests, and over those `apart`."""
    splits, figures = list(splits), []
    for name, params in VARIANTS.items():
        feature, hits = et.make_feature("texture", **params, **shared), []
        table = feature.transform(pictures)
        tested = table if given is None else feature.transform(given)
        for train, test in splits:
            model = et.make_classifier("auto").fit(table[train], labels[train])
            hits.append(model.predict(tested[test]) == labels[test])
        hits, kept = np.concatenate(hits), np.concatenate([apart[test] for _, test in splits])
        figures.append(f"{name} {100 * hits.mean():.2f} ({100 * hits[kept].mean():.2f})")
    print(f"{title}: {', '.join(figures)}", flush=True)


def five_folds(labels):
    return StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)


def speed():
    for name, side, color, count in [
        ("kth-tips2b", 200, "rgb", 32),
        ("kth-tips", 100, "grey", 128),
    ]:
        pictures = map(et.read_image, sorted(data(name).glob("*/*"))[::5])
        crops = [centre(each, side) for each in pictures if min(each.shape[:2]) >= side]
        with tempfile.TemporaryDirectory() as scratch:
            np.save(file := Path(scratch, "stack.npy"), crops[:count])
            new, old = (float(run(*python, "-c", _TIMER, file, color)) for python in pythons())
        print(f"{side}×{side} {color}: {new * 1e3:.2f} ms, {old / new:.1f}× ({old * 1e3:.1f} ms)")


def evaluation():
    with tempfile.TemporaryDirectory() as scratch:
        command = ["-m", "entrotex", "evaluate", data("eurosat"), "--out"]
        new, old = (
            seconds(run, *python, *command, Path(scratch, str(place)), repeats=1)
            for place, python in enumerate(pythons())
        )
    print(f"evaluate eurosat: {new:.1f} s, {old / new:.1f}× ({old:.1f} s)")


def eurosat():
    pictures, labels = read("eurosat")
    compare("EuroSAT", pictures, labels, five_folds(labels), unseen(labels, 0.6), color="rgb")


def materials():
    rows = pd.read_csv(data("kth-tips2b", "list.csv"))
    pictures = [et.read_image(data("kth-tips2b", path)) for path in rows.path]
    labels, samples = rows.label.to_numpy(str), rows.fold.to_numpy(str)
    splits = LeaveOneGroupOut().split(labels, labels, samples)
    compare("KTH-TIPS2-b", pictures, labels, splits, samples == "d", color="rgb")


def grey():
    for name in ("kth-tips", "epistroma"):
        pictures, labels = read(name, 100)
        splits = StratifiedShuffleSplit(50, test_size=0.25, random_state=0).split(labels, labels)
        compare(name, pictures, labels, splits, unseen(labels, 0.5))


def smaller():
    (large, labels), (small, _) = read("kth-tips", 128), read("kth-tips", 48)
    compare("128 px, given 48", large, labels, five_folds(labels), unseen(labels, 0.5), small)


def size():
    pictures, _ = read("epistroma")
    for edition in (2, 1):
        feature, scores = et.make_feature("texture", edition=edition), []
        tables = [feature.transform([centre(each, side) for each in pictures]) for side in (64, 80)]
        for seed in range(5):
            labels = np.random.default_rng(seed).permutation(len(pictures)) % 2
            table = np.where(labels[:, None], *tables)
            scores.append(cross_val_score(et.make_classifier("logistic"), table, labels).mean())
        drift = size_drift(feature)
        print(
            f"edition {edition}: 64 px against 80, {100 * np.mean(scores):.1f}% (at most "
            f"{100 * max(scores):.1f}); drift {np.median(drift):.3f}, at most {drift.max():.2f}"
        )


def regions():
    files = sorted(data("hippocampus", "images").iterdir())
    rows = [
        (str(file), str(data("hippocampus", "masks", file.name)), region, label)
        for file in files
        for region, label in [(1, "anterior"), (2, "posterior")]
    ]
    for dataset in (data("busi"), pd.DataFrame(rows, columns=["path", "mask", "region", "label"])):
        result = et.evaluate(dataset)
        print(result.run.settings["feature"], result, sep="\n")


def main():
    run_parts(speed, evaluation, eurosat, materials, grey, smaller, size, regions)
