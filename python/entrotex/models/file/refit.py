"""Fit a model file's classifier again, in a time that its settings cannot stretch."""

import multiprocessing
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from entrotex.errors import ModelError
from entrotex.extraction.table import SampleTable
from entrotex.models.file.state import is_built_in
from entrotex.models.fitting import FittedClassifier
from entrotex.plugins.components import as_spec

#: What a user passes as `trust` to lift the limit.
LONG_FITS = "long-fits"

# The time includes starting a process, which is slow on a busy machine.
_SECONDS, _VALUES_A_SECOND = 60, 10_000
_MOST_ROWS_IN_PLACE = 30_000


def refitted(
    fitted: FittedClassifier, table: SampleTable, trust: Collection[str]
) -> FittedClassifier:
    """Fit here if that is quick or trusted, and else in a process that can be ended."""
    if LONG_FITS in trust or (
        len(table) <= _MOST_ROWS_IN_PLACE and _has_defaults(fitted.estimator)
    ):
        return replace(fitted, estimator=_fit(fitted, table))
    from joblib import Parallel, delayed

    limit = _SECONDS + table.values.size / _VALUES_A_SECOND
    try:
        [estimator] = Parallel(2, "loky", timeout=limit, max_nbytes=None)(
            [delayed(_fit)(fitted, table)]
        )
    except (TimeoutError, multiprocessing.TimeoutError):
        raise ModelError(
            f"its classifier must be fitted again, and that took over {limit:.0f} s. If you trust "
            f"the file's source, add --trust {LONG_FITS} (in Python, trust={LONG_FITS!r})"
        ) from None
    return replace(fitted, estimator=estimator)


def _fit(fitted: FittedClassifier, table: SampleTable) -> Any:
    fitted.fit(table)
    return fitted.estimator


def _has_defaults(estimator: Any) -> bool:
    kind = type(estimator)
    changed = as_spec(estimator).params.keys() - {"random_state", "exact_rows"}
    return is_built_in(f"{kind.__module__}.{kind.__name__}") and not changed
