"""Results as terminal text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from entrotex.cli.console import plain, say, tell

if TYPE_CHECKING:
    from entrotex.evaluation.score import Score
    from entrotex.extraction.failures import FailedImage
    from entrotex.models.model import Model
    from entrotex.reports.evaluation import Evaluation
    from entrotex.reports.study import Study

_MOST_CONFUSION_CLASSES = 12
_MOST_FAILURES = 20
_LONGEST_RULES = 10_000


def show_evaluation(result: Evaluation, *, brief: bool = False) -> None:
    """Print each classifier's metrics beside the baselines' and, unless `brief`, its confusion."""
    from entrotex.evaluation.metrics import TITLES

    data, tiles = result.data, "tile" in result.run.settings
    size = f"{data.samples:,} tiles from " if tiles else ""
    positive = f"; the positive class is {result.positive}" if result.positive is not None else ""
    say(f"{size}{data.images:,} images, {len(result.separation):,} features{positive}.")
    say(result.design)
    show_notes(() if brief else data.notes, data.skipped)
    for score in result.scores:
        say(f"\n{result.gain(score.name).verdict()}\n")
        rows = [["", score.name, "95% interval", *(other.name for other in result.baselines)]]
        for key in score.metrics:
            others = (_number(other.metrics[key]) for other in result.baselines)
            own = _number(score.metrics[key]), _interval(score.intervals[key], 3)
            rows.append([TITLES[key], *own, *others])
        if score.paper_intervals:
            column = [
                "paper's interval",
                *(_interval(i, 4) for i in score.paper_intervals.values()),
            ]
            rows = [[*row[:3], cell, *row[3:]] for row, cell in zip(rows, column, strict=True)]
        if score.by_group and not brief:
            column = ["by group", *map(_number, score.by_group.metrics.values())]
            rows = [[*row[:3], cell, *row[3:]] for row, cell in zip(rows, column, strict=True)]
        show_table(rows)
        if masks := score.masks:
            say(f"\n{masks.summary()}\n")
            ends = masks.intervals
            lines = (
                [TITLES[k], _number(v), _interval(ends[k], 3)] for k, v in masks.metrics.items()
            )
            show_table([["", "masks", "95% interval"], *lines])
        if score.versus:
            say(f"\n{score.against(score.versus, result.gain().metric).comparison()}")
        if score.fallback_share:
            say(f"No rule fired on {score.fallback_share:.1%}; those were interpolated.")
        if not brief and 0 < len(data.classes) <= _MOST_CONFUSION_CLASSES:
            _show_confusion(score, list(data.classes))
    if result.undefined:
        say(f"\n{result.undefined:,} undefined values were replaced by training medians.")


def show_study(result: Study) -> None:
    """Print a study's accuracies and its recommendation."""
    show_notes(result.data.notes, result.data.skipped)
    rows = [
        [
            result.metric.replace("_", " "),
            "",
            "average",
            "max (test set)",
            "chosen on training",
            "best tau",
        ]
    ]
    scales = result.best_scales()
    for (feature, classifier), *values in result.summary().itertuples():
        shares = (f"{value:.1%}" for value in values)
        rows.append([feature, classifier, *shares, str(scales.at[classifier, feature])])
    show_table(rows, names=2)
    if undefined := result.timing["undefined"].sum():
        say(f"\n{undefined:,} undefined values were replaced by training medians.")
    best, title = result.recommendation, result.metric.replace("_", " ")
    others = ", ".join(f"{name} {value:.1%}" for name, value in best.baselines.items())
    value = getattr(best, result.metric)
    say(f"\nOn the test images, the {title} of the recommended setting is {value:.1%}.")
    say(f"The baselines have: {others}.\n{best.gain.verdict()}\n\nTo train it:\n{best.command}")


def show_notes(notes: Sequence[str], skipped: Sequence[FailedImage] = ()) -> None:
    """Print how a data set was read, and on standard error the first images that it lacks."""
    for note in notes:
        say(note)
    for path, cause in skipped[:_MOST_FAILURES]:
        tell(f"  {path}: {cause}")
    if len(skipped) > _MOST_FAILURES:
        tell(f"  and {len(skipped) - _MOST_FAILURES} more")


def show_model(model: Model, path: Path) -> None:
    """Print a new model's rules, if it has few, and its settings."""
    if 0 < len(rules := str(getattr(model.classifier, "rule_base_", ""))) <= _LONGEST_RULES:
        say(f"{rules}\n")
    show_notes(model.notes, model.skipped)
    settings = model.recipe.describe()
    say(f"Features:   {', '.join(settings['features'])} ({len(model.fitted.kept):,} columns)")
    if model.recipe.target:
        say(f"Regressor:  {settings['classifier']}\nTarget:     {model.recipe.target}")
    else:
        say(f"Classifier: {settings['classifier']}")
        say(f"Classes:    {', '.join(map(str, model.classes_))}")
    unit = "tiles" if settings["tile"] else "images"
    say(f"Wrote {path}, trained on {len(model.table):,} {unit}.")


def exit_on_failures(failures: Sequence[FailedImage], listed_in: Path) -> None:
    """List the failures, if there are any, and exit with status 1."""
    if not failures:
        return
    tell(f"Error: {len(failures)} image(s) failed, and what failed was left out; see {listed_in}")
    show_notes((), failures)
    raise typer.Exit(1)


def _show_confusion(score: Score, classes: Sequence[object]) -> None:
    numbers = [str(place) for place in range(1, len(classes) + 1)]
    counts = score.held.confusion().tolist()
    names = [str(label) for label in classes]
    if sum(map(len, names)) > 40:  # too wide to stand above the columns as well
        heads, names = numbers, [f"{n:>2} {name}" for n, name in zip(numbers, names, strict=True)]
    else:
        heads = names
    rows = [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
    say()
    show_table([["true \\ predicted", *heads], *rows])


def show_table(rows: Sequence[Sequence[str]], names: int = 1) -> None:
    """Align cells without ever cutting or wrapping one, so that a log keeps every figure."""
    cells = [[plain(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(width) if place < names else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("  ".join(padded))


def _number(value: float, digits: int = 3) -> str:
    return f"{value:z.{digits}f}" if value == value else "-"


def _interval(ends: tuple[float, float], digits: int) -> str:
    return " to ".join(_number(end, digits) for end in ends) if ends[0] == ends[0] else "-"
