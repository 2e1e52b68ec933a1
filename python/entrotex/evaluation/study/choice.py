"""Choose a setting on training images alone.

Cross-validating every cell would multiply the study's cost by four. So the search has two
steps: the best setting with all its scales, then the best number of scales for that setting.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from entrotex.evaluation.study.grid import ClassifierGrid, FeatureVector, ScaleSeries
from entrotex.evaluation.study.problems import Problem
from entrotex.evaluation.study.scoring import CellBlock, Scorer

ChoiceKey = tuple[str, ClassifierGrid, Problem]
"""A feature's name, a classifier and a problem, for which one setting is to be chosen."""


@dataclass(frozen=True)
class Choice:
    """A vector, a classifier's variant, and their cross-validated score."""

    vector: FeatureVector
    variant: int
    validation: float


def choose(
    scorer: Scorer,
    settings: dict[str, list[ScaleSeries]],
    classifiers: Sequence[ClassifierGrid],
    problems: Sequence[Problem],
) -> dict[ChoiceKey, Choice]:
    """Choose for each feature, classifier and problem. A tie goes to the fewest scales."""
    series_of = {series[-1]: series for own in settings.values() for series in own}
    tops = [CellBlock(top, classifier, problems) for top in series_of for classifier in classifiers]
    winners = _winners(scorer, "Choosing settings on training images", tops)

    chose: dict[tuple[FeatureVector, ClassifierGrid], list[Problem]] = defaultdict(list)
    for (_, classifier, problem), choice in winners.items():
        chose[choice.vector, classifier].append(problem)
    fewer = [
        CellBlock(vector, classifier, own)
        for (top, classifier), own in chose.items()
        for vector in series_of[top][:-1]
    ]
    shorter = _winners(scorer, "Choosing scales on training images", fewer) if fewer else {}
    return {
        key: max(shorter.get(key, top), top, key=lambda choice: choice.validation)
        for key, top in winners.items()
    }


def _winners(scorer: Scorer, stage: str, blocks: Sequence[CellBlock]) -> dict[ChoiceKey, Choice]:
    best: dict[ChoiceKey, Choice] = {}
    for block, table in zip(blocks, scorer.accuracies(stage, blocks, inner=True), strict=True):
        for problem, row in zip(block.problems, table[..., -1], strict=True):
            key = block.vector.spec.name, block.classifier, problem
            if key not in best or row.max() > best[key].validation:
                best[key] = Choice(block.vector, int(row.argmax()), float(row.max()))
    return best
