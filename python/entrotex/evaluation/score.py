"""How one model did on the samples that it was tested on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from entrotex.evaluation.metrics import Bootstrap, Gain, HeldOut, Interval, point_metrics
from entrotex.evaluation.overlap import MaskScore

_CALIBRATION_BINS = 10
_LEAST_IN_A_BIN = 15


@dataclass(frozen=True, eq=False)
class Score:
    """How one classifier, regressor or baseline did, over the pooled test samples.

    Attributes
    ----------
    name : str
    held : HeldOut
    paper_intervals : dict, optional
        The tile paper's, under the alternate split.
    importance : DataFrame, optional
    fallback_share : float, optional
        The share of test samples on which no fuzzy rule fired.
    gain : Gain, optional
        How far a model lies above the best baseline.
    by_group : Score, optional
        The same model, judged on each group's mean prediction.
    versus : Score, optional
        The same classifier with the other features.
    masks : MaskScore, optional
        For a detector, how its masks did frame by frame.
    """

    name: str
    held: HeldOut
    bootstrap: Bootstrap
    paper_intervals: dict[str, Interval] | None = None
    importance: pd.DataFrame | None = None
    fallback_share: float | None = None
    gain: Gain | None = None
    by_group: "Score | None" = None
    versus: "Score | None" = None
    masks: MaskScore | None = None

    @property
    def metrics(self) -> dict[str, float]:
        """The value of each metric."""
        return self.bootstrap.point

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Each metric's 95% interval, from resampling groups, frames or images."""
        return self.bootstrap.intervals()

    def against(self, other: "Score", metric: str) -> Gain:
        """Give the paired difference from another model on the same samples."""
        return self.bootstrap.gain(other.bootstrap, other.name, metric)

    def by_class(self) -> pd.DataFrame:
        """Give each class's count of test samples, and its metrics against all the others."""
        held, rows = self.held, []
        for code in range(held.n_classes):
            truth, predicted = ((part == code) * 1 for part in (held.truth, held.predicted))
            alone = HeldOut(truth, predicted, held.shares[:, code], 2)
            found = point_metrics(alone)
            rows.append(
                [alone.truth.sum(), *(found[key] for key in ("tpr", "tnr", "ppv", "roc_auc"))]
            )
        return pd.DataFrame(rows, columns=["samples", "tpr", "tnr", "ppv", "roc_auc"])

    def calibration(self) -> pd.DataFrame:
        """Give the mean ``score`` and the ``share`` that came true, in bins of equal ``count``.

        Of two classes the event is the positive one; of more, that the predicted one is right.
        """
        held = self.held
        happened = held.truth == (held.positive if held.n_classes == 2 else held.predicted)
        count = np.clip(len(happened) // _LEAST_IN_A_BIN, 1, _CALIBRATION_BINS)
        bins = np.array_split(np.argsort(held.scores, kind="stable"), count)
        rows = [(held.scores[own].mean(), happened[own].mean(), len(own)) for own in bins]
        return pd.DataFrame(rows, columns=["score", "share", "count"])

    def to_dict(self) -> dict[str, Any]:
        """Give plain values, as in ``metrics.json``."""
        optional = {
            "confusion_matrix": self.held.confusion().tolist() if self.held.n_classes else None,
            "gain": self.gain and vars(self.gain),
            "by_group": self.by_group and self.by_group.to_dict(),
            "masks": self.masks and self.masks.to_dict(),
            "paper_intervals": self.paper_intervals,
            "fallback_share": self.fallback_share,
            "importance": None if self.importance is None else self.importance["loss"].to_dict(),
        }
        if self.gain and self.held.n_classes:
            optional["by_class"] = self.by_class().to_dict("records")
            optional["mean_score"] = float(self.held.shares.max(axis=1).mean())
            optional["calibration"] = self.calibration().to_dict("records")
        if self.gain and self.versus:
            differences = {key: vars(self.against(self.versus, key)) for key in self.metrics}
            optional["versus"] = differences[self.gain.metric] | {
                "differences": differences,
                "result": self.versus.to_dict(),
            }
        known = {name: value for name, value in optional.items() if value is not None}
        return {**self.metrics, "intervals": self.intervals, **known}
