"""A new data set, made ready to test a saved model on."""

from dataclasses import replace

import numpy as np

from entrotex.datasets.columns import quoted
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.survey import Survey, TrainingSet
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Array
from entrotex.models.parts import ModelParts
from entrotex.models.scope import warn_of_size


def in_terms_of(model: ModelParts, dataset: Dataset) -> Dataset:
    """Spell the labels as the model does, and drop masks that it would not use."""
    if model.recipe.sampling.tile:
        return dataset
    if dataset.masks and not model.scope.needs_masks:
        notes = (
            *dataset.notes,
            "The model was trained on whole images, so the masks are not used.",
        )
        dataset = replace(dataset, masks=None, mask_labels=None, notes=notes)
    if model.recipe.target or not dataset.labels:
        return dataset
    known = {str(label): label for label in model.fitted.classes.tolist()}
    if unknown := sorted(set(map(str, dataset.labels)) - known.keys()):
        raise DatasetError(
            f"the model knows the classes {quoted(known)}, but not {quoted(unknown[:5])}; spell "
            "them alike, or keep some with --classes"
        )
    return replace(dataset, labels=[known[str(label)] for label in dataset.labels])


def measure_unseen(model: ModelParts, extractor: Extractor, survey: Survey) -> TrainingSet:
    """Measure the samples, and leave out those that share a group with any training image."""
    table = survey.measure(extractor).table
    survey.reject(list(model.scope.refusals(table, model.table, extractor.sampling)))
    table = table.take(np.isin(table.image, survey.table.image))
    warn_of_size(table, model.table, model.recipe)
    seen = _were_trained_on(table, model.table)
    if (related := np.isin(table.unit, table.unit[seen])).all():
        raise DatasetError(
            "the model was trained on these images, or on others of their groups, so they cannot "
            "test it; give new ones, or evaluate without --model to cross-validate"
        )
    survey.table, survey.trained_on = survey.table.take(~related), len(np.unique(table.image[seen]))
    survey.related = len(np.unique(table.image[related])) - survey.trained_on
    return TrainingSet(table.take(~related), extractor)


def _were_trained_on(table: SampleTable, training: SampleTable) -> Array:
    """Find rows by their picture's digest or, in a model that has none, by all their features."""
    if training.samples["digest"][0]:
        return np.isin(table.samples["digest"], training.samples["digest"])
    known = set(map(bytes, training.values.astype(np.float32)))
    same = np.array([bytes(row) in known for row in table.values.astype(np.float32)])
    return np.isin(table.image, table.image[~same], invert=True)
