"""The model file: a zip archive, written whole or not at all.

Members
-------
model.json
    The keys below.
table/values.npy
    The training features, float64, one row a sample.
table/labels.npy, unit.npy, image.npy, row.npy, col.npy
    For each row, as int64: its class's index, its group's number, its image's number and its
    top-left pixel. A numeric target is float64.
table/digest.npy
    A digest of each row's image, by which ``evaluate --model`` knows it. Version 1 has none, so
    its images are known by their features.
classifier.skops
    The fitted classifier. If it is absent, loading fits the classifier again.
feature-N.skops
    What the Nth feature learned, if it learns.

Keys of model.json
------------------
format, version
    ``"entrotex-model"`` and 2.
made_with
    The versions of entrotex, scikit-learn and skops. The fitted classifier is used only under them.
sampling
    The options that turn an image into samples, such as ``crop``, ``tile`` and ``spacing``.
slide_spacing
    The spacing that the training images stated, if ``sampling`` has none.
features, classifier
    Each ``{"plugin": name, "params": {...}}``, or ``{"class": ...}`` for an estimator that is no
    plugin. A plugin's defaults are written out; a scikit-learn class or splitter has only the
    parameters that were chosen.
context, smooth, seed, select, target
    The options of those names.
classes, columns
    The labels, and the names of the features.
kept, fill
    The columns that the classifier sees, and their stand-ins for NaN.
trials
    For each feature that learns, its values for a fixed image.
threshold
    For tiles, the classifier's score that counts as 0.5.
outliner
    For tiles, the fitted settings that turn scores into a mask.
context_edition
    Which set of context columns the model reads.
temperature
    What calibrates the scores, if they are calibrated.
needs_masks, brightness, in_colour, least_pixels, longest_side, of_volumes
    What the model checks of a new image.

Under later versions
--------------------
A feature's new default changes nothing: the saved value and names of columns are used. A parameter
that a class has gained takes its value in the class's ``added_parameters``, or else its default.
scikit-learn's renamed ``penalty``, ``l1_ratio``, ``C`` and ``probability`` are translated. A
parameter that it has removed is left out, with a warning if it was set.
"""

from entrotex.models.file.archive import is_model_file
from entrotex.models.file.load import read_model
from entrotex.models.file.save import check_storable, write_model

__all__ = ["check_storable", "is_model_file", "read_model", "write_model"]
