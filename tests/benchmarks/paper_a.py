"""Run the studies of docs/paper-a.md, or resume them, and print all their tables.

Usage: ENTROTEX_DATA=... python tests/benchmarks/paper_a.py OUT_FOLDER

"Dispersion, fixed" keeps the original image's mean and deviation at every scale. "Max" is the best
cell, chosen on the test set for each pair of classes and then averaged. "Max average" is each
setting's best cell over all pairs and tau, averaged over the settings. Of KTH-TIPS's 81 images a
class we test on the last 20, not the paper's 21, so that no image is on both sides.
"""

import os
import sys
from pathlib import Path

import entrotex as et
from entrotex.cli.console import progress_bars

FIXED = "dispersion_entropy(m=[2, 3], c=[3, 4, 5, 6], scales=10)"
RUNS = {"kth": ("kth-tips", 100), "epi100": ("epistroma", 100), "epi50": ("epistroma", 50)}
CLASSIFIERS = ("decision_tree", "naive_bayes", "svm", "mlp", "knn")
MEASURES = ("fuzzy", "dispersion, renormalized", "dispersion, fixed")

# The paper's figures, fuzzy then dispersion. Lists follow CLASSIFIERS.
TABLE_1 = {
    "epi50": ((93.40, 98.84), (93.66, 97.09)),
    "epi100": ((94.15, 100), (94.77, 96.80)),
}
TABLE_3_AVERAGE = [79.52, 74.99, 80.55, 73.78, 83.18], [67.31, 56.26, 66.17, 55.40, 71.46]
TABLE_3_MAX = [100] * 5, [98.22, 95.09, 95.69, 97.32, 100]
BEST_TAU = {
    "epi50": ([5, 10, 5, 7, 4], [10, 2, 6, 10, 9]),
    "epi100": ([6, 10, 9, 10, 7], [7, 5, 9, 10, 4]),
    "kth": ([5, 5, 4, 5, 5], [4, 3, 5, 10, 10]),
}


def summaries(name, out):
    """Give a table for each of MEASURES: accuracies in percent, and the best tau."""
    folder, crop = RUNS[name]
    data = Path(os.environ["ENTROTEX_DATA"], folder)
    with progress_bars() as progress:
        options = {"preset": "paper", "pairwise": True, "crop": crop, "progress": progress}
        studies = [
            et.study(data, out=out / name, **options),
            et.study(data, FIXED, out=out / f"{name}-fixed", **options),
        ]
    return [
        (100 * study.summary().xs(feature)).assign(
            easiest=100 * study.max_average().xs(feature), tau=study.best_scales()[feature]
        )
        for study in studies
        for feature in study.features
    ]


def show_random_split(out):
    names = [name for name in CLASSIFIERS if name != "mlp"]
    data = Path(os.environ["ENTROTEX_DATA"], "kth-tips")
    options = {"preset": "paper", "pairwise": True, "crop": 100, "split": "holdout"}
    study = et.study(data, None, names, out=out / "kth-random", **options)
    rows = [
        [measure, *(100 * study.summary().xs(feature)["average"][names])]
        for measure, feature in zip(MEASURES, study.features, strict=False)
    ]
    show("KTH-TIPS under a random split", ["Entropy", *(f"`{name}`" for name in names)], rows)


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        # The nudge rounds the paper's 80.55 up, as a person would.
        cells = (f"{cell + 1e-9:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")


def beside(ours, papers):
    """Pair each measure with the paper's figures; it has one dispersion for our two."""
    return zip(MEASURES, ours, (*papers, papers[1]), strict=True)


def main():
    found = {name: summaries(name, Path(sys.argv[1])) for name in RUNS}
    accuracies = ["Average", "Paper", "Max", "Paper", "Chosen on training"]
    rows = [
        [measure, RUNS[name][1], mean.iloc[0], paper[0], mean.iloc[1], paper[1], mean.iloc[2]]
        for name, papers in TABLE_1.items()
        for measure, mean, paper in beside([table.mean() for table in found[name]], papers)
    ]
    show("Table 1", ["Entropy", "Crop", *accuracies], rows)
    papers = list(zip(TABLE_3_AVERAGE, TABLE_3_MAX, strict=True))
    rows = [
        [measure, f"`{classifier}`", ours[0], averages[i], ours[3], maxima[i], *ours[1:3]]
        for measure, table, (averages, maxima) in beside(found["kth"], papers)
        for i, classifier in enumerate(CLASSIFIERS)
        for ours in [table.loc[classifier].tolist()]
    ]
    accuracies = ["Average", "Paper", "Max average", "Paper", "Max", "Chosen on training"]
    show("Table 3", ["Entropy", "Classifier", *accuracies], rows)
    rows = [
        [", ".join(map(str, RUNS[name])), measure]
        + [f"{table.at[c, 'tau']} ({tau})" for c, tau in zip(CLASSIFIERS, paper, strict=True)]
        for name, papers in BEST_TAU.items()
        for measure, table, paper in beside(found[name], papers)
    ]
    show("Tables 2 and 4", ["Data", "Entropy", *(f"`{c}`" for c in CLASSIFIERS)], rows)
    show_random_split(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
