"""Print the figures behind docs/paper-b.md, from the frames in ``$ENTROTEX_DATA/cvc-clinicdb``.

Run as ``python tests/benchmarks/paper_b.py``.

The first table gives TPR / TNR / MCC on the paper's split, and the MCC by sequence in brackets. The
paper names its inference only for RGB on Table 2 (interpolation), and no colour space for Table 3
or for the sets without narrow rules, which are "wide only" here.

The others give those two MCCs for every fitting and inference, with the literal method's equal
threshold and ``min``. Under ``min``, Gaussian and Cauchy sets rank the rules alike, so they decide
alike. Selectors choose on each training set.
"""

import os
import warnings
from functools import cache
from pathlib import Path

import numpy as np

from entrotex._progress import silent
from entrotex.classifiers.fuzzy import KoczyHirota, Mamdani
from entrotex.classifiers.selection import AntecedentSelector
from entrotex.datasets.dataset import load_dataset
from entrotex.errors import EntrotexWarning
from entrotex.evaluation.metrics import HeldOut, point_metrics
from entrotex.evaluation.splits import Split
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.survey import Survey
from entrotex.features.descriptor import TileDescriptor
from entrotex.images.sampling import Sampling
from entrotex.measures.descriptor import SUBSETS

NARROW = 0.25
# A name for each set of antecedents: the subset that it starts from, and a selector's settings.
ANTECEDENTS = {
    "all 99": ("all", None),
    "Rényi": ("renyi", None),
    "Table 2": ("table2", None),
    "Table 2, wide only": ("table2", {"method": "drop_narrow"}),
    "Table 3": ("table3", None),
    "Table 3, wide only": ("table3", {"method": "drop_narrow"}),
    "Table 4": ("table4", None),
    "reduced + gradients": ("reduced_gradients", None),
    "reduced": ("reduced", None),
    "by vertex distance": ("all", {"method": "vertex_distance", "min_width": NARROW}),
    "by centre distance": ("all", {"method": "centre_distance", "min_width": NARROW}),
}
# Section, colour, antecedents, and the paper's TPR, TNR and MCC.
PAPER = [
    ("4.1", "rgb", "all 99", "96 / 20 / 0.18"),
    ("4.1", "hsv", "all 99", "almost all one class"),
    ("4.2", "hsv", "Rényi", "56 / 66 / 0.19"),
    ("4.3", "rgb", "Table 2", "35 / 75 / 0.10"),
    ("4.3", "hsv", "Table 2", "almost all negative"),
    ("4.3", "hsv", "Table 2, wide only", "40 / 75 / -"),
    ("4.3", "hsv", "Table 3", "almost all negative"),
    ("4.3", "hsv", "Table 3, wide only", "67 / 49 / 0.13"),
    ("4.4", "hsv", "reduced + gradients", "64 / 60 / 0.20"),
    ("4.4", "hsv", "reduced", "65 / 60 / 0.21"),
]
INFERENCES = ("triangle", "gaussian", "cauchy", "wide", "interpolation")


@cache
def tiles(color):
    frames = load_dataset(Path(os.environ["ENTROTEX_DATA"], "cvc-clinicdb", "frames.csv"))
    extractor = Extractor(Sampling(tile=50), [TileDescriptor(color=color)])
    return Survey(frames, extractor, extractor.features, silent).table


@cache
def problems(color, antecedents, method):
    """Return each fold's training table and labels, and its test table and labels."""
    table, (subset, selection) = tiles(color), ANTECEDENTS[antecedents]
    values, labels = table.values[:, np.array(SUBSETS[subset]) - 1], table.target.astype(np.intp)
    folds = []
    for train, test in Split(method).draw(labels, table.unit):
        kept = values
        if selection:
            kept = (
                AntecedentSelector(**selection).fit(values[train], labels[train]).transform(values)
            )
        folds.append((kept[train], labels[train], kept[test], labels[test]))
    return folds


def metrics(model, color, antecedents, method):
    folds = problems(color, antecedents, method)
    scores = np.concatenate([model.fit(X, y).predict_proba(new)[:, 1] for X, y, new, _ in folds])
    truth = np.concatenate([fold[3] for fold in folds])
    return point_metrics(HeldOut(truth, (scores > 0.5).astype(np.intp), scores, 2, 1))


def literal(inference, fitting="histogram"):
    if inference == "interpolation":
        return KoczyHirota(preset="paper", fitting=fitting)
    return Mamdani(preset="paper", fitting=fitting, support=inference)


def rates_cell(model, color, antecedents):
    own, unseen = (metrics(model, color, antecedents, split) for split in ("alternate", "kfold"))
    return (
        f"{own['tpr'] * 100:.0f} / {own['tnr'] * 100:.0f} / {own['mcc']:.2f} ({unseen['mcc']:.2f})"
    )


def mcc_cell(model, color, antecedents):
    own, unseen = (metrics(model, color, antecedents, split) for split in ("alternate", "kfold"))
    return f"{own['mcc']:.2f} ({unseen['mcc']:.2f})"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def beside_the_paper():
    for section, color, antecedents, paper in PAPER:
        models = (literal("triangle"), literal("interpolation"), Mamdani(), KoczyHirota())
        cells = (rates_cell(model, color, antecedents) for model in models)
        yield [section, f"{color.upper()}, {antecedents}", paper, *cells]


def every_variant(color):
    for antecedents in ANTECEDENTS:
        for fitting in ("mean", "median", "histogram"):
            cells = (mcc_cell(literal(each, fitting), color, antecedents) for each in INFERENCES)
            yield [antecedents if fitting == "mean" else "", fitting, *cells]
        problems.cache_clear()


def main():
    warnings.simplefilter("ignore", EntrotexWarning)
    labels = tiles("hsv").target
    print(f"{len(labels):,} tiles, {np.count_nonzero(labels):,} positive\n")
    models = ["literal Mamdani", "literal interpolation", "`mamdani`", "`koczy_hirota`"]
    print_table(["section", "antecedents", "paper", *models], beside_the_paper())
    for color in ("hsv", "rgb"):
        print_table([color.upper(), "fitting", *INFERENCES], every_variant(color))
    for antecedents in ("all 99", "reduced"):
        X, y, new, _ = problems("hsv", antecedents, "alternate")[0]
        share = literal("triangle").fit(X, y).falls_back(new).mean()
        print(f"HSV, {antecedents}: literal Mamdani leaves {share:.1%} of the test tiles open")


if __name__ == "__main__":
    main()
