"""Choose a setting on training images alone.

Cross-validating every cell would multiply the study's cost by four. So the search has two
steps: the best setting with all its scales, then the best number of scales for that setting.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from entrotex.evaluation.study.grid import Candidate, Family, Ladder
from entrotex.evaluation.study.problems import Problem
from entrotex.evaluation.study.scoring import Batch, Scorer

Contest = tuple[str, Family, Problem]
"""A feature's name, a classifier and a problem, for which one setting is to be chosen."""


@dataclass(frozen=True)
class Choice:
    """A candidate, a classifier's variant, and their cross-validated accuracy."""

    candidate: Candidate
    variant: int
    validation: float


def choose(
    scorer: Scorer,
    ladders: dict[str, list[Ladder]],
    families: Sequence[Family],
    problems: Sequence[Problem],
) -> dict[Contest, Choice]:
    """Choose for each feature, classifier and problem. A tie goes to the fewest scales."""
    ladder_of = {ladder[-1]: ladder for own in ladders.values() for ladder in own}
    tops = [Batch(top, family, problems) for top in ladder_of for family in families]
    settings = _winners(scorer, "Choosing settings on training images", tops)

    chose: dict[tuple[Candidate, Family], list[Problem]] = defaultdict(list)
    for (_, family, problem), choice in settings.items():
        chose[choice.candidate, family].append(problem)
    rungs = [
        Batch(rung, family, own)
        for (top, family), own in chose.items()
        for rung in ladder_of[top][:-1]
    ]
    shorter = _winners(scorer, "Choosing scales on training images", rungs) if rungs else {}
    return {
        contest: max(shorter.get(contest, top), top, key=lambda choice: choice.validation)
        for contest, top in settings.items()
    }


def _winners(scorer: Scorer, stage: str, batches: Sequence[Batch]) -> dict[Contest, Choice]:
    best: dict[Contest, Choice] = {}
    for batch, table in zip(batches, scorer.accuracies(stage, batches, inner=True), strict=True):
        for problem, row in zip(batch.problems, table, strict=True):
            contest = batch.candidate.spec.name, batch.family, problem
            if contest not in best or row.max() > best[contest].validation:
                best[contest] = Choice(batch.candidate, int(row.argmax()), float(row.max()))
    return best
