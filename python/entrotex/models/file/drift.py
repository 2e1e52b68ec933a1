"""Tell whether a saved model's features still measure what they did."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from entrotex.errors import ModelError
from entrotex.features.base import Column, trial_image
from entrotex.plugins.components import plugin_name


def saved_columns(columns: list[Column], names: list[str], features: Sequence[Any]) -> list[Column]:
    """Give the features' columns their saved names.

    A name shows the parameters that are not at their defaults, so a new default renames columns
    that measure the same. Any other difference is refused.
    """
    settings = {
        f"_{key.rpartition('__')[2]}={_spelled(value)}"
        for feature in features
        for key, value in feature.get_params().items()
    }
    # "#2" marks a name that two features share.
    shown = re.compile(
        "(?:" + "|".join([*map(re.escape, sorted(settings)[::-1]), r"#\d+"]) + ")(?![^_ #])"
    )
    if [shown.sub("", c.name) for c in columns] != [shown.sub("", name) for name in names]:
        raise ModelError("its features no longer give the columns that it was trained on")
    return [column._replace(name=name) for column, name in zip(columns, names, strict=True)]


def trial_values(feature: Any) -> list[float] | None:
    """Give a fitted feature's values for a fixed image, or None if it cannot measure that one."""
    try:
        return np.ravel(feature.transform([trial_image(64)])).astype(float).tolist()
    except Exception:  # it may need colour, or images of one size
        return None


def check_learned(feature: Any, saved: list[float] | None, changes: str) -> None:
    """Refuse a feature whose learned state other versions read differently."""
    if saved is None:
        return
    now = trial_values(feature) or []
    if len(now) != len(saved) or not np.allclose(now, saved, 1e-4, 1e-6, equal_nan=True):
        raise ModelError(
            f"what {plugin_name(feature)} learned gives other values now, and it was made with "
            f"{changes}; install that, or train the model again"
        )


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "x".join(map(_spelled, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
