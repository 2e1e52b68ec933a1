"""All that a model is made of, and so all that its file holds."""

from dataclasses import dataclass
from typing import Any

from entrotex.extraction.table import SampleTable
from entrotex.models.fitting import FittedClassifier
from entrotex.models.recipe import Recipe
from entrotex.models.scope import Scope


@dataclass(frozen=True, eq=False, repr=False)
class ModelParts:
    """The settings, the fitted features and classifier, and the table that can fit it again."""

    recipe: Recipe
    features: list[Any]
    fitted: FittedClassifier
    table: SampleTable
    scope: Scope
