"""The methods of an evaluation, in words."""

from entrotex.evaluation.metrics import TITLES, in_prose
from entrotex.evaluation.provenance import DataSummary
from entrotex.evaluation.score import Score
from entrotex.models.recipe import Recipe
from entrotex.plugins.components import as_features, as_selector
from entrotex.reports.methods import describe_measurement, document, listed, literal, spelled_out

_BASELINES = {
    "majority": "the commonest class",
    "mean": "the mean of the target",
    "intensity": "a model of each sample's mean and standard deviation",
    "position": "a model of a tile's place in its frame",
    "geometry": "a model of each sample's size and shape",
    "scrambled": "the same features and model on shuffled pixels",
}


def evaluation_methods(
    recipes: list[Recipe],
    data: DataSummary,
    design: str,
    score: Score,
    baselines: list[Score],
    versus: list[object],
    versions: dict[str, str],
) -> str:
    """Write ``methods.md`` for the recipes that were tested, the first of which has this score."""
    recipe = recipes[0]
    counts = [f"{n:,} of class {literal(label)}" for label, n in data.classes.items()]
    unit = "tiles" if recipe.sampling.tile else "regions" if data.regions else "images"
    sentences = [
        f"The data were {data.samples:,} {unit}"
        + f" from {data.units:,} {data.unit}s" * (data.units < data.samples)
        + (f" ({listed(counts)})." if counts else f", each with its {literal(recipe.target)}."),
        f"{len(data.skipped):,} images that could not be used were left out." * bool(data.skipped),
        describe_measurement(
            as_features(recipe.features), recipe.sampling, versions, regions=data.regions
        ),
        "Each tile was also set against its frame and its neighbours." * recipe.context,
        "Undefined values were replaced by the median of the training samples.",
    ]
    if recipe.selector is not None and not isinstance(recipe.selector, str):
        selector = spelled_out(as_selector(recipe.selector))
        sentences.append(f"Features were selected on the training samples by {selector}.")
    estimators = "; and ".join(spelled_out(each.estimator()) for each in recipes)
    sentences += [
        f"The {'regressor' if recipe.target else 'classifier'} (scikit-learn "
        f"{versions['scikit-learn']}) was {estimators}.",
        "Its scores were made probabilities by temperature scaling on held-out training groups "
        "[@temperature]." * recipe.calibrated,
        "Each tile's score was averaged with its neighbours'." * recipe.smoothing,
        "A frame's mask was made by estimating how much of each tile was covered, smoothing that "
        "between the picture's edges, and cutting it where Dice was highest on held-out training "
        "frames. Dice and IoU were averaged over the test frames that had an object, and an object "
        "counted as found if half of it was marked." * bool(score.masks),
        literal(design.replace("Stratified", "It was tested by stratified")),
        f"Each {data.unit}, with any copies of its pixels, stayed on one side of every split."
        * ("flatters" not in design),
        f"Test predictions were pooled, and 95% intervals came from 1,000 draws of a Bayesian "
        f"bootstrap over {data.unit}s.",
        "Groups were also scored by their samples' mean prediction." * bool(score.by_group),
    ]
    if score.gain:
        controls = [_BASELINES[each.name] for each in baselines if each.name in _BASELINES]
        sentences.append(
            f"The gain was the paired difference in {in_prose(TITLES[score.gain.metric])} from the "
            f"best of these baselines: {'; '.join(controls)}."
        )
    if versus:
        others = listed(list(map(spelled_out, as_features(versus))))
        sentences.append(f"The same model with {others} instead was compared on the same folds.")
    return document(" ".join(filter(None, sentences)))
