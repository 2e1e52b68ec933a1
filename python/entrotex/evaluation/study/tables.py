"""Lay a study's numbers out as DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from entrotex.evaluation.study.choice import Choice, ChoiceKey
from entrotex.evaluation.study.grid import FeatureVector, ScaleSeries
from entrotex.evaluation.study.problems import Problem
from entrotex.evaluation.study.scoring import CellBlock, Scorer
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Floats
from entrotex.plugins.spec import Spec

METRICS = ("accuracy", "balanced_accuracy")
PAIR = ["class_a", "class_b"]
OWN_COLUMNS = (
    *("feature", "scales", "classifier", *PAIR),
    *(*METRICS, "feature_spec", "classifier_spec"),
)


def cell_table(blocks: Sequence[CellBlock], accuracies: Sequence[Floats]) -> pd.DataFrame:
    """Give one row a cell, in an order that the grid alone decides."""
    heads = [(block, spec) for block in blocks for spec in block.classifier.specs]
    problems = blocks[0].problems
    # As objects, so that m stays 2 and not 2.0 beside a feature that has no m.
    settings = pd.DataFrame([_setting(block.vector) for block, _ in heads], dtype=object)
    columns = {
        "feature": [block.vector.spec.name for block, _ in heads],
        **{name: column.convert_dtypes() for name, column in settings.items()},
        "scales": [block.vector.scales for block, _ in heads],
        "classifier": [spec.name for _, spec in heads],
        "feature_spec": [str(block.vector.spec) for block, _ in heads],
        "classifier_spec": [str(spec) for _, spec in heads],
    }
    table = pd.DataFrame(columns).take(np.repeat(np.arange(len(heads)), len(problems)))
    table = table.reset_index(drop=True)
    scored = {
        **{name: [p.pair[i] for p in problems] * len(heads) for i, name in _pair_names(problems)},
        **dict(
            zip(
                METRICS,
                np.hstack([each.T.reshape(each.shape[2], -1) for each in accuracies]),
                strict=False,
            )
        ),
    }
    for name, values in scored.items():
        table.insert(table.shape[1] - 2, name, values)
    return table


def choice_table(
    choices: dict[ChoiceKey, Choice], blocks: Sequence[CellBlock], accuracies: Sequence[Floats]
) -> pd.DataFrame:
    """Give each setting that was chosen on training data, with its cell's test accuracy."""
    tested = {(b.vector, b.classifier): each for b, each in zip(blocks, accuracies, strict=True)}
    places = {problem: place for place, problem in enumerate(blocks[0].problems)}
    return pd.DataFrame(
        {
            "feature": feature,
            "classifier": classifier.name,
            **dict(zip(PAIR, problem.pair, strict=False)),
            "feature_spec": str(choice.vector.spec),
            "classifier_spec": str(classifier.specs[choice.variant]),
            "validation_accuracy": choice.validation,
            **dict(
                zip(
                    METRICS,
                    tested[choice.vector, classifier][places[problem], choice.variant],
                    strict=False,
                )
            ),
        }
        for (feature, classifier, problem), choice in choices.items()
        if problem in places
    )


def curve_table(
    settings: dict[str, list[ScaleSeries]],
    choices: dict[ChoiceKey, Choice],
    whole: Problem,
    scorer: Scorer,
) -> pd.DataFrame:
    """Give each class's quartiles at every scale, for each feature's best setting.

    Of a feature with several values a scale, the first is taken.
    """
    rows = []
    for name, own in settings.items():
        rivals = [c for (feature, _, p), c in choices.items() if feature == name and p is whole]
        best = max(rivals, key=lambda choice: choice.validation).vector
        series = next(series for series in own if best in series)
        grid, known = scorer.grids[best.grid][0], set[int]()
        for vector in series if len(series) > 1 else ():
            values = grid.values[:, min(set(vector.columns) - known)]
            known.update(vector.columns)
            head = (name, str(series[-1].spec), vector.scales)
            rows += [
                (*head, label, *_quartiles(values[grid.target == label]))
                for label in np.unique(grid.target).tolist()
            ]
    columns = ["feature", "feature_spec", "scale", "class", "low", "median", "high"]
    return pd.DataFrame(rows, columns=columns)


def timing_table(
    specs: Sequence[Spec], grids: Sequence[SampleTable], times: Sequence[float]
) -> pd.DataFrame:
    """Give each grid's size, time per image and count of undefined values."""
    return pd.DataFrame(
        {
            "feature": spec.name,
            "columns": grid.values.shape[1],
            "seconds_per_image": seconds / len(grid),
            "undefined": int(np.count_nonzero(~np.isfinite(grid.values))),
        }
        for spec, grid, seconds in zip(specs, grids, times, strict=True)
    )


def _pair_names(problems: Sequence[Problem]) -> list[tuple[int, str]]:
    return list(enumerate(PAIR)) if problems[0].pair else []


def _setting(vector: FeatureVector) -> dict[str, Any]:
    return {
        f"feature_{key}" if key in OWN_COLUMNS else key: (
            value if isinstance(value, int | float | str) else str(value)
        )
        for key, value in vector.setting.items()
    }


def _quartiles(values: Floats) -> list[float]:
    defined = values[np.isfinite(values)]
    return np.percentile(defined, [25, 50, 75]).tolist() if len(defined) else [np.nan] * 3
