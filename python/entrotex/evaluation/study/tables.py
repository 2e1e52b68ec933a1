"""Lay a study's numbers out as DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from entrotex.evaluation.study.cells import Values
from entrotex.evaluation.study.extraction import Extraction
from entrotex.evaluation.study.grid import Candidate, Ladder
from entrotex.evaluation.study.problems import Problem
from entrotex.evaluation.study.scoring import Batch, Scorer
from entrotex.evaluation.study.selection import Choice, Contest
from entrotex.plugins.spec import Spec

PAIR = ["class_a", "class_b"]
OWN_COLUMNS = (
    *("feature", "scales", "classifier", *PAIR),
    *("accuracy", "feature_spec", "classifier_spec"),
)


def cell_table(batches: Sequence[Batch], accuracies: Sequence[Values]) -> pd.DataFrame:
    """Give one row a cell, in an order that the grid alone decides."""
    heads = [(batch, spec) for batch in batches for spec in batch.family.specs]
    problems = batches[0].problems
    # As objects, so that m stays 2 and not 2.0 beside a feature that has no m.
    settings = pd.DataFrame([_setting(batch.candidate) for batch, _ in heads], dtype=object)
    columns = {
        "feature": [batch.candidate.spec.name for batch, _ in heads],
        **{name: column.convert_dtypes() for name, column in settings.items()},
        "scales": [batch.candidate.scales for batch, _ in heads],
        "classifier": [spec.name for _, spec in heads],
        "feature_spec": [str(batch.candidate.spec) for batch, _ in heads],
        "classifier_spec": [str(spec) for _, spec in heads],
    }
    table = pd.DataFrame(columns).take(np.repeat(np.arange(len(heads)), len(problems)))
    table = table.reset_index(drop=True)
    scored = {
        **{name: [p.pair[i] for p in problems] * len(heads) for i, name in _pair_names(problems)},
        "accuracy": np.concatenate([each.T.ravel() for each in accuracies]),
    }
    for name, values in scored.items():
        table.insert(table.shape[1] - 2, name, values)
    return table


def choice_table(
    choices: dict[Contest, Choice], batches: Sequence[Batch], accuracies: Sequence[Values]
) -> pd.DataFrame:
    """Give each setting that was chosen on training data, with its cell's test accuracy."""
    tested = {(b.candidate, b.family): each for b, each in zip(batches, accuracies, strict=True)}
    places = {problem: place for place, problem in enumerate(batches[0].problems)}
    return pd.DataFrame(
        {
            "feature": feature,
            "classifier": family.name,
            **dict(zip(PAIR, problem.pair, strict=False)),
            "feature_spec": str(choice.candidate.spec),
            "classifier_spec": str(family.specs[choice.variant]),
            "validation_accuracy": choice.validation,
            "accuracy": tested[choice.candidate, family][places[problem], choice.variant],
        }
        for (feature, family, problem), choice in choices.items()
        if problem in places
    )


def curve_table(
    ladders: dict[str, list[Ladder]], choices: dict[Contest, Choice], whole: Problem, scorer: Scorer
) -> pd.DataFrame:
    """Give each class's quartiles at every scale, for each feature's best setting.

    Of a feature with several values a scale, the first is taken.
    """
    rows = []
    for name, own in ladders.items():
        rivals = [c for (feature, _, p), c in choices.items() if feature == name and p is whole]
        best = max(rivals, key=lambda choice: choice.validation).candidate
        ladder = next(ladder for ladder in own if best in ladder)
        known: set[int] = set()
        for rung in ladder if len(ladder) > 1 else ():
            values = scorer.grids[rung.grid][:, min(set(rung.columns) - known)]
            known.update(rung.columns)
            head = (name, str(ladder[-1].spec), rung.scales)
            rows += [
                (*head, label, *_quartiles(values[scorer.labels == label]))
                for label in np.unique(scorer.labels).tolist()
            ]
    columns = ["feature", "feature_spec", "scale", "class", "low", "median", "high"]
    return pd.DataFrame(rows, columns=columns)


def timing_table(specs: Sequence[Spec], grids: Sequence[Extraction]) -> pd.DataFrame:
    """Give each grid's size, time per image and count of undefined values."""
    return pd.DataFrame(
        {
            "feature": spec.name,
            "columns": grid.values.shape[1],
            "seconds_per_image": grid.seconds / len(grid.values),
            "undefined": int(np.count_nonzero(~np.isfinite(grid.values))),
        }
        for spec, grid in zip(specs, grids, strict=True)
    )


def _pair_names(problems: Sequence[Problem]) -> list[tuple[int, str]]:
    return list(enumerate(PAIR)) if problems[0].pair else []


def _setting(candidate: Candidate) -> dict[str, Any]:
    return {
        f"feature_{key}" if key in OWN_COLUMNS else key: (
            value if isinstance(value, int | float | str) else str(value)
        )
        for key, value in candidate.setting.items()
    }


def _quartiles(values: Values) -> list[float]:
    defined = values[np.isfinite(values)]
    return np.percentile(defined, [25, 50, 75]).tolist() if len(defined) else [np.nan] * 3
