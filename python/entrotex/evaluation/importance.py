"""Which features carried a result."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from entrotex.extraction.table import SampleTable
from entrotex.models.fitting import FittedClassifier

MAX_FAMILIES = 30

_CALL_VALUES = 2**20  # with fewer, a call costs a classifier more than its rows do
_PROSE_TERM = re.compile(r"[\d.]+ \w+|\S+")  # "0.3 tiles" is one term
_FILLERS = frozenset({"at", "by", "in", "of", "the"})


def families(names: Sequence[str]) -> dict[str, list[int]]:
    """Gather the columns whose names share a term, such as a measure, a scale or a channel.

    Families overlap. The largest are kept, and every column is in at least one.
    """
    places: dict[str, list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        for term in dict.fromkeys(_PROSE_TERM.findall(name) if " " in name else name.split("_")):
            places[term].append(place)
    terms: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for term, own in places.items():
        if term not in _FILLERS and (len(own) < len(names) or len(own) == 1):
            terms[tuple(own)].append(term)
    kept = sorted(terms, key=len, reverse=True)[: MAX_FAMILIES - 1]
    found = {" ".join(terms[own]) if own[1:] else names[own[0]]: list(own) for own in kept}
    if rest := sorted(set(range(len(names))).difference(*kept)):
        found["all others" if rest[1:] else names[rest[0]]] = rest
    return found


def shuffling_losses(
    fitted: FittedClassifier, test: SampleTable, size: int, seed: int
) -> dict[tuple[str, int], float]:
    """Give the fall in the true class's score when each family is shuffled among test rows.

    For a numeric target it is the rise in the mean absolute error.

    Neighbouring scales and settings stand in for one another, so shuffling single columns would
    make every one look useless. About `size` rows are used, the same number from each class.
    The keys are each family's name and number of columns.
    """
    rng, fitted = np.random.default_rng(seed), replace(fitted, smoothing=None)
    kinds = np.zeros(len(test)) if test.is_numeric else test.target
    members = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    each = max(2, size // len(members))
    sample = test.take(np.concatenate([np.resize(rng.permutation(own), each) for own in members]))
    donors = sample.values[rng.permutation(len(sample))]

    def true_scores(shuffles: Sequence[list[int]]) -> list[float]:
        copies = sample.take(np.tile(np.arange(len(sample)), len(shuffles)))
        for values, own in zip(np.split(copies.values, len(shuffles)), shuffles, strict=True):
            values[:, own] = donors[:, own]
        predicted = fitted.predict(copies)
        if sample.is_numeric:
            scores = -np.abs(predicted.target - copies.target)
        else:
            scores = predicted.values[copies.target[:, None] == fitted.classes]
        return scores.reshape(len(shuffles), -1).mean(axis=1).tolist()

    found = families(test.names)
    every = [[], *found.values()]
    some = gen_batches(len(every), max(1, _CALL_VALUES // sample.values.size))
    whole, *shuffled = (score for part in some for score in true_scores(every[part]))
    return {
        (name, len(own)): whole - score
        for (name, own), score in zip(found.items(), shuffled, strict=True)
    }


def importance_table(losses: Sequence[dict[tuple[str, int], float]]) -> pd.DataFrame:
    """Give each family's mean, least and greatest loss over the folds, largest first."""
    folds = pd.concat(map(pd.Series, losses), axis=1).rename_axis(["family", "columns"])
    table = folds.agg(["mean", "min", "max"], axis=1).set_axis(["loss", "low", "high"], axis=1)
    table = table.reset_index("columns")[["loss", "low", "high", "columns"]]
    return table.sort_values("loss", ascending=False, kind="stable")


def separation(table: SampleTable) -> pd.Series:
    """Give the share of each column's variance that lies between classes, largest first.

    For a numeric target, it is the share that a line through the target explains.
    """
    values = pd.DataFrame(table.values, columns=table.names)
    values = values.where(np.isfinite(values))
    centred = values - values.mean()
    if table.is_numeric:
        target = table.target - table.target.mean()
        between = centred.mul(target, axis=0).sum() ** 2 / (centred.notna().T @ target**2)
    else:
        by_class = centred.groupby(table.target)
        between = (by_class.mean() ** 2 * by_class.count()).sum()
    shares = (between / (centred**2).sum()).where(values.max() > values.min(), 0.0)
    return shares.sort_values(ascending=False, kind="stable").rename("separation")
