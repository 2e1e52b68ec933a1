"""The parameter study: every setting of each feature, at each scale, with each classifier."""

from entrotex.workflows.study.result import Recommendation, Study
from entrotex.workflows.study.run import study

__all__ = ["Recommendation", "Study", "study"]
