"""An honest estimate of how well features and a classifier do on unseen images."""

from entrotex.workflows.evaluate.result import Evaluation, Score
from entrotex.workflows.evaluate.run import evaluate

__all__ = ["Evaluation", "Score", "evaluate"]
