"""Do the classes differ, and in which columns? Tables of tests, and of the classes' means."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from entrotex.errors import DatasetError
from entrotex.evaluation.contrast import Design, cell_codes, estimate
from entrotex.evaluation.covariates import Covariate
from entrotex.evaluation.sandwich import summing
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Array, Floats

ALPHA = 0.05
MAX_CLASSES = 100
#: The columns that are given both with and without the covariates.
RESULTS = ["effect", "low", "high", "p", "q"]


class Tests(NamedTuple):
    """One row a column, and one row for each column and pair of classes."""

    columns: pd.DataFrame
    pairs: pd.DataFrame


def check_groups(table: SampleTable, unit: str) -> None:
    """Refuse a table whose groups, each called a `unit`, are too few for any test."""
    hint = "; if its images are independent, give --group none" if unit == "group" else ""
    if table.is_numeric:
        if not Design(table.target, table.unit).has_enough_groups():
            raise DatasetError(f"a trend needs three {unit}s or more, whose targets differ{hint}")
        return
    labels = np.unique(table.target).tolist()
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise DatasetError(
            f"2 to {MAX_CLASSES} classes can be compared, and the samples have {len(labels):,}"
        )
    for label in labels:
        if len(np.unique(table.unit[table.target == label])) < 2:
            raise DatasetError(
                f"the class {label!r} has only one {unit}, which cannot show how {unit}s vary; a "
                f"test needs two or more in each class{hint}"
            )


def group_tests(table: SampleTable, covariates: Sequence[Covariate] = ()) -> Tests:
    """Test each column, with the covariates and, under names that end in _unadjusted, without."""
    plain = _tests(table, ())
    adjusted = _tests(table, covariates) if covariates else plain
    beside = [*RESULTS, "contrast", "standardized", "groups", "samples", "note"]
    return Tests(
        *(
            own.join(other[beside].add_suffix("_unadjusted"))
            for own, other in zip(adjusted, plain, strict=True)
        )
    )


def class_means(table: SampleTable, labels: Array) -> pd.DataFrame:
    """Give each class's mean over its groups in each column, with Student's 95% interval."""
    frames = []
    for label in np.unique(labels).tolist():
        own = table.take(labels == label)
        adding, defined = summing(cell_codes(own.unit, own.unit * 0)), np.isfinite(own.values)
        means = pd.DataFrame(adding @ np.where(defined, own.values, 0)) / (adding @ defined)
        mean, count = means.mean(), means.count()
        margin = means.sem() * stats.t.isf(ALPHA / 2, count - 1)
        named = {"column": table.names, "class": label, "mean": mean}
        ends = {"low": mean - margin, "high": mean + margin}
        frames.append(pd.DataFrame(named | ends | {"sd": means.std(), "groups": count}))
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def _tests(table: SampleTable, covariates: Sequence[Covariate]) -> Tests:
    whole = Design(table.target, table.unit, covariates)
    if table.is_numeric:
        contrasts = {"slope": estimate(table.values, whole)}
    else:
        contrasts = {}
        for first, second in itertools.combinations(np.unique(table.target).tolist(), 2):
            pair = whole.take(rows := (table.target == first) | (table.target == second))
            design = Design(pair.x == second, pair.unit, pair.covariates)
            name = f"{second} \N{MINUS SIGN} {first}"
            contrasts[name] = estimate(table.values[rows], design)
    found = np.column_stack(list(contrasts.values()))  # of shape (columns, pairs)
    p = 2 * stats.t.sf(np.abs(found["effect"] / found["error"]), found["df"])
    names, columns = np.array(list(contrasts), dtype=object), np.array(table.names, dtype=object)
    every = np.repeat(columns, len(names)), np.tile(names, len(columns)), found.ravel(), p.ravel()
    # A column stands for its clearest pair, and Šidák's correction pays for that choice.
    order = np.lexsort((-np.abs(found["standardized"]), p), axis=1)
    best, tested = (np.arange(len(columns)), order[:, 0]), np.isfinite(p).sum(axis=1)
    return Tests(
        _table(columns, names[best[1]], found[best], p[best], np.maximum(tested, 1)).assign(
            pairs=tested
        ),
        _table(*every, 1),
    )


def _table(
    columns: Array, contrasts: Array, found: Array, p: Floats, among: Array | int
) -> pd.DataFrame:
    with np.errstate(divide="ignore"):
        p = -np.expm1(among * np.log1p(-p))
    margin = found["error"] * stats.t.isf((1 - (1 - ALPHA) ** (1 / among)) / 2, found["df"])
    q, tested, effect = p.copy(), np.isfinite(p), found["effect"]
    q[tested] = stats.false_discovery_control(p[tested])
    results = dict(zip(RESULTS, (effect, effect - margin, effect + margin, p, q), strict=True))
    rest = {name: found[name] for name in ("standardized", "df", "groups", "samples", "note")}
    return pd.DataFrame({"column": columns, **results, "contrast": contrasts, **rest})
